"""The one way in for a table, whatever its format."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.archives import check_file, unpack
from etabli.data.tables.readers import records
from etabli.data.tables.readers.chunks import TAIL_LINES, read_chunks
from etabli.data.tables.readers.delimited import delimited_rows, is_wrapped, lines_of
from etabli.data.tables.readers.fields import split_lines
from etabli.data.tables.readers.formats import format_of
from etabli.data.tables.readers.grid import Grid, LateColumnError, find_table
from etabli.data.tables.readers.plain_rows import plain_cells
from etabli.data.tables.readers.table import Table, joined
from etabli.data.tables.readers.workbook import Sheet
from etabli.settings.sections import ReadOptions

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
JSON_START = re.compile(rf'(\s*{records.REMARK}[\r\n])*\s*(\[\s*)?\{{\s*"')
BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")


def read_table(path: Path, options: ReadOptions, names: Collection[str] = ()) -> Table:
    """Read a file. `names` are columns that it is expected to have, which settle doubts."""
    try:
        return joined(read_pieces(path, options, names))
    except LateColumnError:
        return _whole(path, options, names)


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
        raise EtabliError("the file has no rows.")
    yield first
    yield from pieces


def _whole(path: Path, options: ReadOptions, names: Collection[str]) -> Table:
    content = open_content(path, options, names)
    if isinstance(content, Table):
        return content
    if isinstance(content, str):
        rows, separator = delimited_rows(content, options.separator, names)
        table = find_table(rows, options, names)
        table.separator = separator
    else:
        table = find_table(content.rows, options, names)
        table.notes.insert(0, f"Read the sheet {content.title!r}.")
    return table


def _text_pieces(path: Path, options: ReadOptions, names: Collection[str]) -> Iterator[Table]:
    """Nothing, for a file that is short or that can only be read whole."""
    chunks = read_chunks(path, options.limits)
    head, is_last = next(chunks)
    if is_last or format_of(head) or b"\0" in head:  # archives and UTF-16 have such bytes
        return
    text = _decode(head, options.encoding)
    if JSON_START.match(text):
        if records.is_one_a_line(text):
            texts = (_decode(chunk, options.encoding) for chunk, _ in chunks)
            yield from records.json_pieces(itertools.chain([text], texts), options.limits)
        return
    if is_wrapped(lines := lines_of(text)):
        return
    grid, (rows, separator) = Grid(), delimited_rows(text, options.separator, names)
    first = grid.top(rows, options, names, is_all=False)
    first.separator = separator
    yield first

    start, count = len(lines), 1  # a chunk's last line end begins the next one's first line

    def earlier() -> Iterator[pd.DataFrame]:
        return (one.cells for one in itertools.islice(read_pieces(path, options, names), count))

    for chunk, is_last in chunks:
        lines = lines_of(_decode(chunk.rstrip(b"\r\n") if is_last else chunk, options.encoding))
        plain = lines[:-TAIL_LINES] if is_last else lines[:-1]  # totals and notes are at the foot
        if (cells := plain_cells(plain, start, separator, grid.width, grid.header)) is not None:
            yield replace(grid.table(cells, [], []), separator=separator)
            start, count, lines = start + len(plain), count + 1, lines[len(plain) :]
        if any(lines):
            rows = [(start + line - 1, row) for line, row in split_lines(lines, separator)]
            yield replace(grid.more(rows, earlier if is_last else None), separator=separator)
            count += 1
        start += len(lines) - 1


def open_content(path: Path, options: ReadOptions, names: Collection[str]) -> Table | Sheet | str:
    """As much structure as the format itself gives."""
    content = unpack(path, options.limits)
    if found := format_of(content):
        return found.read(content, options, names)
    text = _decode(content, options.encoding)
    return records.json_table(text, options.limits) if JSON_START.match(text) else text


def _decode(content: bytes, encoding: str | None) -> str:
    allowed = [encoding] if encoding else ENCODINGS
    match = charset_normalizer.from_bytes(content, cp_isolation=allowed, threshold=1.0).best()
    text = str(match).removeprefix("\ufeff")
    if match is None or len(BINARY.findall(text[:4000])) > len(text[:4000]) / 10:
        raise EtabliError(
            f"this is not text in {' or '.join(allowed)}, nor a workbook or a Parquet file. "
            "If it is text, name its encoding in data.encoding.",
            option="encoding",
        )
    return text
