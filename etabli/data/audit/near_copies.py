"""Detection of near-duplicates: small sets of rows far closer to each other than to the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.audit import probe
from etabli.data.audit.train_test import hash_row_values
from etabli.data.partition import find_linked_groups, sample_indices
from etabli.settings.sections import ColumnType

MOST_ASKED, MOST_SEARCHED, MOST_CELLS = 1_000, 100_000, 20_000_000
MOST_COPIES = 20  # The most near-duplicates that one row can have.
APART = 2.0  # The next row must be this many times farther away than the last near-duplicate.
LEAST_SHARE = 0.1  # If a smaller share of rows has a near-duplicate, scores hardly change.
BEYOND_CHANCE = 2  # So many times more rows must have one than in a shuffled table.


@dataclass
class NearCopies:
    """The groups of near-duplicate rows, and the rows that were examined."""

    groups: np.ndarray  # Each row's group, which it shares with its near-duplicates.
    searched: np.ndarray  # The positions of the sampled rows and of their near-duplicates.


def find_near_duplicates(rows: pd.DataFrame, types: dict[str, ColumnType]) -> NearCopies:
    """Group a sample of the rows with their near-duplicates, found by nearest neighbours.

    If few rows have one, if chance explains them, or if there are too few rows to tell, every row
    is a group of its own.
    """
    no_copies = NearCopies(np.arange(len(rows)), np.arange(0))
    distinct = np.unique(hash_row_values(rows[list(types)]), return_index=True)[1]
    most = min(MOST_SEARCHED, MOST_CELLS // (10 * len(types)))
    pool = np.sort(distinct)[sample_indices(len(distinct), most, 0)]
    # Compare ranks, so that a long tail doesn't make all the other rows look alike.
    ordered = [name for name, type_ in types.items() if type_ in ("number", "date")]
    table = rows.iloc[pool].assign(**{name: rows[name].iloc[pool].rank().array for name in ordered})
    ranked: dict[str, ColumnType] = {
        name: "number" if name in ordered else type_ for name, type_ in types.items()
    }
    matrix = probe.encode_features(table, ranked, scale="standard", max_words=probe.MOST_WORDS)
    if len(pool) <= 2 * MOST_COPIES or not matrix.shape[1]:
        return no_copies
    queries = sample_indices(len(pool), MOST_ASKED, 1)
    copies, neighbours = _count_near_duplicates(matrix, queries)
    if (share := (copies > 0).mean()) < LEAST_SHARE:
        return no_copies
    # With few columns, some rows are close by chance. They still are once each column is shuffled.
    rng = np.random.default_rng(0)
    shuffled = table.assign(
        **{name: table[name].array[rng.permutation(len(table))] for name in types}
    )
    matrix = probe.encode_features(shuffled, ranked, scale="standard", max_words=probe.MOST_WORDS)
    if share < BEYOND_CHANCE * (_count_near_duplicates(matrix, queries)[0] > 0).mean():
        return no_copies
    is_copy = np.arange(MOST_COPIES + 1) < copies[:, None]
    first, second = pool[np.repeat(queries, copies)], pool[neighbours[is_copy]]
    return NearCopies(
        find_linked_groups(len(rows), first, second), np.union1d(pool[queries], second)
    )


def _count_near_duplicates(matrix: Any, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how many near-duplicates each queried row has, and its neighbours, nearest first."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=MOST_COPIES + 2, algorithm="brute").fit(matrix)
    distances, neighbours = (array[:, 1:] for array in search.kneighbors(matrix[queries]))
    # Round the distances, since their last digits change with the number of threads.
    is_jump = distances[:, 1:].round(2) + 0.01 >= APART * (distances[:, :-1].round(2) + 0.01)
    copies = np.where(is_jump.any(axis=1), MOST_COPIES - is_jump[:, ::-1].argmax(axis=1), 0)
    return copies, neighbours
