"""Inference of a training file's schema: the column types, and how to read later files."""

import re
from collections.abc import Iterator
from typing import cast

import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.schema import Column, Schema, find_column, require_column
from etabli.data.tables.columns import durations, tags
from etabli.data.tables.columns.codes import find_sign_of_codes, holds_codes
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.dates import LAST_YEAR, TWO_DIGIT_YEAR, YEARS
from etabli.data.tables.columns.inference import SAMPLE, Cells, infer_type, is_text
from etabli.data.tables.columns.labels import TRUTH, label_key
from etabli.data.tables.columns.telephone_numbers import holds_telephone_numbers
from etabli.data.tables.missing_labels import infer_missing_codes
from etabli.settings.sections import EVERY_COLUMN, ColumnType, Data, Split

INDEX_NAME = re.compile(r"__index_level_\d+__|Unnamed: 0(\.\d+)+")
ISO_DATE = r"\d{4}-\d\d-\d\d($|[T ])"
OVERRULES = "To change that, set its type in data.types."
LEAST_VARIETY = 0.2  # This is low because index values repeat in concatenated tables.


def describe(
    converter: Converter, data: Data, split: Split, target_type: ColumnType | None
) -> tuple[Schema, list[str]]:
    """Infer a table's schema, and return it with notes on how each column is read.

    Types in the settings take priority over declared and inferred ones. Raises an error if the
    settings name unknown columns or contradict each other. Updates the converter's table, and
    clears its warnings.
    """
    table = converter.table
    names = dict.fromkeys(table.cells)
    targets = [_find_target_column(name, names, table.has_header) for name in data.targets]
    if repeated := [name for name in targets if targets.count(name) > 1]:
        raise EtabliError(f"data.target: {repeated[0]!r} is named twice. Name it only once.")
    stated: dict[str, ColumnType] = {
        require_column(name, names, "data.types"): type_ for name, type_ in data.types.items()
    }
    if target_type:
        stated |= dict.fromkeys(targets, target_type)
    ignored = {require_column(name, names, "data.ignore") for name in data.ignore}
    if clashes := list(ignored.intersection(targets)):
        raise EtabliError(f"data.ignore: {clashes[0]!r} is the target. Take it off this list.")
    ids = [require_column(name, names, "data.id") for name in data.ids]
    if clashes := [name for name in ids if name in targets]:
        raise EtabliError(f"data.id: {clashes[0]!r} is the target. Name another column.")
    if split.time:
        ignored.discard(require_column(split.time, names, "split.time"))

    converter.table = table = table.as_typed(stated)

    text_notes: list[str] = []

    def type_of(name: str) -> ColumnType:
        """Return a column's type: stated, declared or inferred. May append to `text_notes`."""
        if stated.get(name) == "number" and _has_durations_for_numbers(name, converter):
            return "duration"
        if name in stated:
            return stated[name]
        if name in ids and not (split.time and find_column(split.time, [name])):
            return "text"  # As text, an id keeps every digit and its exact spelling.
        if name not in targets and holds_telephone_numbers(name, table.cells[name]):
            return "category"
        inferred = _infer_column_type(name, converter)
        is_time = bool(split.time and find_column(split.time, [name]))
        if (declared := table.declared.get(name)) is None or (is_time and declared == "string"):
            return inferred
        reconciled = _reconcile_types(declared, inferred, converter.cells(name))
        if declared == "string" and reconciled != inferred:
            text_notes.append(
                f"{name} is held as text, so it is not read as {inferred}s. {OVERRULES}"
            )
        return reconciled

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
        schema.columns[require_column(name, names, "data.missing")].missing = data.missing_codes[
            name
        ]
    for name, year in data.last_year.items():
        schema.columns[require_column(name, names, "data.last_year")].last_year = year
    schema.decimal = converter.decimal(converter.written(schema, "number"))
    for name in ignored:
        try:
            converter.convert(name, schema)
        except EtabliError:  # An ambiguity in an unused column must not stop the study.
            schema.columns[name].type = "category"
    converter.warnings.clear()
    notes = [] if table.has_header else ["No header was found: columns are column_1, column_2, …"]
    not_inferred = {*stated, *table.categories, *table.declared}
    for name, column in schema.columns.items():
        column.is_index = column.type == "number" and _is_index(name, converter)
        if is_text(table.cells[name]):
            notes += _infer_column_format(name, converter, schema, name in not_inferred)
    return schema, notes + text_notes + infer_missing_codes(converter, schema)


def _find_target_column(name: str, names: dict[str, None], has_header: bool) -> str:
    """Return the column that data.target names, or raise an error.

    The error mentions data.header if a wrong guess about the header may be the cause.
    """
    try:
        return require_column(name, names, "data.target")
    except EtabliError as error:
        if has_header and not name.startswith("column_"):
            raise
        article = "a" if has_header else "no"
        raise EtabliError(
            f"{error} The file seems to have {article} header. If that is wrong, set data.header.",
            option="header",
        ) from None


def _infer_column_type(name: str, converter: Converter) -> ColumnType:
    """Infer a column's type. Integers that would become equal as floats are categories."""
    column = converter.table.cells[name]
    if is_text(column):
        inferred = infer_type(name, converter.cells(name))
        is_declared = name in converter.table.categories and inferred != "boolean"
        return "category" if is_declared else inferred
    is_too_long = column.dtype.kind in "iu" and (column.abs() > 2**53).any()
    return (
        "category"
        if is_too_long and column.astype(float).nunique() < column.nunique()
        else "number"
    )


def _reconcile_types(declared: str, inferred: ColumnType, cells: Cells) -> ColumnType:
    """Return a column's type, given the type that its source declares and the inferred one.

    Declared text is never read as numbers or durations, and is read as dates only in ISO form.
    """
    if declared == "number":
        return inferred  # This is "number", unless the values are too long for a float.
    if declared != "string":
        return cast(ColumnType, declared)
    # ISO text is read as dates: SQLite has no date type, and this form can mean nothing else.
    is_date = inferred == "date" and cells.values.str.match(ISO_DATE).all()
    if is_date or inferred not in ("number", "duration", "date"):
        return inferred
    return "category"


def _has_durations_for_numbers(name: str, converter: Converter) -> bool:
    """Return whether a column that must be numeric holds durations, as a regression target may."""
    if not is_text(converter.table.cells[name]) or (cells := converter.cells(name)).values.empty:
        return False
    if cells.share(cells.numbers.readable) > 0.9 and len(cells.numbers.own_units) < 2:
        return False
    return bool(pd.notna(durations.read_durations(cells.values[:SAMPLE], None)).mean() > 0.5)


def _is_index(name: str, converter: Converter) -> bool:
    """Return whether a column holds row numbers, under no name or a name that pandas gives.

    The numbers need not be consecutive, since rows may have been removed.
    """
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


def _infer_column_format(
    name: str, converter: Converter, schema: Schema, is_stated: bool
) -> Iterator[str]:
    """Record a column's unit, date order or tag separator in the schema, and yield notes on it.

    Raises an error if a boolean column holds any other value.
    """
    column, cells = schema.columns[name], converter.cells(name)
    if column.type == "date":
        column.date_order = converter.order_of(name, schema)
        if column.date_order:
            yield f"Dates in {name} are read {column.date_order.replace('_', ' ')}."
        if cells.distinct.str.match(TWO_DIGIT_YEAR).any():
            last_year = column.last_year or LAST_YEAR
            yield f"Two-digit years in {name} are read as {last_year - 99} to {last_year}."
    elif column.type == "duration":
        column.unit = durations.infer_leading_unit(cells.values)
        examples = {"h": ", and 1:30 as an hour and a half", "min": ", and 1:30 as 90 seconds"}
        yield f"{name} is read as durations in seconds{examples.get(column.unit or '', '')}."
    elif column.type == "tags":
        is_target = schema.tags and name in schema.targets
        column.separator = schema.tags if is_target else tags.infer_tag_separator(cells.values)
        if not is_stated:
            yield f"{name} is read as tags, with a feature for each choice. {OVERRULES}"
    elif column.type in STRUCTURES:
        yield from converter.structures(name, column).settle()
    elif column.type == "boolean":
        if len(others := cells.values[~cells.values.map(label_key).isin(TRUTH)]):
            raise EtabliError(
                f"data.types: {name!r} is not a boolean column: it holds {others[0]!r}. "
                "Give it the type category, or correct that value."
            )
    elif column.type == "number":
        column.unit = next(iter(cells.numbers.own_units), None)
        if column.unit:
            yield f"{name} is read as numbers in {column.unit}."
        if len(limits := cells.distinct[cells.numbers.is_limit & cells.present]):
            yield f"In {name}, a value such as {limits[0]!r} is read without its < or > sign."
        if not is_stated:
            yield from _note_doubtful_numbers(name, cells)
    elif column.type == "category" and cells.present.any() and not is_stated:
        yield from _note_doubtful_categories(name, cells)


def _note_doubtful_numbers(name: str, cells: Cells) -> Iterator[str]:
    """Yield a note if a column that is read as numbers may be codes or tags."""
    if doubt := find_sign_of_codes(cells.values):
        yield (
            f"{name} is read as numbers, though {doubt}. "
            "If they are codes, give it the type category in data.types."
        )
    if tags.may_hold_tags(cells.values):
        yield (
            f"{name} is read as decimals. If the commas separate ticked choices, "
            "give it the type tags in data.types."
        )


def _note_doubtful_categories(name: str, cells: Cells) -> Iterator[str]:
    """Yield a note if a column that is read as categories looks like numbers."""
    words = cells.distinct[cells.present & ~cells.numbers.readable]
    if len(words) and cells.share(cells.numbers.readable) > 0.8:
        yield (
            f"{name} is mostly numbers, but is read as categories because of "
            f"{listing(map(repr, words), 3)}. To read it as numbers, list such values in "
            "data.missing, or give it the type number in data.types."
        )
    elif not len(words) and cells.values.str.contains("[.eE]").any() and holds_codes(cells.values):
        shown = listing(map(repr, cells.values[:3]))
        yield f"{name} is read as codes, not as numbers: {shown}. {OVERRULES}"
