"""The encoded rows of a streamed table, which an estimator reads one block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core.terminal import progress
from etabli.data.stored_table import StoredTable, count_group_rows

MOST_HEAD_CELLS = 10_000_000


@dataclass(eq=False)
class DiskMatrix:
    """A dense matrix that is never in memory as a whole. Its rows are in shuffled order."""

    rows: StoredTable
    encode: Callable[[pd.DataFrame], np.ndarray]
    width: int

    def __post_init__(self) -> None:
        self.shape = len(self.rows), self.width
        self.block_rows = count_group_rows(self.rows.sample_rows, self.width)
        self._blocks: dict[int, np.ndarray] = {}
        self._pinned: tuple[np.ndarray, Any] = np.arange(0), None

    def __len__(self) -> int:
        return self.shape[0]

    @cached_property
    def head(self) -> np.ndarray:
        """The first rows, which are a random sample."""
        return self[: min(self.rows.sample_rows, max(MOST_HEAD_CELLS // self.width, 1))]

    @property
    def dtype(self) -> Any:
        """The type of the numbers."""
        return self[:1].dtype

    def select(self, positions: np.ndarray) -> Self:
        """Return the matrix of the rows at these rising positions. Nothing is read."""
        return replace(self, rows=self.rows.iloc[positions])

    def pin(self, positions: np.ndarray) -> None:
        """Hold the rows at these rising positions in memory, since they are asked for often."""
        if len(positions):
            self._pinned = positions, self.select(positions)[:]

    def iterate_blocks(self, what: str) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield the position and the rows of each block, and show the progress."""
        starts = range(0, len(self), self.block_rows)
        for start in progress(starts, len(starts), what):
            yield (place := slice(start, start + self.block_rows)), self[place]

    def __getitem__(self, key: int | slice | np.ndarray) -> np.ndarray:
        """Return some rows. Single ones are quick only if they lie in the blocks last read."""
        if isinstance(key, slice):
            return self.encode(self.rows.iloc[key])
        if not isinstance(key, np.ndarray):
            return np.asarray(self._read_block(key // self.block_rows)[key % self.block_rows])
        pinned, matrix = self._pinned
        places = np.searchsorted(pinned, key).clip(max=len(pinned) - 1)
        if len(pinned) and (pinned[places] == key).all():
            return np.asarray(matrix[places])
        numbers, places = np.divmod(key, self.block_rows)
        parts = {n: self._read_block(n)[places[numbers == n]] for n in pd.unique(numbers).tolist()}
        rows = np.empty((len(key), self.width), next(iter(parts.values())).dtype)
        for number, part in parts.items():
            rows[numbers == number] = part
        return rows

    def _read_block(self, number: int) -> np.ndarray:
        """Return one block, and keep it until another is read."""
        if number not in self._blocks:
            start = number * self.block_rows
            self._blocks = {number: self[start : start + self.block_rows]}
        return self._blocks[number]
