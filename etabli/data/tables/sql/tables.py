"""The files that SQL reads as tables: their names, their types, and their later versions."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
from pydantic import BaseModel

from etabli.core.errors import EtabliError, NoRowsError, counted, listing, prefix_errors
from etabli.data.events.description import EventTable
from etabli.data.schema import Column, Schema, find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.labels import label_key, respell, usual_spellings
from etabli.data.tables.columns.writing import format_durations_and_tags
from etabli.data.tables.description import describe
from etabli.data.tables.later_files import conform, read_later_file
from etabli.data.tables.readers.table import Table
from etabli.data.tables.spellings import find_columns_with_variant_spellings, merge_spellings
from etabli.data.tables.sql.lookahead import Lookahead
from etabli.data.tables.sql.values import LARGEST_EXACT, convert_for_sql, record_sql_format
from etabli.settings.sections import (
    EVERY_COLUMN,
    ColumnType,
    Data,
    ReadOptions,
    Split,
)

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar")


class Query(BaseModel):
    """A query and the schemas of its tables. It is stored in the result's `Schema.details`."""

    sql: str
    tables: dict[str, Schema]  # keyed by each table's lower-case name in the query
    for_labels: list[str] = []  # the tables that affect only the target, and no feature
    lookahead: Lookahead | None = None  # what running it on shortened tables showed
    events: EventTable | None = None  # for data.events, which has no SQL of its own


def table_name(path: Path) -> str:
    """Return a file's name in SQL: its name without the format and compression extensions."""
    while path.suffix.lower() in COMPRESSIONS:
        path = Path(path.stem)
    return path.stem


def find_table_file(name: str, paths: Collection[Path]) -> Path | None:
    """Return the file that holds the named table, or None. Raises an error if several do."""
    stem = find_column(name, {table_name(path) for path in paths})
    matching = [path for path in paths if table_name(path) == stem]
    if len(matching) > 1:
        raise EtabliError(
            f"{listing(path.name for path in matching)} would both be the table {stem}. Rename one."
        )
    return next(iter(matching), None)


def convert_file(
    table: Table, data: Data, target_type: ColumnType | None
) -> tuple[pd.DataFrame, Schema, list[str]]:
    """Convert one of the query's files, and return its typed rows, its schema and notes.

    A setting that names columns applies only to the columns that this file has.
    """
    present = list(table.cells)
    updates = {
        "target": [name for name in data.targets if find_column(name, present)] or None,
        "types": {name: type_ for name, type_ in data.types.items() if find_column(name, present)},
        "ignore": [name for name in data.ignore if find_column(name, present)],
        "missing": {
            name: codes
            for name, codes in data.missing_codes.items()
            if name == EVERY_COLUMN or find_column(name, present)
        },
        "last_year": {
            name: year for name, year in data.last_year.items() if find_column(name, present)
        },
        "id": None,  # An id would become text, but a key must have one type in every file.
    }
    converter = Converter(table, data, data.missing_codes)
    # Classes are not forced to text here, since the SQL may compare them with a number such as 0.
    as_number = target_type if target_type == "number" else None
    schema, notes = describe(converter, data.model_copy(update=updates), Split(), as_number)
    columns: dict[str, pd.Series] = {}
    for name, column in schema.columns.items():
        values = converter.convert(name, schema, name in schema.targets)
        if (
            column.type == "number"
            and values.abs().max() >= LARGEST_EXACT
            and _are_digits(name, converter)
        ):
            column.type = "category"  # As floats, different long keys would become equal.
            values = converter.convert(name, schema)
        columns[name] = values
        record_sql_format(name, values, schema)
    rows = pd.DataFrame(columns)
    labelled = [
        name
        for name in find_columns_with_variant_spellings(rows, schema)
        if schema.columns[name].labels
    ]
    notes += merge_spellings(rows, labelled, len(rows), schema)
    return rows, schema, [*table.notes, *notes, *converter.warnings]


def _are_digits(name: str, converter: Converter) -> bool:
    """Return whether every value of the column consists only of digits."""
    return bool(converter.cells(name).values.str.fullmatch(r"\d+").all())


def register_tables(database: Any, query: Query, frames: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """Register the tables with DuckDB, and return them as the Arrow tables that it sees."""
    tables = {
        name: convert_table_for_sql(rows, query.tables[name]) for name, rows in frames.items()
    }
    for name, table in tables.items():
        database.register(name, table)
    return tables


def convert_table_for_sql(rows: pd.DataFrame, schema: Schema) -> Any:
    """Return typed rows as the Arrow table that SQL sees."""
    tags = [name for name, column in schema.columns.items() if column.type == "tags"]
    rows = rows.assign(**format_durations_and_tags(rows[tags], schema))
    return pyarrow.table({name: convert_for_sql(name, rows[name], schema) for name in rows})


def spell_alike(query: Query, frames: dict[str, pd.DataFrame]) -> None:
    """Give one spelling to the categories that the model did not store, so that joins match.

    Modifies `frames`.
    """
    columns = [
        (table, name, column)
        for table, schema in query.tables.items()
        for name, column in schema.columns.items()
    ]
    places = [(table, name) for table, name, column in columns if column.has_other_labels]
    if not places:
        return
    case = query.tables[places[0][0]].case
    usual = usual_spellings(pd.concat(frames[table][name] for table, name in places), case)
    usual |= {label_key(label, case): label for *_, column in columns for label in column.labels}
    for table, name in places:
        frames[table][name] = respell(frames[table][name], usual, case)[0]


def add_absent_columns(rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Return the rows with all the schema's columns. Absent ones hold missing values."""
    dtypes: dict[str, Any] = {"number": float, "date": "datetime64[us]"}
    absent = {
        name: dtypes.get(column.held_as, "str")
        for name, column in schema.columns.items()
        if name not in rows
    }
    return rows.reindex(columns=list(schema.columns)).astype(absent)


def read_later_tables(
    folder: Path,
    query: Query,
    used: Collection[str],
    optional: Collection[str],
    options: ReadOptions,
    find_keys: Callable[[dict[str, pd.DataFrame]], Iterable[tuple[str, str]]] = lambda _: (),
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Read a folder's files as the tables were read in training, and return them with notes.

    The `optional` tables may be absent, and so may a column whose lower-case name is not `used`.
    `find_keys` names the tables and columns that must be read as text.
    """
    paths = sorted(
        entry for entry in folder.iterdir() if entry.is_file() and entry.name[0] not in ".~"
    )
    tables, frames, notes = {}, {}, []
    for name, schema in query.tables.items():
        path = find_table_file(name, paths)
        if path is None and name not in optional:
            raise EtabliError(
                f"the model needs {counted(len(query.tables), 'table')}, and no file here is "
                f"named {name}. There is: {listing(entry.name for entry in paths) or 'nothing'}."
            )
        if path:
            with (
                prefix_errors(path.name),
                suppress(NoRowsError),
            ):  # New customers have no orders yet.
                tables[name] = path.name, read_later_file(path, schema, options)
            if name not in tables or tables[name][1].cells.empty:
                notes.append(f"{path.name} has no rows.")
    cells = {
        n: tables[n][1].cells if n in tables else add_absent_columns(pd.DataFrame(), table_schema)
        for n, table_schema in query.tables.items()
    }
    for name, key in find_keys(cells):
        columns = query.tables[name].columns
        if (column := find_column(key, columns)) and columns[column].type == "number":
            columns[column] = Column(type="category")
    for name, schema in query.tables.items():
        rows = pd.DataFrame()
        if name in tables:
            file, table = tables[name]
            present = list(table.cells)
            wanted = [n for n in schema.columns if find_column(n, present) or n.lower() in used]
            with prefix_errors(file):
                rows, warnings = conform(table, schema, wanted, options)
            notes += [f"{file}: {note}" for note in (*table.notes, *warnings)]
        frames[name] = add_absent_columns(rows, schema)
    spell_alike(query, frames)
    return frames, notes
