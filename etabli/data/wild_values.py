"""The few values of a column that lie far beyond what its tail would give."""

import numpy as np

FEWEST_ROWS, FEWEST_VALUES = 20, 5
MOST_WILD = 20  # distinct values at one end
RARE = 0.02  # the share of rows past which far values are a population of their own
FARTHER = (
    8  # times as far from the middle as the next value: min-max would squeeze the rest so much
)
# A long tail's gaps, in logarithms and each times its rank, are about equal. One that is so many
# times the mean of the next comes about once in ten thousand columns.
UNLIKELY_GAP, GAPS_COMPARED, LEAST_USUAL_GAP = 12, 20, 0.1
BEYOND_ANY_TAIL = 100  # times as far as the next value


def tame_range(known: np.ndarray) -> tuple[float, float]:
    """Return the bounds of the values that are not wild. An end with no wild value is infinite."""
    values, counts = np.unique(known, return_counts=True)
    if len(known) < FEWEST_ROWS or len(values) < FEWEST_VALUES:
        return -np.inf, np.inf
    low, high = _wild_count(values, counts), _wild_count(values[::-1], counts[::-1])
    return float(values[low]) if low else -np.inf, float(values[-1 - high]) if high else np.inf


def depths_of(values: np.ndarray) -> np.ndarray:
    """Measure how far each distinct value lies from the middle one, towards the first end."""
    numbers = values.astype("datetime64[s]").astype(float) if values.dtype.kind == "M" else values
    towards = 1 if values[0] > values[-1] else -1
    return np.asarray((numbers - numbers[len(numbers) // 2]) * towards)


def _wild_count(values: np.ndarray, counts: np.ndarray) -> int:
    """Count the first of these distinct values that are wild. They are sorted from one end."""
    depths = depths_of(values)
    depths = depths[depths > 0]
    gaps, found = -np.diff(np.log(depths[: MOST_WILD + GAPS_COMPARED + 1])), 0
    for size in np.flatnonzero(gaps[:MOST_WILD] >= np.log(FARTHER)) + 1:
        if counts[:size].sum() > max(RARE * counts.sum(), 1) or values[size - 1] == 0:
            break
        # Close to the middle, any two depths differ many times over.
        later = gaps[size : min(size + GAPS_COMPARED, len(depths) // 2)]
        usual = (later * np.arange(size + 1, size + 1 + len(later))).mean() if len(later) else 0
        least = min(UNLIKELY_GAP * max(usual, LEAST_USUAL_GAP) / size, np.log(BEYOND_ANY_TAIL))
        if depths[size - 1] >= FARTHER * _half_width(values[size:]) and gaps[size - 1] >= least:
            found = int(size)
    return found


def _half_width(values: np.ndarray) -> float:
    """Leave out the few at the other end, which may be wild too."""
    depths = depths_of(values)
    return float(depths[0] - np.percentile(depths, 10, method="higher")) / 2
