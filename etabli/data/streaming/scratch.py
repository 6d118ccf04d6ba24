"""Temporary storage for rows that do not fit in memory."""

import pickle
import shutil
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Generic, TypeVar

import pyarrow

from etabli.core import layout
from etabli.core.custom_code import active_study
from etabli.data.tables.sql.session import session

Piece = TypeVar("Piece")

SORTING_MB, SORTED_ROWS = 350, 20_000


def _make_folder() -> Path:
    """Create a temporary folder: in the study if there is one, since /tmp is often in memory."""
    parent = active_study() / layout.SCRATCH
    return Path(mkdtemp(prefix=layout.SPILL_PREFIX, dir=parent if parent.is_dir() else None))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder, and delete it after the block."""
    folder = _make_folder()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class Spool(Generic[Piece]):
    """Pieces that are computed once, kept on disk, and can be read any number of times."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.file, self.count = _make_folder() / "pieces", 0
        weakref.finalize(self, shutil.rmtree, self.file.parent, ignore_errors=True)
        with pyarrow.output_stream(self.file, "lz4") as stream:
            for piece in pieces:
                stream.write(pickle.dumps(piece))
                self.count += 1

    def __iter__(self) -> Iterator[Piece]:
        with pyarrow.input_stream(self.file, "lz4") as stream:
            yield from (pickle.load(stream) for _ in range(self.count))


def sort_on_disk(tables: Iterable[Any], by: list[int]) -> Iterator[Any]:
    """Sort the rows of Arrow tables by the columns at these positions, and yield them in pieces."""
    first = next(pieces := iter(tables))
    # SQL can't tell apart names that differ only in letter case.
    names = [f"c{number}" for number in range(first.num_columns)]
    batches = (
        batch
        for table in chain([first], pieces)
        for batch in table.rename_columns(names).to_batches()
    )
    reader = pyarrow.RecordBatchReader.from_batches(first.rename_columns(names).schema, batches)
    with scratch_folder() as folder, session(folder=folder, megabytes=SORTING_MB) as database:
        result = database.from_arrow(reader).order(", ".join(names[number] for number in by))
        for batch in result.to_arrow_reader(SORTED_ROWS):
            yield pyarrow.table(batch).rename_columns(first.column_names).cast(first.schema)
