"""The scoring of forecasts."""

import numpy as np
import pandas as pd

from etabli.metrics.inputs import Forecasts, Residuals
from etabli.metrics.registry import measure, sort_scores
from etabli.metrics.weighted import Scorer, Scores, tally

LEVEL = 0.8  # the default level of prediction intervals, at which coverage is measured
OF_RESIDUALS = ("rmse", "mae")  # not R², which would mostly reflect the series' sizes


def make_forecast_scorer(
    actual: np.ndarray,
    predicted: np.ndarray,
    naive_errors: np.ndarray,
    is_covered: np.ndarray,
    runs: np.ndarray,
) -> Scorer:
    """Return a scorer of forecasts, which gives MASE, sMAPE, RMSE, MAE and coverage.

    `runs` numbers each row's run, which is one series' forecast from one origin. In MASE and sMAPE
    every run counts equally, however many rows it has.
    """
    errors, (run_of_row, distinct) = predicted - actual, pd.factorize(runs)
    means = tally(run_of_row, len(distinct), 1 / np.bincount(run_of_row)[run_of_row])
    sizes = np.abs(actual) + np.abs(predicted)
    relative = 200 * np.abs(errors) / np.where(sizes > 0, sizes, 1)
    scaled, is_covered = np.abs(errors) / naive_errors, is_covered.astype(float)

    def score(weights: np.ndarray) -> Scores:
        """Average the errors within each run, and compute the metrics under each weighting."""
        run_weights = means @ weights
        shares = np.where(run_weights > 0, run_weights, 1)
        mases, smapes = (
            means @ (row_errors[:, None] * weights) / shares for row_errors in (scaled, relative)
        )
        scores = measure(Residuals(weights, actual, errors))
        forecast_scores = measure(Forecasts(weights, run_weights, mases, smapes, is_covered))
        return sort_scores(forecast_scores | {name: scores[name] for name in OF_RESIDUALS})

    return score
