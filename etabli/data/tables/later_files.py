"""Reading of a test file or of rows for prediction, with the training file's schema."""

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
from etabli.data.tables.readers.declared import move_index_to_columns
from etabli.data.tables.readers.fields import ONE_COLUMN
from etabli.data.tables.readers.headers import is_numbering
from etabli.data.tables.readers.reader import read_pieces
from etabli.data.tables.readers.table import Table, as_text, concat_tables, from_frame, name_key
from etabli.settings.sections import FIXED_WIDTH, ReadOptions

Classes = Mapping[str, Sequence[str]]  # the classes of each target that has classes


def read_new_rows(
    rows: NewRows, schema: Schema, wanted: Wanted, options: ReadOptions
) -> Iterable[Table]:
    """Return the cells of rows for prediction, from a file, a DataFrame or an array.

    A file's empty rows are kept.
    """
    if isinstance(rows, Path):
        return map(Table.with_blank_rows, read_later_pieces(rows, schema, options, wanted.classes))
    frame = pd.DataFrame(rows)
    # pandas numbers the columns of a file that it read with header=None.
    if list(frame.columns) == list(range(frame.shape[1])) and "0" not in wanted.features:
        return [name_by_position(from_frame(frame), schema, wanted.classes)]
    return [from_frame(move_index_to_columns(frame))]


def read_later_file(path: Path, schema: Schema, options: ReadOptions) -> Table:
    """Read a whole later file that should have the columns of the schema."""
    return concat_tables(read_later_pieces(path, schema, options, {}))


def read_later_pieces(
    path: Path, schema: Schema, options: ReadOptions, classes: Classes, is_streamed: bool = False
) -> Iterator[Table]:
    """Yield a later file in pieces. Its dialect may differ from the training file's.

    If it has no header, its columns are named by their positions in the training file.
    """
    if is_streamed:
        options = options.model_copy(update={"limits": options.limits.for_streaming()})
    if schema.has_short_rows:
        options = options.model_copy(update={"short_rows": "fill"})
    first, rest = _open_later_file(path, schema, options, classes)
    if first.has_header:
        yield first
        yield from rest
    else:
        yield (first := name_by_position(first, schema, classes))
        yield from (
            replace(piece, cells=piece.cells.set_axis(list(first.cells), axis=1)) for piece in rest
        )


def _open_later_file(
    path: Path, schema: Schema, options: ReadOptions, classes: Classes
) -> tuple[Table, Iterator[Table]]:
    """Start to read a later file, and return its first piece and an iterator of the others.

    Tries fixed width first if the training file had it. If the schema has one feature, falls back
    to reading each line as one value.
    """
    all_names = list(schema.columns)
    features = [name for name in all_names if name not in schema.targets]
    if schema.separator == FIXED_WIDTH and not options.separator:
        # Fixed width is tried first, since a few rows may split evenly but wrongly at their spaces.
        with suppress(EtabliError):
            rest = read_pieces(
                path, options.model_copy(update={"separator": FIXED_WIDTH}), all_names
            )
            names = list((table := next(rest)).cells)
            if all(name in names for name in features):
                return table, rest
    try:
        table = next(rest := read_pieces(path, options, all_names))
        if is_numbering(list(table.cells)) and not _has_names(table, all_names):
            table.has_header = False
        if (
            len(features) > 1
            or _has_names(table, all_names)
            or _holds_targets(table, schema, classes)
        ):
            return table, rest
    except EtabliError:
        if len(features) > 1 or options.separator:
            raise
    # With one feature, each line is one value, so commas in a sentence are not separators.
    rest = read_pieces(path, options.model_copy(update={"separator": ONE_COLUMN}), all_names)
    return next(rest), rest


def _has_names(table: Table, names: Sequence[str]) -> bool:
    """Return whether the table has a header that holds at least one of these names."""
    return table.has_header and bool(set(map(name_key, names)) & set(map(name_key, table.cells)))


def _holds_targets(table: Table, schema: Schema, classes: Classes) -> bool:
    """Return whether a table with no header has every column, with each target in its place."""
    return table.cells.shape[1] == len(schema.columns) and not _find_misplaced_targets(
        table, schema, classes
    )


def _find_misplaced_targets(table: Table, schema: Schema, classes: Classes) -> list[str]:
    """Return the targets whose position in a table with no header holds mostly other values."""

    def has_labels(target: str) -> bool:
        """Return whether at least half of the target's cells are its classes or missing."""
        known = {"", "?", *schema.missing_labels, *map(label_key, classes[target])}
        cells = table.cells.iloc[:1000, list(schema.columns).index(target)]
        return bool(cells.map(as_text).map(label_key).isin(known).mean() >= 0.5)

    return [target for target in classes if not has_labels(target)]


def name_by_position(table: Table, schema: Schema, classes: Classes) -> Table:
    """Return a table with no header with its columns named in the training file's order.

    The number of columns shows whether the targets are included. Raises an error if it fits neither
    case.
    """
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
        target = _find_misplaced_targets(table, schema, classes)[0]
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
    """Convert the needed columns to their training types, and return them with any warnings.

    Their missing-value indicators are added. Pass the training `ranges` for rows to predict, so
    that each row is read on its own. Without them, the table is read as a whole, as a test file is.
    Raises an error if a column is missing.
    """
    present = dict.fromkeys(table.cells)
    file_names = {name: find_column(name, present) for name in needed}
    # A column whose exact name is in the schema cannot also match another, similar name.
    absent = [
        name
        for name, file_name in file_names.items()
        if file_name is None or (file_name != name and file_name in schema.columns)
    ]
    if absent:
        unused = [name for name in present if name not in schema.columns]
        raise EtabliError(
            f"{counted(len(absent), 'column')} missing: {listing(map(repr, absent))}."
            + (f" {choices(absent[0], unused)}" if unused else "")
        )
    table = table.as_typed(
        {str(file_name): schema.columns[name].type for name, file_name in file_names.items()}
    )
    cells = table.cells[list(file_names.values())].set_axis(list(file_names), axis=1)
    if ranges is None:
        converter = Converter(replace(table, cells=cells), options, schema.missing_codes)
        missing_codes = {*schema.missing_labels, *converter.marks_among_numbers(schema)}
        schema = schema.model_copy(
            update={"missing_labels": sorted(missing_codes - set(schema.labels_like_marks))}
        )
    else:
        converter = RowByRowConverter(replace(table, cells=cells), options, schema, ranges)
    typed = {name: converter.convert(name, schema) for name in needed}
    indicators = converter.indicators(needed, schema)
    return pd.DataFrame(typed | indicators, index=cells.index), converter.warnings
