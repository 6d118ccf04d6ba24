"""The scoring of forecasts."""

import numpy as np
import pandas as pd

from etabli.metrics.inputs import Forecasts, Residuals
from etabli.metrics.registry import measure, sort_scores
from etabli.metrics.weighted import Scorer, Scores, tally

LEVEL = 0.8  # the default level of prediction intervals, at which coverage is measured
DECILES = [n / 10 for n in range(1, 10)]  # the first and the last bound that interval
OF_RESIDUALS = ("rmse", "mae")  # not R², which would mostly reflect the series' sizes


def make_interval(
    predicted: np.ndarray, low: np.ndarray, high: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the columns `lower` and `upper`: two quantiles, widened to hold the forecast."""
    return {"lower": np.minimum(low, predicted), "upper": np.maximum(high, predicted)}


def is_inside(actual: np.ndarray, bounds: dict[str, np.ndarray]) -> np.ndarray:
    """Return a mask of the true values that lie in their interval, allowing for rounding."""
    rounding = 1e-9 * np.abs(actual)
    return np.asarray(
        (bounds["lower"] <= actual + rounding) & (actual - rounding <= bounds["upper"])
    )


def make_forecast_scorer(
    actual: np.ndarray,
    predicted: np.ndarray,
    naive_errors: np.ndarray,
    quantiles: np.ndarray,
    runs: np.ndarray,
) -> Scorer:
    """Return a scorer of forecasts, and of their `quantiles`, which have a column for each decile.

    Quantiles that are NaN give no coverage and no pinball loss. `runs` numbers each row's run,
    which is one series' forecast from one origin. In MASE and sMAPE every run counts equally,
    however many rows it has.
    """
    errors, (run_of_row, distinct) = predicted - actual, pd.factorize(runs)
    means = tally(run_of_row, len(distinct), 1 / np.bincount(run_of_row)[run_of_row])
    sizes = np.abs(actual) + np.abs(predicted)
    relative = 200 * np.abs(errors) / np.where(sizes > 0, sizes, 1)
    scaled, excess = np.abs(errors) / naive_errors, actual[:, None] - quantiles
    losses = np.maximum(excess * DECILES, excess * (np.array(DECILES) - 1)).mean(axis=1)
    bounds = make_interval(predicted, quantiles[:, 0], quantiles[:, -1])
    is_covered = np.where(np.isnan(losses), np.nan, is_inside(actual, bounds))

    def score(weights: np.ndarray) -> Scores:
        """Average the errors within each run, and compute the metrics under each weighting."""
        run_weights = means @ weights
        shares = np.where(run_weights > 0, run_weights, 1)
        mases, smapes = (
            means @ (row_errors[:, None] * weights) / shares for row_errors in (scaled, relative)
        )
        scores = measure(Residuals(weights, actual, errors))
        forecast_scores = measure(
            Forecasts(weights, run_weights, mases, smapes, is_covered, losses, actual, errors)
        )
        return sort_scores(forecast_scores | {name: scores[name] for name in OF_RESIDUALS})

    return score
