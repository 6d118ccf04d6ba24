"""Detection of extreme outliers: a few values far beyond what a long tail would explain."""

import numpy as np

FEWEST_ROWS, FEWEST_VALUES = 20, 5
MOST_WILD = 20  # The most distinct values at one end that can be outliers.
RARE = 0.02  # Far values in more than this share of the rows are a population, and not outliers.
# An outlier is at least this many times as far from the middle as the next value. Min-max scaling
# would compress the other values by the same factor.
FARTHER = 8
# In a long tail, the gaps between the logarithms of neighbouring values, each multiplied by its
# rank, are about equal. A gap of UNLIKELY_GAP times the mean of the following ones occurs in about
# one column in ten thousand.
UNLIKELY_GAP, GAPS_COMPARED, LEAST_USUAL_GAP = 12, 20, 0.1
BEYOND_ANY_TAIL = 100  # A gap of this ratio counts as unlikely, however long the tail is.


def find_inlier_range(known: np.ndarray) -> tuple[float, float]:
    """Return the lowest and highest values that are not outliers.

    The bound is infinite at an end that has no outlier. `known` must have no missing values.
    """
    values, counts = np.unique(known, return_counts=True)
    if len(known) < FEWEST_ROWS or len(values) < FEWEST_VALUES:
        return -np.inf, np.inf
    low, high = (
        _count_leading_outliers(values, counts),
        _count_leading_outliers(values[::-1], counts[::-1]),
    )
    return float(values[low]) if low else -np.inf, float(values[-1 - high]) if high else np.inf


def measure_distances_from_middle(values: np.ndarray) -> np.ndarray:
    """Return the signed distance of each sorted, distinct value from the middle one.

    The distances are positive on the side of the first value.
    """
    numbers = values.astype("datetime64[s]").astype(float) if values.dtype.kind == "M" else values
    sign = 1 if values[0] > values[-1] else -1
    return np.asarray((numbers - numbers[len(numbers) // 2]) * sign)


def _count_leading_outliers(values: np.ndarray, counts: np.ndarray) -> int:
    """Return how many of the first values are outliers.

    `values` are distinct and sorted in either direction. `counts` has the rows of each.
    """
    distances = measure_distances_from_middle(values)
    distances = distances[distances > 0]
    gaps, outlier_count = -np.diff(np.log(distances[: MOST_WILD + GAPS_COMPARED + 1])), 0
    for size in np.flatnonzero(gaps[:MOST_WILD] >= np.log(FARTHER)) + 1:
        if counts[:size].sum() > max(RARE * counts.sum(), 1) or values[size - 1] == 0:
            break
        # Skip the values close to the middle, where any two distances differ by a large factor.
        later_gaps = gaps[size : min(size + GAPS_COMPARED, len(distances) // 2)]
        usual_gap = (
            (later_gaps * np.arange(size + 1, size + 1 + len(later_gaps))).mean()
            if len(later_gaps)
            else 0
        )
        least_gap = min(
            UNLIKELY_GAP * max(usual_gap, LEAST_USUAL_GAP) / size, np.log(BEYOND_ANY_TAIL)
        )
        if (
            distances[size - 1] >= FARTHER * _measure_half_range(values[size:])
            and gaps[size - 1] >= least_gap
        ):
            outlier_count = int(size)
    return outlier_count


def _measure_half_range(values: np.ndarray) -> float:
    """Return half the range of the sorted values, without the last tenth, which may be outliers."""
    distances = measure_distances_from_middle(values)
    return float(distances[0] - np.percentile(distances, 10, method="higher")) / 2
