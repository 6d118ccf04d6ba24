"""The arithmetic under every metric.

A metric takes a matrix of row weights, one column for each weighting, and gives one value for each
column. All ones is the plain score, a mask is a fold or a group, and counts are a bootstrap
resample. A thousand resamples then cost a few matrix products, and every use shares one formula.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Scores = dict[str, np.ndarray]
Scorer = Callable[[np.ndarray], Scores]


def tally(cells: np.ndarray, count: int, values: np.ndarray | None = None) -> Any:
    """A matrix that, times row weights, sums them in each of `count` cells."""
    from scipy import sparse

    values = np.ones(len(cells)) if values is None else values
    return sparse.csr_matrix((values, (cells, np.arange(len(cells)))), (count, len(cells)))


def ratio(above: Any, below: Any, otherwise: float = np.nan) -> np.ndarray:
    above, below = np.broadcast_arrays(np.asarray(above, float), below)
    return np.divide(above, below, out=np.full(above.shape, otherwise, float), where=below != 0)


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio(values @ weights, weights.sum(axis=0))


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def worst_of(parts: list[Scores]) -> Scores:
    """Of metrics that are better when low."""
    return {name: np.fmax.reduce([one[name] for one in parts]) for name in next(iter(parts), {})}


def unweighted(scorer: Scorer, rows: int) -> dict[str, float]:
    return {name: float(value[0]) for name, value in scorer(np.ones((rows, 1))).items()}


def with_weights(scorer: Scorer, own: np.ndarray | None) -> Scorer:
    """Each row's own weight counts in every weighting: in a fold, a group or a resample."""
    return scorer if own is None else lambda weights: scorer(weights * own[:, None])


def as_counts(sums: np.ndarray) -> np.ndarray:
    """Sums of weights, for a person to read: whole numbers where they all are."""
    sums = np.round(sums, 6)
    return sums.astype(int) if (sums % 1 == 0).all() else sums


def weight_below(values: np.ndarray, own: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The values in order, and the weight of the first 0, 1, 2, … of them."""
    if own is None:
        return np.sort(values), np.arange(len(values) + 1)
    order = np.argsort(values, kind="stable")
    return values[order], np.append(0, own[order].cumsum())
