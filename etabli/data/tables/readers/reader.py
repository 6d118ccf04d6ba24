"""The one way in for a table, whatever its format."""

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
from etabli.data.tables.readers.delimited import delimited_rows, is_wrapped, lines_of
from etabli.data.tables.readers.fields import split_lines
from etabli.data.tables.readers.formats import format_of
from etabli.data.tables.readers.grid import Grid, LateColumnError, find_table
from etabli.data.tables.readers.plain_rows import plain_cells
from etabli.data.tables.readers.table import Table, joined
from etabli.data.tables.readers.workbook import Sheet
from etabli.settings.sections import FIXED_WIDTH, ReadOptions

JSON_START = re.compile(rf'(\s*{json_records.REMARK}[\r\n])*\s*(\[\s*)?\{{\s*"')


def read_table(path: Path, options: ReadOptions, names: Collection[str] = ()) -> Table:
    """Read a file. `names` are columns that it is expected to have, which settle doubts."""
    try:
        return joined(read_pieces(path, options, names))
    except LateColumnError:
        return replace(_whole(path, options, names), folder=path.parent)


def read_pieces(path: Path, options: ReadOptions, names: Collection[str] = ()) -> Iterator[Table]:
    """The same table, a bounded piece at a time where the format allows it."""
    check_file(path, options.limits)
    with path.open("rb") as file:
        start = file.read(200)
    if (found := format_of(start)) and found.stream:
        pieces = found.stream(path, options.limits)
    else:
        pieces = _text_pieces(path, options, names)
    if (first := next(pieces, None) or _whole(path, options, names)).cells.empty:
        raise NoRowsError("the file has no rows.")
    yield replace(first, folder=path.parent)
    told = set(first.notes)
    for piece in pieces:
        piece.notes = [note for note in piece.notes if note not in told]
        told.update(piece.notes)
        yield replace(piece, folder=path.parent)


def _whole(path: Path, options: ReadOptions, names: Collection[str]) -> Table:
    content, notes = open_content(path, options, names)
    if isinstance(content, Table):
        table = content
    elif isinstance(content, str):
        rows, separator = delimited_rows(content, options.separator, names)
        table = replace(find_table(rows, options, names), separator=separator)
    else:
        table, notes = find_table(content.rows, options, names), content.notes
    return _noted(table, notes)


def _noted(table: Table, notes: list[str]) -> Table:
    return replace(table, notes=[*notes, *table.notes])


def _text_pieces(path: Path, options: ReadOptions, names: Collection[str]) -> Iterator[Table]:
    """Nothing, for a file that is short or that can only be read whole."""
    chunks = read_chunks(path, options.limits)
    head, is_last = next(chunks)
    if is_last or format_of(head) or b"\0" in head:  # archives and UTF-16 have such bytes
        return
    text, notes = decode(head, options.encoding)
    if JSON_START.match(text):
        if json_records.is_one_a_line(text):
            rest = (decode(chunk, options.encoding) for chunk, _ in chunks)
            texts = itertools.chain([(text, notes)], rest)
            yield from json_records.json_pieces(texts, options.limits)
        return
    grid, (rows, separator) = Grid(), delimited_rows(text, options.separator, names)
    if is_wrapped(lines := lines_of(text)) or separator == FIXED_WIDTH:
        return
    yield _noted(replace(grid.top(rows, options, names, is_all=False), separator=separator), notes)

    start, count = len(lines), 1  # a chunk's last line end begins the next one's first line

    def earlier() -> Iterator[pd.DataFrame]:
        return (one.cells for one in itertools.islice(read_pieces(path, options, names), count))

    for chunk, is_last in chunks:
        text, notes = decode(chunk.rstrip(b"\r\n") if is_last else chunk, options.encoding)
        lines = lines_of(text)
        plain = lines[:-TAIL_LINES] if is_last else lines[:-1]  # totals and notes are at the foot
        if (cells := plain_cells(plain, start, separator, grid.width, grid.header)) is not None:
            yield replace(grid.table(cells, notes, []), separator=separator)
            start, count, lines = start + len(plain), count + 1, lines[len(plain) :]
        if any(lines):
            rows = [(start + line - 1, row) for line, row in split_lines(lines, separator)]
            piece = grid.more(rows, earlier if is_last else None)
            yield _noted(replace(piece, separator=separator), notes)
            count += 1
        start += len(lines) - 1


def open_content(
    path: Path, options: ReadOptions, names: Collection[str]
) -> tuple[Table | Sheet | str, list[str]]:
    """As much structure as the format itself gives, and any note on the encoding."""
    content = unpack(path, options.limits)
    if found := format_of(content):
        return found.read(content, options, names), []
    text, notes = decode(content, options.encoding)
    return json_records.json_table(text, options.limits) if JSON_START.match(text) else text, notes
