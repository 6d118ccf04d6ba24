"""The scoring of lists of recommended items. Every user counts equally."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from etabli.metrics.inputs import LIST_LENGTH, Lists
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scores

USERS_AT_ONCE = 10_000


def pad_rows(matrix: Any, width: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and the values of each row of a sparse matrix, padded with -1 and 0."""
    sizes = np.diff(matrix.indptr)
    is_stored = np.arange(max(sizes.max(initial=0), width)) < sizes[:, None]
    columns, values = (
        np.full(is_stored.shape, -1, np.int32),
        np.zeros(is_stored.shape, matrix.dtype),
    )
    columns[is_stored], values[is_stored] = matrix.indices, matrix.data
    return columns, values


def take_best(scores: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each user's best items and their scores. A tie goes to the first in the catalogue."""
    best = []
    for start in range(0, max(scores.shape[0], 1), USERS_AT_ONCE):
        items, values = pad_rows(scores[start : start + USERS_AT_ONCE].sorted_indices(), count)
        order = np.argsort(-values, axis=1, kind="stable")[:, :count]
        best.append([np.take_along_axis(part, order, 1) for part in (items, values)])
    return np.vstack([items for items, _ in best]), np.vstack([values for _, values in best])


def look_up(matrix: Any, columns: np.ndarray) -> np.ndarray:
    """Return each row's values in its own columns of a sparse matrix. The column -1 gives 0."""
    if not columns.size:
        return np.zeros(columns.shape, matrix.dtype)
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    values = np.asarray(matrix[rows, columns.clip(0).ravel()]).reshape(columns.shape)
    return np.asarray(values * (columns >= 0))


@dataclass(frozen=True)
class Judged:
    """Each user's list, with what the user then chose. Calling it with weights gives the scores."""

    items: np.ndarray  # with -1 where a list is short
    hits: np.ndarray
    chosen: np.ndarray  # how many items the user chose, including those outside the catalogue
    catalogue: int

    @classmethod
    def of(cls, scores: Any, relevant: Any, chosen: np.ndarray) -> Self:
        """Judge the best of each user's `scores` by the sparse matrix of the `relevant` items."""
        items, _ = take_best(scores, LIST_LENGTH)
        return cls(items, look_up(relevant, items) > 0, chosen, scores.shape[1])

    def select(self, users: np.ndarray) -> Self:
        """Return the lists of these users only."""
        return type(self)(self.items[users], self.hits[users], self.chosen[users], self.catalogue)

    def __call__(self, weights: np.ndarray) -> Scores:
        users, places = np.nonzero(self.items >= 0)
        shown = sparse.csr_matrix(
            (np.ones(len(users)), (self.items[users, places], users)),
            (self.catalogue, len(self.items)),
        )
        return measure(Lists(weights, self.hits, self.chosen, shown))
