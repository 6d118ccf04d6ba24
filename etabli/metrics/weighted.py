"""The weighted arithmetic that every metric is built on.

A metric takes a matrix of row weights, with one column per weighting, and gives one value per
column. A column of ones gives the plain score, a mask gives a fold or a group, and counts give a
bootstrap resample. A thousand resamples then cost a few matrix products, and every use shares one
formula.

A scorer is a function from such a matrix to the scores, by the metrics' names.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Scores = dict[str, np.ndarray]
Scorer = Callable[[np.ndarray], Scores]


def tally(cells: np.ndarray, count: int, values: np.ndarray | None = None) -> Any:
    """Return a sparse matrix that, multiplied by row weights, sums them in each of `count` cells.

    `cells` gives each row's cell. With `values`, each weight is multiplied by its row's value.
    """
    from scipy import sparse

    values = np.ones(len(cells)) if values is None else values
    return sparse.csr_matrix((values, (cells, np.arange(len(cells)))), (count, len(cells)))


def ratio(numerator: Any, denominator: Any, otherwise: float = np.nan) -> np.ndarray:
    """Divide element by element, giving `otherwise` where the denominator is 0."""
    numerator, denominator = np.broadcast_arrays(np.asarray(numerator, float), denominator)
    return np.divide(
        numerator,
        denominator,
        out=np.full(numerator.shape, otherwise, float),
        where=denominator != 0,
    )


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the values, for each column of weights."""
    return ratio(values @ weights, weights.sum(axis=0))


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """Return the mean along the first axis, skipping NaN. It is NaN if all values are NaN."""
    return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def take_worst_scores(parts: list[Scores]) -> Scores:
    """Return each metric's highest value among the parts, for metrics where lower is better."""
    return {name: np.fmax.reduce([part[name] for part in parts]) for name in next(iter(parts), {})}


def score_unweighted(scorer: Scorer, rows: int) -> dict[str, float]:
    """Return the plain scores, giving each of the `rows` rows a weight of 1."""
    return {name: float(value[0]) for name, value in scorer(np.ones((rows, 1))).items()}


def with_weights(scorer: Scorer, row_weights: np.ndarray | None) -> Scorer:
    """Return a scorer that multiplies every weighting by the rows' own weights, if any."""
    return scorer if row_weights is None else lambda weights: scorer(weights * row_weights[:, None])


def round_counts(sums: np.ndarray) -> np.ndarray:
    """Round sums of weights for display, and make them integers if they all are whole."""
    sums = np.round(sums, 6)
    return sums.astype(int) if (sums % 1 == 0).all() else sums


def accumulate_weights(
    values: np.ndarray, row_weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted values, and the total weight of the first 0, 1, 2, … of them."""
    if row_weights is None:
        return np.sort(values), np.arange(len(values) + 1)
    order = np.argsort(values, kind="stable")
    return values[order], np.append(0, row_weights[order].cumsum())
