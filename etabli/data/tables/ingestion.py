"""Reading of the user's table, and of any test file, into a typed dataset."""

import datetime
import json
import re
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, prefix_errors
from etabli.core.fingerprints import digest, files_in
from etabli.data.column_names import BIRTH, ENTITY, has_any_word, has_only_words, is_identifier
from etabli.data.dataset import Dataset, Source, Suggestion, hash_for_split
from etabli.data.graphs.cells import add_files, recognise_structure_type
from etabli.data.schema import Column, Schema, find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.dates import TWO_DIGIT_YEAR
from etabli.data.tables.columns.inference import Cells
from etabli.data.tables.description import describe
from etabli.data.tables.later_files import conform, read_later_file
from etabli.data.tables.origin import Origin, drop_absent_columns_from_settings, read_origin
from etabli.data.tables.readers.table import unique_names
from etabli.data.tables.spellings import (
    describe_case_variants,
    find_columns_with_variant_spellings,
    merge_spellings,
)
from etabli.data.tables.sql.query import rerun_query
from etabli.data.tables.sql.row_expressions import derive, evaluate_where, find_source_columns
from etabli.settings.sections import ColumnType, Data, ReadOptions, Split

DATE_NAME = re.compile(
    r"date|day|time|stamp|epoch|creat|updat|birth|born|dob|datum|fecha|_(at|on)$", re.I
)
UNIX_RANGES = ((3e8, 3e9), (3e11, 3e12))  # 1979 to 2065, in seconds and in milliseconds
# Ranges of spreadsheet day numbers, of 20240131, and of Unix time.
DATE_RANGES = [(10_000, 60_000), (19000101, 21000101), *UNIX_RANGES]
RECENT_DAYS = (32_874, 51_136)  # 1990 to 2039, as a spreadsheet's day numbers


def ingest_table(
    paths: list[Path],
    test_path: Path | None,
    data: Data,
    split: Split,
    target_type: ColumnType | None,
    with_indicators: bool = False,
) -> Dataset:
    """Read the files into a typed dataset, and keep the rows that meet data.where.

    `target_type` is the type that the task needs the target to have. If it is None, the type is
    inferred.
    """
    origin = read_origin(paths, data, target_type, split)
    dataset = build_typed_dataset(origin, test_path, data, split, target_type, with_indicators)
    return apply_where(dataset, data)


def build_typed_dataset(
    origin: Origin,
    test_path: Path | None,
    data: Data,
    split: Split,
    target_type: ColumnType | None,
    with_indicators: bool = False,
) -> Dataset:
    """Build the typed dataset of all the rows, without applying data.where.

    It infers the schema, appends the test file's rows, merges spellings and adds the derived
    columns.
    """
    converter, table = origin.converter, origin.converter.table
    with prefix_errors(origin.name) if origin.name else nullcontext():
        schema, notes = describe(
            converter, *drop_absent_columns_from_settings(data, split, origin), target_type
        )
        rows = pd.DataFrame(
            {
                name: converter.convert(name, schema, name in schema.targets)
                for name in schema.columns
            }
        )
    if with_indicators:
        rows = rows.assign(**_add_indicators(converter, schema))
    schema.details = origin.query.model_dump() if origin.query else {}
    if table.blank_lines:
        notes.append(f"Skipped {counted(len(table.blank_lines), 'empty row')}.")
    notes = [*table.notes, *notes, *converter.warnings, *_note_possible_dates(rows, schema, data)]
    notes += converter.remarks(rows, schema)

    suggested, training_rows, beside = {}, len(rows), dict(converter.opened)
    for name, type_ in _detect_unstated_structures(converter, schema, data).items():
        suggested[f"types.{name}"] = Suggestion(type_, f"its cells are {type_}s")
        notes.append(f"{name} seems to hold {type_}s. If so, give it that type in data.types.")
    suggested |= _suggest_last_years(rows, converter, schema)
    lookahead = origin.query and origin.query.lookahead
    key = lookahead.key if lookahead and lookahead.span else []
    if key and not data.id and (is_identifier(key[0]) or has_only_words(key[0], ENTITY)):
        reason = f"each row is one {key[0]} at one time"
        suggested["id"] = Suggestion(json.dumps(key, ensure_ascii=False), reason)
    if test_path:
        with prefix_errors(test_path.name):
            test, test_notes = read_test(test_path, origin, schema, data, beside)
        notes += [f"{test_path.name}: {note}" for note in test_notes]
        rows = pd.concat([rows, test])
    names = find_columns_with_variant_spellings(rows, schema)
    if data.case == "merge" and (
        case_variants := describe_case_variants(rows[:training_rows], names, schema)
    ):
        reason = f"letter case tells labels apart: {'; '.join(case_variants[:3])}"
        suggested["case"] = Suggestion("keep", reason)
    notes += merge_spellings(rows, names, training_rows, schema)
    rows = derive(rows, schema, data)
    sha256 = digest(files_in(*origin.files, *filter(None, [test_path]), *beside.values()))
    source = Source(table=schema, sha256=sha256, test_rows=len(rows) - training_rows, notes=notes)
    dataset = Dataset(rows, source, suggested=suggested, beside=beside)
    if split.is_by_hash:
        dataset.hashes = hash_cells(table.cells, rows, schema, data, split)
    return dataset


def hash_cells(
    cells: pd.DataFrame, rows: pd.DataFrame, schema: Schema, data: Data, split: Split
) -> pd.DataFrame:
    """Return the hashes of a file's cells, for a split by hash. `rows` are their typed rows."""
    # A derived column is hashed only if it is the group or the id, so that adding another one
    # moves no row between training and test.
    keys = [name for name in data.derive if find_column(name, [split.group or "", *data.ids])]
    cells = cells.assign(**{name: rows[name].array for name in keys})
    return hash_for_split(cells, rows, schema, data, split)


def _add_indicators(converter: Converter, schema: Schema) -> dict[str, np.ndarray]:
    """Add an indicator to the schema for each column's own missing-value code that occurs.

    Returns the indicators' values. What looks like a code may be a real value, so a model must be
    able to tell it from an empty cell.
    """
    features = [name for name in schema.columns if name not in schema.targets]
    codes = [(name, code) for name in features for code in schema.columns[name].missing]
    for name, code in codes:
        if converter.holds_code(name, code, schema).any():
            indicator = unique_names([*schema.columns, f"{name}_is_{code}"])[-1]
            schema.columns[indicator] = Column(type="number", sources={name: name}, indicates=code)
    return converter.indicators(features, schema)


def _suggest_last_years(
    rows: pd.DataFrame, converter: Converter, schema: Schema
) -> dict[str, Suggestion]:
    """Suggest this year as data.last_year, where two-digit years wrongly fall in the future."""
    suggested, this_year = {}, datetime.date.today().year
    for name, column in schema.columns.items():
        if column.type != "date" or column.last_year:
            continue
        cells = converter.cells(name)
        years = rows[name].dt.year[cells.distinct.str.match(TWO_DIGIT_YEAR)[cells.codes]]
        spans_a_century = years.max() - years.min() > 90  # such as 2048 beside 1952
        if years.max() > this_year and (spans_a_century or has_any_word(name, BIRTH)):
            reason = "some of its two-digit years would otherwise fall in the future"
            suggested[f"last_year.{name}"] = Suggestion(str(this_year), reason)
    return suggested


def _detect_unstated_structures(converter: Converter, schema: Schema, data: Data) -> dict[str, str]:
    """Map each column with no stated type that seems to hold graphs or the like to that type.

    Only `etabli init` acts on this, so an existing study that reads them as text keeps doing so.
    """
    excluded = [*data.types, *data.ignore, *schema.targets, *data.ids]
    detected = {
        name: recognise_structure_type(converter.cells(name), converter.table.folder)
        for name, column in schema.columns.items()
        if column.type in ("category", "text", "tags") and not find_column(name, excluded)
    }
    return {name: type_ for name, type_ in detected.items() if type_}


def apply_where(dataset: Dataset, data: Data) -> Dataset:
    """Keep only the rows that meet data.where. Modifies and returns `dataset`.

    Raises an error if no training row is left, or no row of the test file.
    """
    if not data.where:
        return dataset
    is_chosen = evaluate_where(dataset.rows, dataset.schema, data)
    source, first_test = dataset.source, len(is_chosen) - dataset.source.test_rows
    test_rows = is_chosen[first_test:].sum() if source.test_rows else None
    require_rows_meeting(data, is_chosen[:first_test].sum(), test_rows)
    dataset.rows, source.test_rows = dataset.rows[is_chosen], int(is_chosen[first_test:].sum())
    dataset.hashes = None if dataset.hashes is None else dataset.hashes[is_chosen]
    source.notes.append(
        f"data.where keeps {is_chosen.sum():,} of {counted(len(is_chosen), 'row')}."
    )
    return dataset


def require_rows_meeting(data: Data, rows: int, test_rows: int | None) -> None:
    """Raise an error if data.where keeps no row of the data, or none of a test file."""
    if not rows or test_rows == 0:
        where = " of the test file" if rows else ""
        raise EtabliError(
            f"data.where: no row{where} meets {str(data.where).strip()}. Change the condition."
        )


def _note_possible_dates(rows: pd.DataFrame, schema: Schema, data: Data) -> list[str]:
    """Return a note for each numeric column that may hold dates.

    Nothing proves that 45322 is a day, so the column stays numeric and the user is told.
    """
    return [
        f"{name} is read as numbers, which may be dates. "
        "If they are, give it the type date in data.types."
        for name, column in rows.select_dtypes("number").items()
        if schema.columns[name].type == "number"
        and _may_be_dates(name, column)
        and not find_column(name, data.types)
    ]


def _may_be_dates(name: str, column: pd.Series) -> bool:
    """Return whether a numeric column's name and range suggest that it holds dates."""
    least, most = column.min(), column.max()
    if DATE_NAME.search(name):
        return any(low <= least and most <= high for low, high in DATE_RANGES)
    is_recent = RECENT_DAYS[0] <= least < most <= RECENT_DAYS[1]
    return bool(is_recent and (column.dropna() % 1 == 0).all())


def read_test(
    path: Path, origin: Origin, schema: Schema, data: Data, beside: dict[str, Path]
) -> tuple[pd.DataFrame, list[str]]:
    """Read the test file with the training schema, and return its typed rows and notes.

    It may lack the id and the ignored columns, unless SQL reads them. Files that its graph cells
    refer to are added to `beside`.
    """
    options = ReadOptions.model_validate(data.model_dump(include=set(ReadOptions.model_fields)))
    optional = {find_column(name, schema.columns) for name in [*data.ignore, *data.ids]}
    known = [*schema.as_read().columns, *data.derive]
    expressions = {f"data.derive.{name}": sql for name, sql in data.derive.items()}
    expressions |= {"data.where": data.where} if data.where else {}
    read_by_sql = {
        name
        for key, sql in expressions.items()
        for name in find_source_columns(sql, known, key).values()
    }
    file_columns = schema.as_read().columns
    required = {name for name in file_columns if name in read_by_sql or name not in optional}
    if origin.read_later:
        table = origin.read_later(path)
    elif path.is_dir() and schema.details:
        table = rerun_query(path, schema, required, options)
    else:
        table = read_later_file(path, schema.as_read(), options)
    if absent := [name for name in schema.targets if not find_column(name, list(table.cells))]:
        raise EtabliError(
            f"the test file has no {absent[0]!r} to score against. "
            "Remove split.test_path, and give this file to `etabli predict`."
        )
    present = list(table.cells)
    needed = [name for name in file_columns if name in required or find_column(name, present)]
    rows, warnings = conform(table, schema, needed, options)
    for name in (name for name in needed if schema.columns[name].type == "graph"):
        add_files(
            beside, Cells(table.cells[find_column(name, present)], schema.missing), table.folder
        )
    return rows.reindex(columns=list(schema.columns)), [*table.notes, *warnings]
