"""Scores that need no target, computed row by row so that they can be resampled."""

from typing import Any

import numpy as np

from etabli.metrics.weighted import ratio, tally

# Rows are compared with at most this many others, so that neither time nor memory is quadratic.
MOST_REFERENCE_ROWS = 2_000
ROWS_AT_ONCE = 4_000
NEIGHBOURS = 5
MOST_DENSE_CELLS = 5_000_000


def _sample_reference_rows(rows: int) -> np.ndarray:
    """Return the sorted indices of a fixed random sample of at most `MOST_REFERENCE_ROWS` rows."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:MOST_REFERENCE_ROWS])


def silhouettes(matrix: Any, clusters: np.ndarray) -> np.ndarray:
    """Return each row's silhouette, from −1 to 1, or 0 for a row alone in its cluster.

    It says how much nearer the row is to its own cluster than to the nearest other one.
    """
    import pandas as pd
    from sklearn.metrics import euclidean_distances

    clusters, reference = pd.factorize(clusters)[0], _sample_reference_rows(len(clusters))
    members = tally(clusters[reference], clusters.max() + 1)
    starts = range(0, len(clusters), ROWS_AT_ONCE)
    parts = (
        euclidean_distances(matrix[reference], matrix[start : start + ROWS_AT_ONCE])
        for start in starts
    )
    sums = np.hstack([members @ part for part in parts]).T
    sizes = np.tile(members.getnnz(axis=1), (len(clusters), 1))
    sizes[reference, clusters[reference]] -= 1  # a row is not its own neighbour
    means, everyone = ratio(sums, sizes), np.arange(len(clusters))
    inside = means[everyone, clusters]
    means[everyone, clusters] = np.nan
    outside = np.fmin.reduce(means, axis=1)
    return np.asarray(np.nan_to_num(ratio(outside - inside, np.maximum(inside, outside))))


def trustworthiness(matrix: Any, codes: np.ndarray) -> np.ndarray:
    """Return each row's trustworthiness, or NaN for a row outside the sample.

    It is 1 if the row's nearest neighbours in `codes` are also its nearest in the data.
    """
    from sklearn.metrics import euclidean_distances

    scores, sample = np.full(len(codes), np.nan), _sample_reference_rows(len(codes))
    size = len(sample)
    if (k := min(NEIGHBOURS, (size - 1) // 2)) < 1:
        return scores
    real, mapped = (euclidean_distances(points[sample]) for points in (matrix, codes))
    np.fill_diagonal(real, np.inf)
    np.fill_diagonal(mapped, np.inf)
    neighbour_distances = np.take_along_axis(
        real, np.argpartition(mapped, k, axis=1)[:, :k], axis=1
    )
    ranks = np.stack(
        [(real < distances[:, None]).sum(axis=1) + 1 for distances in neighbour_distances.T]
    )
    scores[sample] = 1 - (ranks - k).clip(0).sum(axis=0) * 2 / (k * (2 * size - 3 * k - 1))
    return scores


def reconstruction_errors(reducer: Any, matrix: Any) -> np.ndarray:
    """Return each row's mean squared difference from the row that the reducer rebuilds."""
    step, errors = max(MOST_DENSE_CELLS // matrix.shape[1], 1), []
    for start in range(0, matrix.shape[0], step):
        part = matrix[start : start + step]
        errors.append(
            np.square(np.asarray(reducer.inverse_transform(reducer.transform(part)) - part)).mean(
                axis=1
            )
        )
    return np.concatenate(errors)
