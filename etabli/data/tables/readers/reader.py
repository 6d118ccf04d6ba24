"""The entry point for reading a table from a file of any format."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from etabli.core.errors import NoRowsError
from etabli.data.archives import check_file, unpack
from etabli.data.tables.readers import json_records
from etabli.data.tables.readers.chunks import TAIL_LINES, read_chunks
from etabli.data.tables.readers.decoding import decode
from etabli.data.tables.readers.delimited import is_wrapped, split_delimited_text, split_into_lines
from etabli.data.tables.readers.fields import split_lines
from etabli.data.tables.readers.formats import detect_table_format
from etabli.data.tables.readers.grid import Grid, LateColumnError, find_table
from etabli.data.tables.readers.plain_rows import parse_plain_rows
from etabli.data.tables.readers.table import Table, concat_tables
from etabli.data.tables.readers.workbook import Sheet
from etabli.settings.sections import FIXED_WIDTH, ReadOptions

JSON_START = re.compile(rf'(\s*{json_records.REMARK}[\r\n])*\s*(\[\s*)?\{{\s*"')


def read_table(path: Path, options: ReadOptions, names: Collection[str] = ()) -> Table:
    """Read a whole file as one table.

    `names` are the columns that the file is expected to have. They help to find its separator, its
    header and its sheet.
    """
    try:
        return concat_tables(read_pieces(path, options, names))
    except LateColumnError:
        return replace(_read_whole_file(path, options, names), folder=path.parent)


def read_pieces(
    path: Path, options: ReadOptions, names: Collection[str] = (), is_streamed: bool = False
) -> Iterator[Table]:
    """Yield a file's table in pieces of bounded size, or as one piece if it cannot be streamed.

    Each note is given only with the first piece that has it. Raises NoRowsError if there are no
    rows. With `is_streamed`, the usual limits on size hold only for a file that is read whole.
    """
    usual = options
    if is_streamed:
        options = options.model_copy(update={"limits": options.limits.for_streaming()})
    check_file(path, options.limits)
    with path.open("rb") as file:
        start = file.read(200)
    if (file_format := detect_table_format(start)) and file_format.stream:
        pieces = file_format.stream(path, options.limits)
    else:
        pieces = _read_text_pieces(path, options, names)
    if (first := next(pieces, None) or _read_whole_file(path, usual, names)).cells.empty:
        raise NoRowsError("the file has no rows.")
    yield replace(first, folder=path.parent)
    seen_notes = set(first.notes)
    for piece in pieces:
        piece.notes = [note for note in piece.notes if note not in seen_notes]
        seen_notes.update(piece.notes)
        yield replace(piece, folder=path.parent)


def _read_whole_file(path: Path, options: ReadOptions, names: Collection[str]) -> Table:
    """Read the whole file into memory, and return its table."""
    content, notes = open_content(path, options, names)
    if isinstance(content, Table):
        table = content
    elif isinstance(content, str):
        rows, separator = split_delimited_text(content, options.separator, names)
        table = replace(find_table(rows, options, names), separator=separator)
    else:
        table, notes = find_table(content.rows, options, names), content.notes
    return _prepend_notes(table, notes)


def _prepend_notes(table: Table, notes: list[str]) -> Table:
    """Return a copy of the table with `notes` in front of its own notes."""
    return replace(table, notes=[*notes, *table.notes])


def _read_text_pieces(path: Path, options: ReadOptions, names: Collection[str]) -> Iterator[Table]:
    """Yield a long delimited or JSON Lines file in pieces.

    Yields nothing for a file that is short or that can only be read whole.
    """
    chunks = read_chunks(path, options.limits)
    head, is_last = next(chunks)
    if (
        is_last or detect_table_format(head) or b"\0" in head
    ):  # Archives and UTF-16 have zero bytes.
        return
    text, notes = decode(head, options.encoding)
    if JSON_START.match(text):
        if json_records.is_json_lines(text):
            rest = (decode(chunk, options.encoding) for chunk, _ in chunks)
            texts = itertools.chain([(text, notes)], rest)
            yield from json_records.read_json_pieces(texts, options.limits)
        return
    grid, (rows, separator) = Grid(), split_delimited_text(text, options.separator, names)
    if is_wrapped(lines := split_into_lines(text)) or separator == FIXED_WIDTH:
        return
    yield _prepend_notes(
        replace(grid.top(rows, options, names, is_all=False), separator=separator), notes
    )

    # A chunk ends in a line break, so its last, empty line is the first line of the next chunk.
    start, piece_count = len(lines), 1

    def earlier() -> Iterator[pd.DataFrame]:
        """Read the file again, and return the cells of the pieces yielded so far."""
        return (
            earlier_piece.cells
            for earlier_piece in itertools.islice(read_pieces(path, options, names), piece_count)
        )

    for chunk, is_last in chunks:
        text, notes = decode(chunk.rstrip(b"\r\n") if is_last else chunk, options.encoding)
        lines = split_into_lines(text)
        # The last lines of the file go to the careful parser, since they may be totals or notes.
        plain_lines = lines[:-TAIL_LINES] if is_last else lines[:-1]
        if (
            cells := parse_plain_rows(plain_lines, start, separator, grid.width, grid.header)
        ) is not None:
            yield replace(grid.table(cells, notes, []), separator=separator)
            start, piece_count, lines = (
                start + len(plain_lines),
                piece_count + 1,
                lines[len(plain_lines) :],
            )
        if any(lines):
            rows = [(start + line - 1, row) for line, row in split_lines(lines, separator)]
            piece = grid.more(rows, earlier if is_last else None)
            yield _prepend_notes(replace(piece, separator=separator), notes)
            piece_count += 1
        start += len(lines) - 1


def open_content(
    path: Path, options: ReadOptions, names: Collection[str]
) -> tuple[Table | Sheet | str, list[str]]:
    """Return a file's content, and any note on its encoding.

    The content is a Table if the format names its columns, a Sheet for a workbook, and otherwise
    the decoded text.
    """
    content = unpack(path, options.limits)
    if file_format := detect_table_format(content):
        return file_format.read(content, options, names), []
    text, notes = decode(content, options.encoding)
    return json_records.read_json_table(text, options.limits) if JSON_START.match(
        text
    ) else text, notes
