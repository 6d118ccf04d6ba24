"""The confidence interval of a mean over a few training seeds."""

import numpy as np
from scipy.special import stdtrit


def compute_seed_interval(values: np.ndarray) -> list[float] | None:
    """Return Student's 95% interval of the mean, or None for fewer than two values.

    A bootstrap of so few values would be far too narrow.
    """
    if len(values) < 2:
        return None
    half_width = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    return [float(np.mean(values) - half_width), float(np.mean(values) + half_width)]
