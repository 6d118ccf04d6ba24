"""How far a mean over a few training seeds can be trusted."""

import numpy as np
from scipy.special import stdtrit


def across_seeds(values: np.ndarray) -> list[float] | None:
    """Student's 95% interval: a bootstrap of so few values would be far too narrow."""
    if len(values) < 2:
        return None
    reach = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    return [float(np.mean(values) - reach), float(np.mean(values) + reach)]
