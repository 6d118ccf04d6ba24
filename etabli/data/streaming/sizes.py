"""Estimates of a table's size from the start of its files, and of whether it fits in memory."""

import io
import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pyarrow.parquet

from etabli.core.errors import EtabliError
from etabli.core.phrases import format_bytes
from etabli.data.archives import DAMAGED, STREAMS

HEAD_BYTES, PARQUET = 2_000_000, b"PAR1"
LARGE_CELLS = 50_000_000  # `etabli init` streams a table from this size on, on any machine
# A study in memory takes at least this much. docs/benchmarks.md has the measurements.
BYTES_AT_LEAST, BYTES_OF_A_CELL = 600e6, 45
TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson"}


class Size(NamedTuple):
    """The approximate size of a table."""

    rows: int = 0
    cells: int = 0

    @property
    def memory(self) -> float:
        """The bytes that a study of the table takes if it is not streamed."""
        return BYTES_AT_LEAST + BYTES_OF_A_CELL * self.cells


def list_table_files(paths: Iterable[Path]) -> list[Path]:
    """List the files, and the files in any folders, without markers such as Spark's _SUCCESS."""
    return [
        file
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file == path
        or (file.is_file() and not any(p[0] in "._~" for p in file.relative_to(path).parts))
    ]


def estimate_size(paths: Iterable[Path]) -> Size:
    """Estimate the total size of text and Parquet tables. Other files and folders count as none."""
    sizes = [Size()]
    for path in paths:
        files = list_table_files([path])
        if not path.is_dir() or all(TABLE_SUFFIXES & set(file.suffixes) for file in files):
            with suppress(*DAMAGED, pyarrow.ArrowException):  # the reader reports these properly
                sizes += map(_estimate_file_size, files)
    return Size(*map(sum, zip(*sizes, strict=True)))


def _estimate_file_size(path: Path) -> Size:
    """Estimate one file's size from its Parquet footer, or from its first lines."""
    with ExitStack() as stack:
        file = stream = stack.enter_context(path.open("rb"))
        if file.peek(4).startswith(PARQUET):
            footer = pyarrow.parquet.read_metadata(path)
            return Size(footer.num_rows, footer.num_rows * footer.num_columns)
        for signature, opener in STREAMS.items():
            if re.match(signature, stream.peek(16)):
                stream = io.BufferedReader(stack.enter_context(opener(file)))
        head = stream.read(HEAD_BYTES)
        factor = path.stat().st_size / max(file.tell(), 1)
    if b"\0" in head:  # an archive or a workbook, whose bytes say nothing about its cells
        return Size()
    lines, separators = head.count(b"\n"), max(map(head.count, (b",", b";", b"\t", b"|")))
    return Size(round(lines * factor), round((lines + separators) * factor))


def find_memory_limit() -> int:
    """Return this machine's memory in bytes, or the limit of its container if that is lower."""
    limits, root = [psutil.virtual_memory().total], Path("/sys/fs/cgroup")
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
            for folder in (Path(group), *Path(group).parents) if name else ():
                with suppress(OSError, ValueError):  # with no limit, the file says "max"
                    file = root / controller / folder.relative_to("/") / str(name)
                    limits.append(int(file.read_text()))
    return min(limits)


def needs_streaming(size: Size) -> bool:
    """Return whether `etabli init` should write data.streaming for a table of this size.

    With five folds and more models, each cell can take twice the least memory.
    """
    return size.cells >= LARGE_CELLS or 2 * size.memory > find_memory_limit() + BYTES_AT_LEAST


def require_fit_in_memory(size: Size) -> None:
    """Refuse a table that would need more memory than there is, before any of it is read."""
    if size.memory > (limit := find_memory_limit()) and size.memory > 2 * BYTES_AT_LEAST:
        raise EtabliError(
            f"a table of about {size.rows:,} rows needs at least {format_bytes(size.memory)} of "
            f"memory, and there are {format_bytes(limit)}. Set data.streaming: true, which "
            "learns from every row without holding them all."
        )
