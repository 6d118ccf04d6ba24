"""Scoring forecasts."""

import numpy as np
import pandas as pd

from etabli.metrics.inputs import Forecasts, Residuals
from etabli.metrics.registry import in_order, measure
from etabli.metrics.weighted import Scorer, Scores, tally

LEVEL = 0.8  # of the intervals whose coverage is measured, and that a forecast has by default
OF_RESIDUALS = ("rmse", "mae")  # R² would mostly tell how the series differ in size


def forecast_scorer(
    actual: np.ndarray,
    predicted: np.ndarray,
    naive_errors: np.ndarray,
    is_covered: np.ndarray,
    runs: np.ndarray,
) -> Scorer:
    """The rows of one of the `runs` are one series, from one origin. Each run counts alike."""
    errors, (run_of_row, distinct) = predicted - actual, pd.factorize(runs)
    means = tally(run_of_row, len(distinct), 1 / np.bincount(run_of_row)[run_of_row])
    sizes = np.abs(actual) + np.abs(predicted)
    relative = 200 * np.abs(errors) / np.where(sizes > 0, sizes, 1)
    scaled, is_covered = np.abs(errors) / naive_errors, is_covered.astype(float)

    def score(weights: np.ndarray) -> Scores:
        each = means @ weights
        shares = np.where(each > 0, each, 1)
        mases, smapes = (means @ (one[:, None] * weights) / shares for one in (scaled, relative))
        scores = measure(Residuals(weights, actual, errors))
        own = measure(Forecasts(weights, each, mases, smapes, is_covered))
        return in_order(own | {name: scores[name] for name in OF_RESIDUALS})

    return score
