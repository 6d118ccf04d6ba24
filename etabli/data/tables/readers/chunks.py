"""A large file a block at a time, so that its size does not decide the memory that is needed."""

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
    damage_explained,
)
from etabli.settings.sections import Limits

HEAD_LINES = 1_200  # more than any rule about the top of a table looks at
HEAD_BYTES, BLOCK_BYTES = 100_000, 4_000_000
TAIL_LINES = 100  # likewise, about its foot
MOST_LINES_IN_A_CELL = 2_000


def read_blocks(path: Path, limits: Limits) -> Iterator[tuple[bytes, bool]]:
    """Whole lines, decompressed, and whether they are the last. The first block is short."""
    check_file(path, limits)
    with ExitStack() as stack, damage_explained():
        stream = stack.enter_context(path.open("rb"))
        for signature, opener in STREAMS.items():
            if re.match(signature, stream.peek(16)):
                stream = io.BufferedReader(stack.enter_context(opener(stream)))
        # A line is cut where it grows past any row, so that an endless one meets the limit.
        lines = iter(lambda: stream.readline(int(limits.decompressed_mb * 1e6) + 1), b"")
        block, size = b"".join(itertools.islice(lines, HEAD_LINES)), 0
        wanted = HEAD_BYTES
        while True:
            block += stream.read(max(wanted - len(block), 0))
            block += b"" if block.endswith(b"\n") else next(lines, b"")
            ahead = _until_quotes_close(block, lines)
            block += ahead.pop(0)
            following = b"".join([*ahead, *itertools.islice(lines, TAIL_LINES)])
            is_last = not stream.peek(1)
            check_decompressed((size := size + len(block)) + len(following), limits)
            yield block + following * is_last, is_last
            if is_last:
                return
            block, wanted = following, BLOCK_BYTES


def _until_quotes_close(block: bytes, lines: Iterator[bytes]) -> list[bytes]:
    """The lines that end a quoted cell; or nothing, and then those read in vain for a stray one."""
    quotes = block.count(b'"')
    more: list[bytes] = []
    while quotes % 2 and len(more) < MOST_LINES_IN_A_CELL and (line := next(lines, b"")):
        quotes += line.count(b'"')
        more.append(line)
    return [b"", *more] if quotes % 2 else [b"".join(more)]
