"""A training file's schema: each column's type, and what later files must agree with."""

import re
from collections.abc import Iterator
from typing import cast

import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.schema import Column, Schema, find_column, named_column
from etabli.data.tables.columns import durations, tags
from etabli.data.tables.columns.codes import doubt_about, holds_codes
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.dates import LAST_YEAR, TWO_DIGIT_YEAR, YEARS
from etabli.data.tables.columns.inference import SAMPLE, Cells, infer_type, is_text
from etabli.data.tables.columns.labels import TRUTH, label_key
from etabli.data.tables.columns.telephone_numbers import holds_telephone_numbers
from etabli.data.tables.missing_labels import settle_marks
from etabli.settings.sections import EVERY_COLUMN, ColumnType, Data, Split

INDEX_NAME = re.compile(r"__index_level_\d+__|Unnamed: 0(\.\d+)+")
ISO_DATE = r"\d{4}-\d\d-\d\d($|[T ])"
OVERRULES = "data.types overrules that."
LEAST_VARIETY = 0.2  # an index repeats in tables that were put end to end


def describe(
    converter: Converter, data: Data, split: Split, target_type: ColumnType | None
) -> tuple[Schema, list[str]]:
    table = converter.table
    names = dict.fromkeys(table.cells)
    targets = [_target(name, names, table.has_header) for name in data.targets]
    for twice in (name for name in targets if targets.count(name) > 1):
        raise EtabliError(f"data.target: {twice!r} is named twice.")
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

    converter.table = table = table.as_typed(stated)

    unread: list[str] = []

    def type_of(name: str) -> ColumnType:
        if stated.get(name) == "number" and _has_durations_for_numbers(name, converter):
            return "duration"
        if name in stated:
            return stated[name]
        if name == id_ and not (split.time and find_column(split.time, [name])):
            return "text"  # which keeps every digit and every spelling
        if name not in targets and holds_telephone_numbers(name, table.cells[name]):
            return "category"
        found = _inferred(name, converter)
        is_time = bool(split.time and find_column(split.time, [name]))
        if (declared := table.declared.get(name)) is None or (is_time and declared == "string"):
            return found
        believed = _believed(declared, found, converter.cells(name))
        if declared == "string" and believed != found:
            unread.append(f"{name} is held as text, so it is not read as {found}s. {OVERRULES}")
        return believed

    schema = Schema(
        columns={name: Column(type=type_of(name)) for name in names},
        targets=targets,
        tags=data.tags if target_type == "tags" else None,
        has_header=table.has_header,
        separator=table.separator,
        has_short_rows=table.has_short_rows,
        case=data.case,
        missing=data.missing_codes.get(EVERY_COLUMN, []),
        not_missing=data.not_missing,
        reads_limits=True,
    )
    for name in data.missing_codes.keys() - {EVERY_COLUMN}:
        schema.columns[named_column(name, names, "data.missing")].missing = data.missing_codes[name]
    for name, year in data.last_year.items():
        schema.columns[named_column(name, names, "data.last_year")].last_year = year
    schema.decimal = converter.decimal(converter.written(schema, "number"))
    for name in ignored:
        try:
            converter.convert(name, schema)
        except EtabliError:  # a doubt in a column that nothing uses must not stop the study
            schema.columns[name].type = "category"
    converter.warnings.clear()
    notes = [] if table.has_header else ["No header was found: columns are column_1, column_2, …"]
    not_inferred = {*stated, *table.categories, *table.declared}
    for name, column in schema.columns.items():
        column.is_index = column.type == "number" and _is_index(name, converter)
        if is_text(table.cells[name]):
            notes += _settle(name, converter, schema, name in not_inferred)
    return schema, notes + unread + settle_marks(converter, schema)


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


def _inferred(name: str, converter: Converter) -> ColumnType:
    column = converter.table.cells[name]
    if is_text(column):
        found = infer_type(name, converter.cells(name))
        is_declared = name in converter.table.categories and found != "boolean"
        return "category" if is_declared else found
    is_cut = column.dtype.kind in "iu" and (column.abs() > 2**53).any()
    return "category" if is_cut and column.astype(float).nunique() < column.nunique() else "number"


def _believed(declared: str, found: ColumnType, cells: Cells) -> ColumnType:
    if declared == "number":
        return found  # a number, unless it is too long for a float
    if declared != "string":
        return cast(ColumnType, declared)
    # SQLite has no other way to hold a date, and this form can be nothing else.
    is_date = found == "date" and cells.values.str.match(ISO_DATE).all()
    if is_date or found not in ("number", "duration", "date"):
        return found
    return "category"


def _has_durations_for_numbers(name: str, converter: Converter) -> bool:
    """As a regression's target may."""
    if not is_text(converter.table.cells[name]) or (cells := converter.cells(name)).values.empty:
        return False
    if cells.share(cells.numbers.readable) > 0.9 and len(cells.numbers.own_units) < 2:
        return False
    return bool(pd.notna(durations.read_durations(cells.values[:SAMPLE], None)).mean() > 0.5)


def _is_index(name: str, converter: Converter) -> bool:
    """Row numbers under no name, or under one of pandas', whether or not rows were left out."""
    names = list((table := converter.table).cells.columns[:3])
    is_unnamed = table.has_header and name == names[0] == "column_1" and "column_2" not in names
    if not is_unnamed and not INDEX_NAME.fullmatch(name):
        return False
    values = pd.Series(converter.cells(name).numbers.point)
    return bool(
        ((values % 1 == 0) & (values >= 0)).all()
        and len(values) >= LEAST_VARIETY * len(table.cells)
        and not values.between(*YEARS).all()
    )


def _settle(name: str, converter: Converter, schema: Schema, is_stated: bool) -> Iterator[str]:
    """Record a column's unit, order of dates or separator, and say how it is read."""
    column, cells = schema.columns[name], converter.cells(name)
    if column.type == "date":
        column.date_order = converter.order_of(name, schema)
        if column.date_order:
            yield f"Dates in {name} are read {column.date_order.replace('_', ' ')}."
        if cells.distinct.str.match(TWO_DIGIT_YEAR).any():
            last = column.last_year or LAST_YEAR
            yield f"Two-digit years in {name} are read as {last - 99} to {last}."
    elif column.type == "duration":
        column.unit = durations.first_part_of(cells.values)
        pair = {"h": ", and 1:30 as an hour and a half", "min": ", and 1:30 as 90 of them"}
        yield f"{name} is read as durations in seconds{pair.get(column.unit or '', '')}."
    elif column.type == "tags":
        is_target = schema.tags and name in schema.targets
        column.separator = schema.tags if is_target else tags.separator_of(cells.values)
        if not is_stated:
            yield f"{name} is read as tags, with a feature for each choice. {OVERRULES}"
    elif column.type in STRUCTURES:
        yield from converter.structures(name, column).settle()
    elif column.type == "boolean":
        for other in cells.values[~cells.values.map(label_key).isin(TRUTH)]:
            raise EtabliError(f"data.types: {name!r} is no boolean: it holds {other!r}.")
    elif column.type == "number":
        column.unit = next(iter(cells.numbers.own_units), None)
        if column.unit:
            yield f"{name} is read as numbers in {column.unit}."
        if len(limits := cells.distinct[cells.numbers.is_limit & cells.present]):
            yield f"In {name}, a value such as {limits[0]!r} is read as the limit that it names."
        if not is_stated:
            yield from _doubts_about_numbers(name, cells)
    elif column.type == "category" and cells.present.any() and not is_stated:
        yield from _doubts_about_categories(name, cells)


def _doubts_about_numbers(name: str, cells: Cells) -> Iterator[str]:
    if doubt := doubt_about(cells.values):
        yield (
            f"{name} is read as numbers, though {doubt}. "
            "If they are codes, give it the type category in data.types."
        )
    if tags.may_hold_tags(cells.values):
        yield (
            f"{name} is read as decimals. If the commas separate ticked choices, "
            "give it the type tags in data.types."
        )


def _doubts_about_categories(name: str, cells: Cells) -> Iterator[str]:
    words = cells.distinct[cells.present & ~cells.numbers.readable]
    if len(words) and cells.share(cells.numbers.readable) > 0.8:
        yield (
            f"{name} is mostly numbers, but is read as categories because of "
            f"{listing(map(repr, words), 3)}. data.types or data.missing changes that."
        )
    elif not len(words) and cells.values.str.contains("[.eE]").any() and holds_codes(cells.values):
        shown = listing(map(repr, cells.values[:3]))
        yield f"{name} is read as codes, not as numbers: {shown}. {OVERRULES}"
