"""Reading of a large file in chunks, so that memory use does not grow with its size."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from etabli.data.archives import (
    STREAMS,
    check_decompressed,
    check_file,
    explain_archive_errors,
)
from etabli.data.tables.readers.row_shapes import COMMENT
from etabli.settings.sections import Limits

HEAD_LINES = 1_200  # more lines than the detection of titles and headers looks at
HEAD_BYTES, CHUNK_BYTES = 100_000, 4_000_000
TAIL_LINES = 100  # more lines than the detection of footers looks at
MOST_LINES_IN_A_CELL = 2_000
MOST_COMMENT_LINES = 100_000
OPENS = re.compile(rb'(?:^|[^\w".!?)\x80-\xff])"(?:[^"]|"")*+$')  # a line that ends inside a cell


def read_chunks(path: Path, limits: Limits) -> Iterator[tuple[bytes, bool]]:
    """Yield decompressed chunks of whole lines, each with whether it is the last.

    The first chunk is short.
    """
    check_file(path, limits)
    with ExitStack() as stack, explain_archive_errors():
        stream = stack.enter_context(path.open("rb"))
        for signature, opener in STREAMS.items():
            if re.match(signature, stream.peek(16)):
                stream = io.BufferedReader(stack.enter_context(opener(stream)))
        # A line is cut at the size limit, so that an endless line is refused and not read forever.
        lines = iter(lambda: stream.readline(int(limits.decompressed_mb * 1e6) + 1), b"")
        comments = _read_leading_comments(lines)
        chunk, size = b"".join([*comments, *itertools.islice(lines, HEAD_LINES)]), 0
        wanted_bytes = HEAD_BYTES
        while True:
            chunk += stream.read(max(wanted_bytes - len(chunk), 0))
            chunk += b"" if chunk.endswith(b"\n") else next(lines, b"")
            ahead = _read_until_quotes_close(chunk, lines)
            chunk += ahead.pop(0)
            following = b"".join([*ahead, *itertools.islice(lines, TAIL_LINES)])
            is_last = not stream.peek(1)
            check_decompressed((size := size + len(chunk)) + len(following), limits)
            yield chunk + following if is_last else chunk, is_last
            if is_last:
                return
            chunk, wanted_bytes = following, CHUNK_BYTES


def _read_leading_comments(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the leading comment lines, and the line after them.

    They are read separately so that they do not count towards HEAD_LINES.
    """
    for line in itertools.islice(lines, MOST_COMMENT_LINES):
        yield line
        if line.strip() and not line[:8].decode("ascii", "ignore").startswith(COMMENT):
            return


def _read_until_quotes_close(chunk: bytes, lines: Iterator[bytes]) -> list[bytes]:
    """Read on until a quoted cell that is open at the end of the chunk closes.

    The first item returned is to be appended to the chunk. If the quote never closes, it was a
    stray one: the first item is then empty, and the others are the lines that were read.
    """
    last = reversed(chunk.rsplit(b"\n", MOST_LINES_IN_A_CELL)[-MOST_LINES_IN_A_CELL:])
    # Only the last unbalanced line is judged: one stray quote would spoil a count of all quotes.
    is_open = next((bool(OPENS.search(line)) for line in last if line.count(b'"') % 2), False)
    more: list[bytes] = []
    while is_open and len(more) < MOST_LINES_IN_A_CELL and (line := next(lines, b"")):
        is_open = bool(OPENS.search(line)) if line.count(b'"') % 2 else is_open
        more.append(line)
    return [b"", *more] if is_open else [b"".join(more)]
