"""The scoring of regressors."""

import numpy as np

from etabli.metrics.inputs import Residuals
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer


def make_regression_scorer(actual: np.ndarray, predicted: np.ndarray) -> Scorer:
    """Return a scorer of numeric predictions, which gives RMSE, MAE and R²."""
    errors = predicted - actual
    return lambda weights: measure(Residuals(weights, actual, errors))
