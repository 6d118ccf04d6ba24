"""From the user's table, and its test file if there is one, to a typed dataset."""

import re
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, counted, located
from etabli.core.fingerprints import digest
from etabli.data.dataset import Dataset, Source, Suggestion
from etabli.data.schema import Schema, find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.description import describe
from etabli.data.tables.later_files import conform, read_like
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.spellings import merge_spellings, variously_spelt, where_case_matters
from etabli.settings.sections import ColumnType, Data, ReadOptions, Split

DATE_NAME = re.compile(
    r"date|day|time|stamp|epoch|creat|updat|birth|born|dob|datum|fecha|_(at|on)$", re.I
)
# Spreadsheets' day numbers, 20240131, and Unix time in seconds and in milliseconds.
DATE_RANGES = [(10_000, 60_000), (19000101, 21000101), (3e8, 3e9), (3e11, 3e12)]
RECENT_DAYS = (32_874, 51_136)  # 1990 to 2039, as spreadsheets count


def ingest_table(
    path: Path, test_path: Path | None, data: Data, split: Split, target_type: ColumnType | None
) -> Dataset:
    """`target_type` is what the task needs the target to be; None leaves it to inference."""
    with located(path.name):
        table = read_table(path, data, data.targets)
        converter = Converter(table, data, data.missing)
        schema, notes = describe(converter, data, split, target_type)
        rows = pd.DataFrame(
            {
                name: converter.convert(name, schema, name in schema.targets)
                for name in schema.columns
            }
        )
    if table.blank_lines:
        notes.append(f"Skipped {counted(len(table.blank_lines), 'empty row')}.")
    notes = [*table.notes, *notes, *converter.warnings, *_dates_among_numbers(rows, schema, data)]

    suggested, training_rows = {}, len(rows)
    if test_path:
        with located(test_path.name):
            test, test_notes = _read_test(test_path, schema, data)
        notes += [f"{test_path.name}: {note}" for note in test_notes]
        rows = pd.concat([rows, test])
    names = variously_spelt(rows, schema)
    if data.case == "merge" and (sets := where_case_matters(rows[:training_rows], names, schema)):
        reason = f"letter case tells labels apart: {'; '.join(sets[:3])}"
        suggested["case"] = Suggestion("keep", reason)
    notes += merge_spellings(rows, names, training_rows, schema)
    sha256 = digest([path, *filter(None, [test_path])])
    source = Source(table=schema, sha256=sha256, test_rows=len(rows) - training_rows, notes=notes)
    dataset = Dataset(rows, source, suggested=suggested)
    if split.is_by_hash:
        dataset.hash_rows(table.cells, data, split)
    return dataset


def _dates_among_numbers(rows: pd.DataFrame, schema: Schema, data: Data) -> list[str]:
    """Nothing proves that 45322 is a day, so it stays a number and the user is told."""
    return [
        f"{name} is read as numbers, which may be dates. If they are, say so in data.types."
        for name, column in rows.select_dtypes("number").items()
        if schema.columns[name].type == "number"
        and _may_be_dates(name, column)
        and not find_column(name, data.types)
    ]


def _may_be_dates(name: str, column: pd.Series) -> bool:
    least, most = column.min(), column.max()
    if DATE_NAME.search(name):
        return any(low <= least and most <= high for low, high in DATE_RANGES)
    is_recent = RECENT_DAYS[0] <= least < most <= RECENT_DAYS[1]
    return bool(is_recent and (column.dropna() % 1 == 0).all())


def _read_test(path: Path, schema: Schema, data: Data) -> tuple[pd.DataFrame, list[str]]:
    options = ReadOptions.model_validate(data.model_dump(include=set(ReadOptions.model_fields)))
    table = read_like(path, schema, options)
    for target in (name for name in schema.targets if not find_column(name, list(table.cells))):
        raise EtabliError(
            f"the test file has no {target!r} to score against. "
            "Remove split.test_path, and give this file to `etabli predict`."
        )
    optional = {schema.column(name, "data.ignore") for name in data.ignore}
    optional |= {schema.column(data.id, "data.id")} if data.id else set()
    present = list(table.cells)
    needed = [n for n in schema.columns if n not in optional or find_column(n, present)]
    rows, warnings = conform(table, schema, needed, options)
    return rows.reindex(columns=list(schema.columns)), [*table.notes, *warnings]
