"""`data.query`: SQL that builds one table from several files, in training and on new files."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
from pydantic import BaseModel

from etabli.core.errors import EtabliError, NoRowsError, choices, counted, listing, prefix_errors
from etabli.data.schema import Column, Schema, find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.labels import label_key, respell, usual_spellings
from etabli.data.tables.columns.writing import format_durations_and_tags
from etabli.data.tables.description import describe
from etabli.data.tables.later_files import conform, read_later_file
from etabli.data.tables.readers.declared import declared_table
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table
from etabli.data.tables.spellings import find_columns_with_variant_spellings, merge_spellings
from etabli.data.tables.sql.joins import check_joins
from etabli.data.tables.sql.keys import find_text_keys, refuse_respelt_keys
from etabli.data.tables.sql.refusals import refuse_misspelt_labels, refuse_unrepeatable
from etabli.data.tables.sql.session import (
    Node,
    collect_column_names,
    parse_select,
    session,
    walk_nodes,
)
from etabli.data.tables.sql.values import LARGEST_EXACT, convert_for_sql, record_sql_format
from etabli.data.unused_values import remove_unused_values
from etabli.settings.sections import (
    EVERY_COLUMN,
    ColumnType,
    Data,
    Limits,
    ReadOptions,
    Split,
    StatedType,
)

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar")


class Query(BaseModel):
    """A query and the schemas of its tables. It is stored in the result's `Schema.details`."""

    sql: str
    tables: dict[str, Schema]  # keyed by each table's lower-case name in the query
    for_labels: list[str] = []  # the tables that affect only the target, and no feature


def table_name(path: Path) -> str:
    """Return a file's name in SQL: its name without the format and compression extensions."""
    while path.suffix.lower() in COMPRESSIONS:
        path = Path(path.stem)
    return path.stem


def _find_table_file(name: str, paths: Collection[Path]) -> Path | None:
    """Return the file that holds the named table, or None. Raises an error if several do."""
    stem = find_column(name, {table_name(path) for path in paths})
    matching = [path for path in paths if table_name(path) == stem]
    if len(matching) > 1:
        raise EtabliError(
            f"{listing(path.name for path in matching)} would both be the table {stem}. Rename one."
        )
    return next(iter(matching), None)


def find_query_files(sql: str, paths: list[Path]) -> dict[str, Path]:
    """Map each table that the query names to its file.

    Raises an error if the query is invalid, is not reproducible, or names a table that has no file.
    """
    with prefix_errors("data.query"), session() as database:
        refuse_unrepeatable(database, tree := parse_select(database, sql))
        nodes, files = list(walk_nodes(tree)), {}
        cte_names = {
            cte["key"].lower() for node in nodes for cte in node.get("cte_map", {}).get("map", [])
        }
        for name in (node["table_name"] for node in nodes if node.get("type") == "BASE_TABLE"):
            if path := _find_table_file(name, paths):
                files[name.lower()] = path
            elif name.lower() not in cte_names:
                raise EtabliError(
                    f"there is no table {name!r}. Each file in data/raw/ is a table, named after "
                    "the file without its extension. Give a database as sqlite:///PATH. "
                    f"{choices(name, map(table_name, paths))}"
                )
    return files


def query_files(
    files: dict[str, Path], data: Data, target_type: ColumnType | None
) -> tuple[Table, Query]:
    """Read and type each file, run data.query on them, and return its result and its record."""
    query, frames, notes, tables = Query(sql=str(data.query), tables={}), {}, [], {}
    for name, path in files.items():
        with prefix_errors(path.name):
            tables[name] = read_table(path, data)
    with session() as database:
        tree = parse_select(database, query.sql)
    text_key_places = find_text_keys(tree, {name: table.cells for name, table in tables.items()})
    for name, path in files.items():
        keys: dict[str, StatedType] = {
            column: "category" for key_table, column in text_key_places if key_table == name
        }
        file_settings = data.model_copy(
            update={"types": keys | data.types, "missing": _select_codes_before_query(data, tree)}
        )
        with prefix_errors(path.name):
            frames[name], query.tables[name], file_notes = _convert_file(
                tables[name], file_settings, target_type
            )
        notes += [f"{path.name}: {note}" for note in file_notes]
    result = _run_query(query, frames, notes, data.limits)
    targets = [name for name in result.cells if find_column(name, data.targets)]
    if targets and len(frames) > 1:
        query.for_labels = _find_target_only_tables(targets, query, frames)
    return result, query


def _select_codes_before_query(data: Data, tree: Node) -> dict[str, list[str]]:
    """Return the missing-value codes to apply before the query runs.

    A column that the query only passes on keeps its own codes, so that their indicators can be made
    from the result.
    """
    computed = [
        item
        for item in tree.get("select_list", [])
        if item["class"] != "COLUMN_REF" or item["alias"]
    ]
    read = [EVERY_COLUMN, *collect_column_names(tree | {"select_list": computed})]
    return {
        name: codes for name, codes in data.missing_codes.items() if find_column(name, set(read))
    }


def _find_target_only_tables(
    targets: list[str], query: Query, frames: dict[str, pd.DataFrame]
) -> list[str]:
    """Return the tables that affect only the targets, and no feature.

    Each table is emptied in turn and the query is run again, since SQL can build a target from a
    table in any number of ways.
    """

    def features(given: dict[str, pd.DataFrame]) -> Any:
        """Return the row count and a hash of the result's features, or None if the query fails."""
        with suppress(EtabliError), session() as database:
            _register(database, query, given)
            result = database.sql(query.sql)
            others = [name for name in result.columns if not find_column(name, targets)]
            cells = ", ".join('"' + column.replace('"', '""') + '"' for column in others)
            return result.aggregate(f"count(*), sum(hash({cells}))").fetchall()

    baseline = features(frames)  # This is None if the query fails.
    return [
        name
        for name, rows in frames.items()
        if baseline and features(frames | {name: rows[:0]}) == baseline
    ]


def _convert_file(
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


def _register(database: Any, query: Query, frames: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """Register the tables with DuckDB, and return them as the Arrow tables that it sees."""
    tables = {}
    for name, rows in frames.items():
        schema = query.tables[name]
        tags = [
            column
            for column, column_schema in schema.columns.items()
            if column_schema.type == "tags"
        ]
        rows = rows.assign(**format_durations_and_tags(rows[tags], schema))
        tables[name] = pyarrow.table(
            {column: convert_for_sql(column, rows[column], schema) for column in rows}
        )
        database.register(name, tables[name])
    return tables


def _run_query(
    query: Query, frames: dict[str, pd.DataFrame], notes: list[str], limits: Limits
) -> Table:
    """Check and run the query, and return its result with `notes` and any notes on its joins.

    Columns keep the types that the query gives them, and intervals become seconds. Raises an error
    if there are no rows.
    """
    with prefix_errors("data.query"), session(limits) as database:
        tables = _register(database, query, frames)
        tree, result = parse_select(database, query.sql), database.sql(query.sql)
        refuse_misspelt_labels(
            tree, [pair for schema in query.tables.values() for pair in schema.columns.items()]
        )
        refuse_respelt_keys(tree, {name: table.to_pandas() for name, table in tables.items()})
        join_notes = check_joins(database, tree, frames, limits.joined_rows)
        # SQL guarantees no order without ORDER BY, so rows are sorted to make the split repeatable.
        is_ordered = any(modifier["type"] == "ORDER_MODIFIER" for modifier in tree["modifiers"])
        frame = (result if is_ordered else result.order("ALL")).df()
        if frame.empty:
            raise EtabliError(" ".join(["it gives no rows.", *join_notes]))
    for name, column in frame.select_dtypes("timedelta").items():
        frame[name] = column.dt.total_seconds()
    table = declared_table(frame)
    table.notes = notes + join_notes
    return table


def rerun_query(
    folder: Path, result: Schema, needed: Collection[str], options: ReadOptions
) -> Table:
    """Run the training query on a folder of new files, and return its result.

    The files may lack the tables and columns that no `needed` column is computed from. `result` is
    the schema of the query's result in training.
    """
    query = Query.model_validate(result.details)
    paths = sorted(
        entry for entry in folder.iterdir() if entry.is_file() and entry.name[0] not in ".~"
    )
    with session() as database:
        used = _used_names(tree := parse_select(database, query.sql), result, needed)
    tables, frames, notes = {}, {}, []
    for name, schema in query.tables.items():
        path = _find_table_file(name, paths)
        if path is None and (name not in query.for_labels or set(result.targets) & set(needed)):
            raise EtabliError(
                f"data.query needs {counted(len(query.tables), 'table')}, and no file here is "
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
        n: tables[n][1].cells if n in tables else _add_absent_columns(pd.DataFrame(), table_schema)
        for n, table_schema in query.tables.items()
    }
    for name, key in find_text_keys(tree, cells):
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
        frames[name] = _add_absent_columns(rows, schema)
    _spell_alike(query, frames)
    return _run_query(query, frames, notes, options.limits)


def _spell_alike(query: Query, frames: dict[str, pd.DataFrame]) -> None:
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


def seal_query(result: Schema, needed: Collection[str], public: Collection[str] | None) -> Query:
    """Return the query to store with a model, without the categories that it does not need.

    Categories are kept only for the columns from which the query computes a `needed` column.
    """
    query = Query.model_validate(result.details)
    with session() as database:
        items = parse_select(database, query.sql).get("select_list", [])
    computed = [
        item
        for item in items
        if item["class"] != "COLUMN_REF" and find_column(item["alias"], needed)
    ]
    read = {name.lower() for name in collect_column_names(computed)}
    for name, schema in query.tables.items():
        sources = [column for column in schema.columns if column.lower() in read]
        query.tables[name] = remove_unused_values(schema, [], sources, public, query.sql)
    return query


def _used_names(tree: Node, result: Schema, needed: Collection[str]) -> set[str]:
    """Return the lower-case names that the query reads, except only for unneeded columns."""

    def is_spare(item: Node) -> bool:
        """Return whether an item of the SELECT list makes a column that is not needed."""
        name = item["alias"] or (item.get("column_names") or [""])[-1]
        return bool(column := find_column(name, result.columns)) and column not in needed

    kept = [item for item in tree.get("select_list", []) if not is_spare(item)]
    names = {
        name.lower() for name in (*collect_column_names(tree | {"select_list": kept}), *needed)
    }
    return names - {name.lower() for name in result.targets if name not in needed}


def _add_absent_columns(rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Return the rows with all the schema's columns. Absent ones hold missing values."""
    dtypes: dict[str, Any] = {"number": float, "date": "datetime64[us]"}
    absent = {
        name: dtypes.get(column.held_as, "str")
        for name, column in schema.columns.items()
        if name not in rows
    }
    return rows.reindex(columns=list(schema.columns)).astype(absent)
