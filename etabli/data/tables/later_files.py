"""Reading a later file, for the test or for prediction, with the schema of the training file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, choices, counted, listing
from etabli.data.modality import NewRows, Wanted
from etabli.data.ranges import Ranges
from etabli.data.schema import Schema, find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.columns.row_by_row import RowByRowConverter
from etabli.data.tables.readers.declared import with_index_columns
from etabli.data.tables.readers.fields import ONE_COLUMN
from etabli.data.tables.readers.headers import is_numbering
from etabli.data.tables.readers.reader import read_pieces
from etabli.data.tables.readers.table import Table, as_text, from_frame, joined, name_key
from etabli.settings.sections import FIXED_WIDTH, ReadOptions

Classes = Mapping[str, Sequence[str]]  # of each target that has any


def read_new_rows(
    rows: NewRows, schema: Schema, wanted: Wanted, options: ReadOptions
) -> Iterable[Table]:
    if isinstance(rows, Path):
        return map(Table.with_blank_rows, pieces_like(rows, schema, options, wanted.classes))
    frame = pd.DataFrame(rows)
    # pandas numbers the columns of a file that it read with header=None.
    if list(frame.columns) == list(range(frame.shape[1])) and "0" not in wanted.features:
        return [name_by_position(from_frame(frame), schema, wanted.classes)]
    return [from_frame(with_index_columns(frame))]


def read_like(path: Path, schema: Schema, options: ReadOptions) -> Table:
    return joined(pieces_like(path, schema, options, {}))


def pieces_like(
    path: Path, schema: Schema, options: ReadOptions, classes: Classes
) -> Iterator[Table]:
    """Read a file of any dialect. If it has no header, its columns are named by their count."""
    if schema.has_short_rows:
        options = options.model_copy(update={"short_rows": "fill"})
    first, rest = _opened(path, schema, options, classes)
    if first.has_header:
        yield first
        yield from rest
    else:
        yield (first := name_by_position(first, schema, classes))
        yield from (
            replace(one, cells=one.cells.set_axis(list(first.cells), axis=1)) for one in rest
        )


def _opened(
    path: Path, schema: Schema, options: ReadOptions, classes: Classes
) -> tuple[Table, Iterator[Table]]:
    every = list(schema.columns)
    features = [name for name in every if name not in schema.targets]
    if schema.separator == FIXED_WIDTH and not options.separator:
        # A few rows may split evenly at their spaces, and wrongly.
        with suppress(EtabliError):
            rest = read_pieces(path, options.model_copy(update={"separator": FIXED_WIDTH}), every)
            names = list((table := next(rest)).cells)
            if all(name in names for name in features):
                return table, rest
    try:
        table = next(rest := read_pieces(path, options, every))
        if is_numbering(list(table.cells)) and not _has_names(table, every):
            table.has_header = False
        if len(features) > 1 or _has_names(table, every) or _holds_targets(table, schema, classes):
            return table, rest
    except EtabliError:
        if len(features) > 1 or options.separator:
            raise
    # With one feature, a line is one value, and the commas in a sentence separate nothing.
    rest = read_pieces(path, options.model_copy(update={"separator": ONE_COLUMN}), every)
    return next(rest), rest


def _has_names(table: Table, names: Sequence[str]) -> bool:
    return table.has_header and bool(set(map(name_key, names)) & set(map(name_key, table.cells)))


def _holds_targets(table: Table, schema: Schema, classes: Classes) -> bool:
    """Whether a file with no header has every column, with labels where each target belongs."""
    return table.cells.shape[1] == len(schema.columns) and not _misplaced(table, schema, classes)


def _misplaced(table: Table, schema: Schema, classes: Classes) -> list[str]:
    def has_labels(target: str) -> bool:
        known = {"", "?", *schema.missing_labels, *map(label_key, classes[target])}
        cells = table.cells.iloc[:1000, list(schema.columns).index(target)]
        return bool(cells.map(as_text).map(label_key).isin(known).mean() >= 0.5)

    return [target for target in classes if not has_labels(target)]


def name_by_position(table: Table, schema: Schema, classes: Classes) -> Table:
    """Name the columns of a table with no header: their count tells if the target is one."""
    features = [name for name in schema.columns if name not in schema.targets]
    width = table.cells.shape[1]
    if width == len(features) or _holds_targets(table, schema, classes):
        names = features if width == len(features) else list(schema.columns)
        notes = list(table.notes)
        if schema.has_header:
            notes.append("No header was found: columns are taken in the training file's order.")
        cells = table.cells.set_axis(names, axis=1)
        return replace(table, cells=cells, notes=notes)
    if width == len(schema.columns):
        target = _misplaced(table, schema, classes)[0]
        raise EtabliError(
            f"the file has no header, and where {target!r} should stand there are none of "
            f"its labels ({listing(classes[target])}). Add a header."
        )
    raise EtabliError(
        f"the file has no header and {counted(width, 'column')}. Add a header, or give the "
        f"{len(schema.columns)} columns of the training file in order, with or without the "
        f"target: {listing(schema.columns)}."
    )


def conform(
    table: Table,
    schema: Schema,
    needed: Sequence[str],
    options: ReadOptions,
    ranges: Ranges | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Type the needed columns as in training, with their indicators, and give any warnings.

    Rows to predict for come with the training `ranges`. A test file is read as one whole.
    """
    present = dict.fromkeys(table.cells)
    found = {name: find_column(name, present) for name in needed}
    # A column that is there under its own name can't also stand in for a near namesake.
    absent = [
        name
        for name, own in found.items()
        if own is None or (own != name and own in schema.columns)
    ]
    if absent:
        unused = [name for name in present if name not in schema.columns]
        raise EtabliError(
            f"{counted(len(absent), 'column')} missing: {listing(map(repr, absent))}."
            + (f" {choices(absent[0], unused)}" if unused else "")
        )
    table = table.as_typed({str(own): schema.columns[name].type for name, own in found.items()})
    cells = table.cells[list(found.values())].set_axis(list(found), axis=1)
    if ranges is None:
        converter = Converter(replace(table, cells=cells), options, schema.missing_codes)
        marks = {*schema.missing_labels, *converter.marks_among_numbers(schema)}
        schema = schema.model_copy(
            update={"missing_labels": sorted(marks - set(schema.labels_like_marks))}
        )
    else:
        converter = RowByRowConverter(replace(table, cells=cells), options, schema, ranges)
    typed = {name: converter.convert(name, schema) for name in needed}
    indicators = converter.indicators(needed, schema)
    return pd.DataFrame(typed | indicators, index=cells.index), converter.warnings
