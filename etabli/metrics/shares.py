"""Confidence intervals of metrics that are shares, for which the bootstrap fails near 0 and 1.

For example, if a model misses no positive in the test, it misses none in any resample.
"""

import numpy as np

Z = 1.96
OF_ALL_ROWS = ("accuracy", "error_rate", "subset_accuracy")
OF_THE_RARER_CLASS = ("precision", "recall", "f1", "f_beta", "average_precision")
OF_EVERY_CLASS = ("roc_auc", "balanced_accuracy", "fpr")
SHARES = (*OF_ALL_ROWS, *OF_THE_RARER_CLASS, *OF_EVERY_CLASS)


def count_trials(metric: str, class_sizes: np.ndarray) -> float:
    """Return the effective number of rows that this metric's share is based on."""
    if metric in OF_ALL_ROWS:
        return float(class_sizes.sum())
    if metric in OF_THE_RARER_CLASS and len(class_sizes) == 2:
        return float(class_sizes.min())
    return float(len(class_sizes) ** 2 / (1 / class_sizes).sum())  # for a mean over the classes


def widen_share_interval(
    bounds: list[float], share: float, resampled: np.ndarray, trials: float
) -> list[float]:
    """Widen a bootstrap interval to cover Wilson's interval, staying within 0 and 1.

    The lower bound is never above that of a perfect score on `trials` rows, and the upper bound
    never below that of a score of 0.
    """
    low, high = (
        min(bounds[0], compute_wilson_interval(1, trials)[0]),
        max(bounds[1], compute_wilson_interval(0, trials)[1]),
    )
    if (variance := np.nanvar(resampled)) > 1e-20 and 0 < share < 1:
        wilson_bounds = compute_wilson_interval(share, share * (1 - share) / variance)
        low, high = min(low, wilson_bounds[0]), max(high, wilson_bounds[1])
    return [max(low, 0), min(high, 1)]


def compute_wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share that is observed in `trials` trials."""
    middle = share + Z**2 / (2 * trials)
    half_width = Z * np.sqrt(share * (1 - share) / trials + Z**2 / (4 * trials**2))
    return float((middle - half_width) / (1 + Z**2 / trials)), float(
        (middle + half_width) / (1 + Z**2 / trials)
    )
