"""From the user's table, and its test file if there is one, to a typed dataset."""

import re
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, located
from etabli.core.fingerprints import digest
from etabli.data.dataset import Dataset, Source
from etabli.data.schema import Column, Schema, find_column, named_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.inference import Cells, infer_type, is_text
from etabli.data.tables.columns.labels import (
    TRUTH,
    label_key,
    respell,
    usual_spellings,
    with_synonyms,
)
from etabli.data.tables.columns.missing import DOUBTFUL_MARKS
from etabli.data.tables.columns.telephone_numbers import holds_telephone_numbers
from etabli.data.tables.later_files import conform, read_like
from etabli.data.tables.readers.reader import read_table
from etabli.settings.sections import ColumnType, Data, ReadOptions, Split

DATE_NAME = re.compile(
    r"date|day|time|stamp|epoch|creat|updat|birth|born|dob|datum|fecha|_(at|on)$", re.I
)
# Spreadsheets' day numbers, 20240131, and Unix time in seconds and in milliseconds.
DATE_RANGES = [(10_000, 60_000), (19000101, 21000101), (3e8, 3e9), (3e11, 3e12)]
RECENT_DAYS = (32_874, 51_136)  # 1990 to 2039, as spreadsheets count
RARE_MARK, COMMON_MARK = 0.05, 0.1  # shares of the target's rows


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
    notes = [*table.notes, *notes, *converter.warnings, *_dates_among_numbers(rows, data)]

    labelled = [name for name, one in schema.columns.items() if one.type in ("category", "boolean")]
    spellings = {name: usual_spellings(rows[name]) for name in labelled}
    test_rows = 0
    if test_path:
        with located(test_path.name):
            test, test_notes = _read_test(test_path, schema, data)
        notes += [f"{test_path.name}: {note}" for note in test_notes]
        spellings = {n: usual_spellings(test[n]) | with_synonyms(spellings[n]) for n in labelled}
        rows, test_rows = pd.concat([rows, test]), len(test)

    for name in labelled:
        rows[name], changed = respell(rows[name], spellings[name])
        if changed:
            pairs = listing((f"{old!r} as {new!r}" for old, new in changed.items()), 5)
            notes.append(f"In {name}, spellings of one label were merged: read {pairs}.")
    sha256 = digest([path, *filter(None, [test_path])])
    dataset = Dataset(rows, Source(table=schema, sha256=sha256, test_rows=test_rows, notes=notes))
    if split.is_by_hash:
        dataset.hash_rows(table.cells, data, split)
    return dataset


def describe(
    converter: Converter, data: Data, split: Split, target_type: ColumnType | None
) -> tuple[Schema, list[str]]:
    table = converter.table
    names = dict.fromkeys(table.cells)
    targets = [_target(name, names, table.has_header) for name in data.targets]
    stated: dict[str, ColumnType] = {
        named_column(name, names, "data.types"): one for name, one in data.types.items()
    }
    if target_type:
        stated |= dict.fromkeys(targets, target_type)
    ignored = {named_column(name, names, "data.ignore") for name in data.ignore}
    for target in ignored.intersection(targets):
        raise EtabliError(f"data.ignore: {target!r} is the target. Take it off this list.")
    id_ = named_column(data.id, names, "data.id") if data.id else None
    if id_ in targets:
        raise EtabliError(f"data.id: {id_!r} is the target. Name another column.")
    if split.time:
        ignored.discard(named_column(split.time, names, "split.time"))

    def type_of(name: str) -> ColumnType:
        if name in stated:
            return stated[name]
        if name == id_ and not (split.time and find_column(split.time, [name])):
            return "text"  # which keeps every digit and every spelling
        if name not in targets and holds_telephone_numbers(name, table.cells[name]):
            return "category"
        return infer_type(converter.cells(name)) if is_text(table.cells[name]) else "number"

    schema = Schema(
        columns={name: Column(type=type_of(name)) for name in names},
        targets=targets,
        has_header=table.has_header,
        separator=table.separator,
        missing=data.missing,
        not_missing=data.not_missing,
    )
    schema.decimal = converter.decimal(converter.written(schema, "number"))
    for name in ignored:
        try:
            converter.convert(name, schema)
        except EtabliError:  # a doubt in a column that nothing uses must not stop the study
            schema.columns[name].type = "category"
    converter.warnings.clear()
    notes = [] if table.has_header else ["No header was found: columns are column_1, column_2, …"]
    notes += _settle_columns(converter, schema)
    return schema, notes + _settle_marks(converter, schema)


def _target(name: str, names: dict[str, None], has_header: bool) -> str:
    try:
        return named_column(name, names, "data.target")
    except EtabliError as error:
        if has_header and not name.startswith("column_"):
            raise
        found = "a" if has_header else "no"
        raise EtabliError(
            f"{error} The file seems to have {found} header; data.header overrules that.",
            option="header",
        ) from None


def _settle_columns(converter: Converter, schema: Schema) -> list[str]:
    """Record each column's unit or date order, which later files must agree with."""
    notes = []
    for name, column in schema.columns.items():
        if not is_text(converter.table.cells[name]):
            continue
        cells = converter.cells(name)
        if column.type == "date":
            column.date_order = converter.order_of(name, schema)
            if column.date_order:
                notes.append(f"Dates in {name} are read {column.date_order.replace('_', ' ')}.")
            if cells.distinct.str.match(r"\d\d?[-/.]\d\d?[-/.]\d\d\b").any():
                notes.append(f"Two-digit years in {name} are read as 1950 to 2049.")
        elif column.type == "boolean" and (
            len(other := cells.distinct[cells.present & ~cells.distinct.map(label_key).isin(TRUTH)])
        ):
            raise EtabliError(f"data.types: {name!r} is no boolean: it holds {other[0]!r}.")
        elif column.type == "number" and cells.numbers.units:
            column.unit = cells.numbers.units[0]
            notes.append(f"{name} is read as numbers in {column.unit}.")
        elif column.type == "category" and cells.present.any() and name not in schema.targets:
            words = cells.distinct[cells.present & ~cells.numbers.readable]
            if len(words) and cells.share(cells.numbers.readable) > 0.8:
                notes.append(
                    f"{name} is mostly numbers, but is read as categories because of "
                    f"{listing(map(repr, words), 3)}. data.types or data.missing changes that."
                )
    return notes


def _dates_among_numbers(rows: pd.DataFrame, data: Data) -> list[str]:
    """Nothing proves that 45322 is a day, so it stays a number and the user is told."""
    return [
        f"{name} is read as numbers, which may be dates. If they are, say so in data.types."
        for name, column in rows.select_dtypes("number").items()
        if _may_be_dates(name, column) and not find_column(name, data.types)
    ]


def _may_be_dates(name: str, column: pd.Series) -> bool:
    least, most = column.min(), column.max()
    if DATE_NAME.search(name):
        return any(low <= least and most <= high for low, high in DATE_RANGES)
    is_recent = RECENT_DAYS[0] <= least < most <= RECENT_DAYS[1]
    return bool(is_recent and (column.dropna() % 1 == 0).all())


def _settle_marks(converter: Converter, schema: Schema) -> list[str]:
    """Decide whether NA and its like are labels. They are, unless numbers use them as gaps."""
    marks, notes = set(converter.marks_among_numbers(schema)), []
    for target in (name for name in schema.targets if schema.columns[name].type != "number"):
        cells = converter.cells(target)
        stated = {mark.lower() for mark in (*schema.missing, *schema.not_missing)}
        for cell in cells.distinct[cells.lower.isin(DOUBTFUL_MARKS - stated)]:
            if _is_a_gap(cell, cells, target, cell.lower() in marks):
                marks.add(cell.lower())
                notes.append(
                    f"{cell!r} counts as missing. If it is a label, list it in data.not_missing."
                )
            else:
                notes.append(
                    f"{cell!r} counts as a label. If it is a gap, list it in data.missing."
                )
    schema.missing_labels = sorted(marks)
    schema.labels_like_marks = sorted(
        {
            mark
            for type_ in ("category", "boolean")
            for cells in converter.written(schema, type_)
            for mark in cells.lower[cells.lower.isin(DOUBTFUL_MARKS - marks)]
        }
    )
    return notes


def _is_a_gap(mark: str, cells: Cells, target: str, gap_among_numbers: bool) -> bool:
    count = cells.counts[cells.distinct == mark].sum()
    share = count / cells.counts.sum()
    is_rarest = cells.present.any() and count < cells.counts[cells.present].min()
    if not gap_among_numbers:
        is_a_word = mark.lower() in ("none", "nil", "missing")
        return bool(not is_a_word and is_rarest and share < RARE_MARK)
    if share >= COMMON_MARK:
        raise EtabliError(
            f"{mark!r} marks missing numbers in this file, and also stands in {share:.0%} of "
            f"{target!r}. List it in data.missing if those rows have no label, "
            "or in data.not_missing if it is a class."
        )
    return True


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
