"""The one place that imports private names from scikit-learn.

A stored model imports this module. If a later scikit-learn moves these names, hyperparameters go
unchecked, but the model still loads and predicts.
"""

from typing import Any

import numpy as np

try:
    from sklearn.utils._param_validation import Interval, StrOptions
except ImportError:
    Interval = StrOptions = lambda *_, **__: "no_validation"


def check_parameters(estimator: Any) -> None:
    """Raise a ValueError for a parameter outside the constraints that the estimator declares."""
    if hasattr(estimator, "_parameter_constraints") and hasattr(estimator, "_validate_params"):
        estimator._validate_params()


def row_weights(sample_weight: Any, X: Any) -> np.ndarray | None:
    """Return `sample_weight` as a checked array of non-negative floats, or None if it is None."""
    if sample_weight is None:
        return None
    from sklearn.utils.validation import _check_sample_weight

    return np.asarray(_check_sample_weight(sample_weight, X, dtype=float, ensure_non_negative=True))
