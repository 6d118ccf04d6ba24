"""The first pass over a table: it counts the rows, and keeps a sample to infer the types from."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.fingerprints import stat_files
from etabli.core.terminal import progress_by_share
from etabli.data.schema import find_column
from etabli.data.streaming.sizes import estimate_size
from etabli.data.tables.readers.reader import read_pieces
from etabli.data.tables.readers.table import Table, concat_tables
from etabli.settings.sections import Data, ReadOptions

KEPT = -1.0  # a key below every random one, for a row that must be in the sample
MOST_TARGET_VALUES, FEWEST_ROWS, MOST_CELLS = 2_000, 200, 10_000_000


@dataclass
class Sampled:
    """A table that can be read in pieces, with its number of rows and a sample of them."""

    pieces: Callable[[], Iterable[Table]]
    sample: Table
    rows: int

    def copy_sample(self) -> Table:
        """Return a copy of the sample, which the caller may modify."""
        return replace(self.sample, cells=self.sample.cells.copy(), notes=[*self.sample.notes])

    def read(self, what: str) -> Iterator[Table]:
        """Yield the pieces, and show the progress."""
        return progress_by_share(self.pieces(), lambda piece: len(piece.cells) / self.rows, what)


def draw_sample(
    pieces: Callable[[], Iterable[Table]], size: int, targets: Collection[str], expected_rows: int
) -> Sampled:
    """Read every piece, and keep about `size` random rows.

    The sample also has the first and the last row, and a row of every class of the targets.
    """
    rng, rows, threshold = np.random.default_rng(0), 0, 1.0
    kept, keys, seen = list[Table](), np.empty(0), dict[str, pd.Index]()
    for piece in progress_by_share(
        pieces(), lambda piece: len(piece.cells) / max(expected_rows, 1), "Sampling"
    ):
        drawn = rng.random(len(piece.cells))
        drawn[: not rows] = KEPT
        for name in filter(None, (find_column(name, list(piece.cells)) for name in targets)):
            drawn[_find_new_classes(piece.cells[name], seen)] = KEPT
        if len(drawn):
            last = piece.take(np.array([len(drawn) - 1]))
        rows += len(drawn)
        size = min(size, max(MOST_CELLS // piece.cells.shape[1], FEWEST_ROWS))
        kept.append(piece.take(chosen := np.flatnonzero(drawn < threshold)))
        keys = np.append(keys, drawn[chosen])
        if len(keys) > 2 * size:
            threshold = _find_threshold(keys, size)
            kept = [concat_tables(kept).take(np.flatnonzero(keys < threshold))]
            keys = keys[keys < threshold]
    sample = concat_tables(kept).take(np.flatnonzero(keys < _find_threshold(keys, size)))
    if sample.cells.index[-1] != last.cells.index[0]:
        sample = concat_tables([sample, replace(last, notes=[], blank_lines=[])])
    return Sampled(pieces, sample, rows)


def _find_threshold(keys: np.ndarray, size: int) -> float:
    """Return the key below which there are `size` keys, or all that must be kept."""
    return max(float(np.partition(keys, size)[size]), 0.0) if len(keys) > size else 1.0


def _find_new_classes(cells: pd.Series, seen: dict[str, pd.Index]) -> np.ndarray:
    """Return the first position of each value that is not in `seen`, and add those values to it.

    A column that turns out to have very many values holds quantities, and gives no more positions.
    """
    known = seen.setdefault(str(cells.name), pd.Index([]))
    if len(known) > MOST_TARGET_VALUES:
        return np.arange(0)
    new = np.flatnonzero(~cells.duplicated() & ~cells.isin(known))
    seen[str(cells.name)] = known = pd.Index([*known, *cells.iloc[new]])
    return new if len(known) <= MOST_TARGET_VALUES else new[:0]


def sample_file(path: Path, data: Data, names: Collection[str] = (), files: int = 1) -> Sampled:
    """Sample one of this many files. `names` are the columns that it is expected to have."""
    options = ReadOptions.model_validate(data.model_dump(include=set(ReadOptions.model_fields)))
    size = max(data.limits.sample_rows // files, min(FEWEST_ROWS, data.limits.sample_rows))
    version = tuple(stat_files(path).values())
    return _sample_file(path.absolute(), options, tuple(names), size, tuple(data.targets), version)


@lru_cache(maxsize=4_096)  # `etabli init` reads the data again for each setting that it writes
def _sample_file(
    path: Path,
    options: ReadOptions,
    names: tuple[str, ...],
    size: int,
    targets: tuple[str, ...],
    version: object,
) -> Sampled:
    """Sample a file. `version` only keeps a changed file from being taken from the cache."""
    pieces = partial(_read_with_partitions, path, options, names)
    return draw_sample(pieces, size, targets, estimate_size([path]).rows)


def _read_with_partitions(
    path: Path, options: ReadOptions, names: Collection[str]
) -> Iterator[Table]:
    """Yield a file's pieces, with a column for each folder around it that is named like year=2024.

    Spark, DuckDB and Arrow write a partitioned table in such folders.
    """
    from urllib.parse import unquote

    partitions: dict[str, str] = {}
    for folder in path.parents:
        name, is_partition, value = map(unquote, folder.name.partition("="))
        if not is_partition:
            break
        partitions[name] = "" if value == "__HIVE_DEFAULT_PARTITION__" else value
    for piece in read_pieces(path, options, names, is_streamed=True):
        added = {name: value for name, value in partitions.items() if name not in piece.cells}
        yield replace(piece, cells=piece.cells.assign(**added)) if added else piece
