"""A table that stays in Parquet files, and is read one column or one batch at a time.

A streamed study hands these to the same code that other studies hand DataFrames to. The functions
at the end of this module take either.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from etabli.core.errors import EtabliError
from etabli.core.files import write_atomically

AnyRows: TypeAlias = Any  # a DataFrame or a StoredTable

# A file with this metadata is never read whole. The value is the size of its samples.
STREAMED = b"etabli.sample_rows"
MOST_GROUP_ROWS, MOST_GROUP_CELLS = 50_000, 2_000_000
MOST_LABELS = 5_000


@dataclass(frozen=True)
class StoredFile:
    """One Parquet file, with its footer."""

    path: Path
    footer: Any

    @cached_property
    def schema(self) -> Any:
        """The file's Arrow schema."""
        return self.footer.schema.to_arrow_schema()

    @cached_property
    def line(self) -> str:
        """The name of the column that holds each row's line number."""
        return str(self.schema.pandas_metadata["index_columns"][0])

    @cached_property
    def names(self) -> list[str]:
        """The names of the other columns."""
        return [name for name in self.schema.names if name != self.line]

    def read(self, group: int, names: list[str]) -> Any:
        """Read these columns of one row group as an Arrow table."""
        if not self.path.is_file():
            raise EtabliError(
                f"there is no {self.path} on this computer. With data.streaming, every Dask worker "
                "needs the study's folder at the same path."
            )
        with pyarrow.parquet.ParquetFile(self.path, metadata=self.footer) as file:
            return file.read_row_group(group, names, use_threads=False)


@dataclass(frozen=True, eq=False)
class StoredTable:
    """Chosen rows and columns of Parquet files, with the part of a DataFrame's interface for that.

    `table[name]` reads one column, and `table.iloc[start:stop]` reads a batch. Any other selection
    reads nothing, and gives another StoredTable.
    """

    # The parts lie below each other. The files of one part lie side by side.
    parts: tuple[tuple[StoredFile, ...], ...]
    columns: list[str]
    positions: np.ndarray | None = None  # the chosen rows in rising order, or None for all
    added: dict[str, Any] = field(default_factory=dict)  # further columns, which are in memory
    has_lines: bool = True  # whether the index is the line numbers, which take memory

    @classmethod
    def open(cls, *paths: Path) -> Self:
        """Return the table of files that have the same rows, and different columns."""
        files = tuple(
            StoredFile(path.absolute(), pyarrow.parquet.read_metadata(path)) for path in paths
        )
        return cls((files,), [name for file in files for name in file.names])

    @property
    def sample_rows(self) -> int:
        """The number of rows that stand in for the table wherever a sample will do."""
        return int(self.parts[0][0].schema.metadata[STREAMED])

    @cached_property
    def _groups(self) -> list[tuple[tuple[StoredFile, ...], int]]:
        """The files and the number of each row group, from the top."""
        return [(part, n) for part in self.parts for n in range(part[0].footer.num_row_groups)]

    @cached_property
    def _starts(self) -> np.ndarray:
        """The position of each row group's first row, and then the number of all rows."""
        sizes = (part[0].footer.row_group(number).num_rows for part, number in self._groups)
        return np.cumsum([0, *sizes])

    def __len__(self) -> int:
        return int(self._starts[-1]) if self.positions is None else len(self.positions)

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __getitem__(self, key: str | list[str]) -> Any:
        if not isinstance(key, str):
            return self._with_columns(list(key))
        if key in self.added:
            return pd.Series(self.added[key], self.index, name=key, copy=False)
        values = self._read_whole_column(lambda part, number: _read_group(part, number, [key])[key])
        return pd.Series(values, self.index, name=key, copy=False)

    @cached_property
    def index(self) -> pd.Index:
        """Each row's line number, or its position if the table has no lines."""
        if not self.has_lines:
            return pd.RangeIndex(len(self))
        lines = self._read_whole_column(lambda part, n: part[0].read(n, [part[0].line]).column(0))
        return pd.Index(lines, copy=False)

    @property
    def iloc(self) -> "_ByPosition":
        """The selector of rows by position: with a slice, a mask, or positions in rising order."""
        return _ByPosition(self)

    def drop(self, columns: str | list[str], errors: str = "raise") -> Self:
        """Return the table without these columns. An absent column is never an error."""
        dropped = [columns] if isinstance(columns, str) else columns
        return self._with_columns([name for name in self.columns if name not in dropped])

    def _with_columns(self, names: list[str]) -> Self:
        """Return the table of these columns. It shares the index, if that has been read."""
        table = replace(self, columns=names)
        vars(table).update({key: vars(self)[key] for key in vars(self).keys() & {"index"}})
        return table

    def assign(self, **added: Any) -> Self:
        """Return the table with further columns, which are given as arrays."""
        columns = list(dict.fromkeys([*self.columns, *added]))
        return replace(self, columns=columns, added=self.added | added)

    def above(self, other: Self) -> Self:
        """Return the table of all this table's files, followed by those of `other`."""
        return type(self)(self.parts + other.parts, self.columns)

    def select(self, chosen: np.ndarray) -> Self:
        """Return the table of the rows at these rising positions."""
        positions = chosen if self.positions is None else self.positions[chosen]
        added = {name: values[chosen] for name, values in self.added.items()}
        return replace(self, positions=positions, added=added)

    def read(self, start: int = 0, stop: int | None = None) -> pd.DataFrame:
        """Read the rows from `start` up to `stop`."""
        start, stop, _ = slice(start, stop).indices(len(self))
        names, pieces = [name for name in self.columns if name not in self.added], []
        for group, rows in self._locate(start, stop):
            # Batches that follow each other mostly lie in one row group.
            if vars(self).get("_last", (None,))[0] != group:
                vars(self)["_last"] = group, _read_group(*self._groups[group], names, True)
            pieces.append(_take(vars(self)["_last"][1], rows))
        if not pieces:
            pieces = [_read_group(*self._groups[0], names, True)[:0]]
        table = pyarrow.concat_tables(pieces)
        frame = table.select(range(1, table.num_columns)).to_pandas(use_threads=False)
        frame.index = pd.Index(table.column(0).to_numpy())
        added = {name: self.added[name][start:stop] for name in self.columns if name in self.added}
        return (frame.assign(**added) if added else frame)[self.columns]

    def _locate(self, start: int, stop: int) -> Iterator[tuple[int, slice | np.ndarray]]:
        """Yield each row group that has rows from `start` to `stop`, with their places in it."""
        starts, positions = self._starts, self.positions
        bounds = starts if positions is None else np.searchsorted(positions, starts)
        bounds = bounds.clip(start, stop)
        for group in np.flatnonzero(np.diff(bounds) > 0).tolist():
            low, high, top = bounds[group], bounds[group + 1], starts[group]
            yield (
                group,
                (slice(low - top, high - top) if positions is None else positions[low:high] - top),
            )

    def _read_whole_column(self, read: Callable[[Any, int], Any]) -> Any:
        """Return the array of one column, which `read` gives for each row group."""
        pieces = (
            _take(read(*self._groups[group]), rows) for group, rows in self._locate(0, len(self))
        )
        nothing = read(*self._groups[0])[:0]
        if pyarrow.types.is_large_string(nothing.type):
            chunks = [chunk for piece in pieces for chunk in piece.chunks]
            return pd.array(pyarrow.chunked_array(chunks, nothing.type), "str")
        values, start = np.empty(len(self), nothing.to_numpy().dtype), 0
        for piece in pieces:
            values[start : start + len(piece)] = piece.to_numpy()
            start += len(piece)
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the paths and the selection, and nothing that has been read."""
        return type(self), (self.parts, self.columns, self.positions, self.added, self.has_lines)


@dataclass
class _ByPosition:
    """What `StoredTable.iloc` returns."""

    table: StoredTable

    def __getitem__(self, key: slice | np.ndarray) -> AnyRows:
        if isinstance(key, slice):
            return self.table.read(key.start or 0, key.stop)
        if key.dtype == bool:
            return self.table.select(np.flatnonzero(key))
        assert (key[1:] >= key[:-1]).all(), "a stored table is read from top to bottom"
        return self.table.select(key)


def _read_group(
    part: tuple[StoredFile, ...], number: int, names: list[str], with_lines: bool = False
) -> Any:
    """Read these columns of a row group from the files that have them, after any line numbers."""
    columns = {"": part[0].read(number, [part[0].line]).column(0)} if with_lines else {}
    for file in part:
        if wanted := [name for name in names if name in file.names]:
            table = file.read(number, wanted)
            columns |= {name: table[name] for name in wanted}
    return pyarrow.table({name: columns[name] for name in [""] * with_lines + names})


def _take(values: Any, rows: slice | np.ndarray) -> Any:
    """Return some rows of an Arrow table or column."""
    return values[rows] if isinstance(rows, slice) else values.take(rows)


def count_group_rows(sample_rows: int, columns: int) -> int:
    """Return how many rows of a table with this many columns are handled at once."""
    return max(min(MOST_GROUP_ROWS, MOST_GROUP_CELLS // max(columns, 1), sample_rows), 1)


@contextmanager
def write_in_pieces(
    path: Path, sample_rows: int, columns: int
) -> Iterator[Callable[[AnyRows], None]]:
    """Yield a function that appends a DataFrame or an Arrow table to a new file of stored rows.

    The file appears when the block succeeds. Its bytes do not depend on the sizes of the pieces.
    Files that are to lie side by side need the same number as `columns`.
    """
    size, writer, waiting = count_group_rows(sample_rows, columns), None, []

    def append(rows: AnyRows) -> None:
        """Add the rows, and write every row group that is complete."""
        nonlocal writer, waiting
        if isinstance(rows, pd.DataFrame):
            rows = pyarrow.Table.from_pandas(rows, preserve_index=True, nthreads=1)
        if writer is None:
            schema = rows.schema.with_metadata(rows.schema.metadata | {STREAMED: str(sample_rows)})
            texts = [one.name for one in schema if pyarrow.types.is_large_string(one.type)]
            writer = pyarrow.parquet.ParquetWriter(scratch, schema, use_dictionary=texts)
            stack.enter_context(writer)
        waiting.append(rows.cast(writer.schema))
        while sum(map(len, waiting)) >= size:
            rows = pyarrow.concat_tables(waiting)
            writer.write_table(rows[:size].combine_chunks())
            waiting = [rows[size:]]

    with write_atomically(path) as scratch, ExitStack() as stack:
        yield append
        if writer and sum(map(len, waiting)):
            writer.write_table(pyarrow.concat_tables(waiting).combine_chunks())


def open_rows(*paths: Path) -> AnyRows:
    """Return every row of files that lie side by side: on disk if they are streamed, else read."""
    if STREAMED in (pyarrow.parquet.read_schema(paths[0]).metadata or {}):
        return StoredTable.open(*paths)
    frames = list(map(pd.read_parquet, paths))
    return frames[0] if len(frames) == 1 else pd.concat(frames, axis=1)


def without_lines(rows: AnyRows) -> AnyRows:
    """Return stored rows whose columns are read without line numbers, or a DataFrame as it is."""
    return replace(rows, has_lines=False) if isinstance(rows, StoredTable) else rows


def in_memory(rows: AnyRows) -> pd.DataFrame:
    """Return the rows as a DataFrame. Use it only on few rows, or on few columns."""
    if not isinstance(rows, StoredTable):
        return rows
    return pd.DataFrame({name: rows[name].array for name in rows}, rows.index, copy=False)


def iterate_batches(rows: AnyRows) -> Iterator[pd.DataFrame]:
    """Yield the rows as DataFrames of bounded size. A DataFrame is its own only batch."""
    if not isinstance(rows, StoredTable):
        yield rows
        return
    size = count_group_rows(rows.sample_rows, len(rows.columns))
    yield from (rows.read(start, start + size) for start in range(0, max(len(rows), 1), size))


def map_batches(function: Callable[[pd.DataFrame], np.ndarray], rows: AnyRows) -> np.ndarray:
    """Return the array of a value that `function` computes for each row by itself."""
    return np.concatenate(list(map(function, iterate_batches(rows))))


def choose_sample(rows: AnyRows, size: int | None = None) -> np.ndarray | slice:
    """Return the positions of a seeded sample of stored rows, or of all rows of a DataFrame.

    They depend only on the number of rows, so files that lie side by side get the same sample.
    """
    if not isinstance(rows, StoredTable):
        return slice(None)
    size = min(size or rows.sample_rows, len(rows))
    return np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))


def read_sample(rows: AnyRows) -> pd.DataFrame:
    """Return a seeded sample of stored rows, or a DataFrame as it is."""
    return rows.iloc[choose_sample(rows)].read() if isinstance(rows, StoredTable) else rows


def read_varied_sample(rows: AnyRows) -> pd.DataFrame:
    """Return `read_sample`, and a row for each category or missing value that it would lack.

    A column with very many different texts adds no rows.
    """
    sample = read_sample(rows)
    if len(sample) == len(rows):
        return sample
    texts = (name for name, column in sample.items() if column.dtype == "str")
    seen = {name: set(sample[name].dropna().unique()) for name in texts}
    complete, parts = set(sample.columns[sample.notna().all()]), [sample]
    for batch in iterate_batches(rows):
        is_new = np.zeros(len(batch), bool)
        for name in [name for name in complete if batch[name].isna().any()]:
            is_new[batch[name].isna().to_numpy().argmax()] = True
            complete.remove(name)
        for name, labels in seen.items():
            if len(labels) < MOST_LABELS and (new := set(batch[name].dropna().unique()) - labels):
                is_new |= (batch[name].isin(new) & ~batch[name].duplicated()).to_numpy()
                labels |= new
        parts += [batch[is_new]] if is_new.any() else []
    return pd.concat(parts)
