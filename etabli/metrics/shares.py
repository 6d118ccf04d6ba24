"""Intervals of the metrics that are shares, where the bootstrap fails near 0 and near 1.

A test in which a model misses no positive gives only resamples in which it misses none.
"""

import numpy as np

Z = 1.96
OF_ALL_ROWS = ("accuracy", "error_rate", "subset_accuracy")
OF_THE_RARER_CLASS = ("precision", "recall", "f1", "f_beta", "average_precision")
OF_EVERY_CLASS = ("roc_auc", "balanced_accuracy", "fpr")
SHARES = (*OF_ALL_ROWS, *OF_THE_RARER_CLASS, *OF_EVERY_CLASS)


def trials_of(metric: str, class_sizes: np.ndarray) -> float:
    """Count the rows that a share of this metric rests on."""
    if metric in OF_ALL_ROWS:
        return float(class_sizes.sum())
    if metric in OF_THE_RARER_CLASS and len(class_sizes) == 2:
        return float(class_sizes.min())
    return float(len(class_sizes) ** 2 / (1 / class_sizes).sum())  # as for a mean over the classes


def widened(bounds: list[float], share: float, resampled: np.ndarray, trials: float) -> list[float]:
    """Widen a bootstrap interval to Wilson's, and to at least that of a perfect score."""
    low, high = min(bounds[0], wilson(1, trials)[0]), max(bounds[1], wilson(0, trials)[1])
    if (variance := np.nanvar(resampled)) > 1e-20 and 0 < share < 1:
        own = wilson(share, share * (1 - share) / variance)
        low, high = min(low, own[0]), max(high, own[1])
    return [max(low, 0), min(high, 1)]


def wilson(share: float, trials: float) -> tuple[float, float]:
    middle = share + Z**2 / (2 * trials)
    reach = Z * np.sqrt(share * (1 - share) / trials + Z**2 / (4 * trials**2))
    return float((middle - reach) / (1 + Z**2 / trials)), float(
        (middle + reach) / (1 + Z**2 / trials)
    )
