"""Prediction intervals around a forecast, from a model's errors in the backtest."""

import numpy as np
import pandas as pd

from etabli.metrics.conformal import Conformal

# An interval's width grows as the steps ahead to this power. The prior lies between that of a
# constant level, which is 0, and that of a random walk, which is 0.5.
USUAL_WIDENING = 0.25
WEIGHT_OF_USUAL = 10  # the prior counts as much as this many forecasts of a whole horizon


def fit_bands(errors: np.ndarray, about: pd.DataFrame) -> tuple[Conformal, float]:
    """Return conformal scores of the errors, and the power by which errors grow with the step.

    A score is an absolute error, divided by its series' spread and by that growth. `about` has each
    row's `spread` and its steps `ahead`.
    """
    has_spread = about.spread.to_numpy() > 0
    sizes = np.abs(errors[has_spread]) / about.spread.to_numpy()[has_spread]
    ahead, widening = about.ahead.to_numpy()[has_spread], USUAL_WIDENING
    typical = pd.Series(sizes).groupby(ahead).quantile(0.75)
    if (typical > 0).sum() > 1:
        typical = typical[typical > 0]
        fitted_power = np.polyfit(np.log(typical.index), np.log(typical), 1)[0].clip(0, 1)
        runs = len(sizes) / len(typical)
        widening = float(np.average([fitted_power, widening], weights=[runs, WEIGHT_OF_USUAL]))
    return Conformal.of(sizes / ahead**widening if len(sizes) else np.zeros(1)), widening


def compute_bounds(
    predicted: np.ndarray, about: pd.DataFrame, conformal: Conformal, widening: float, level: float
) -> dict[str, np.ndarray]:
    """Return the `lower` and `upper` bounds of each forecast's interval at this level.

    If there are too few backtest errors for the level, the largest error is used.
    """
    score = conformal.bound(level) if conformal.reaches(level) else conformal.scores[-1]
    half_width = score * about.spread.to_numpy() * about.ahead.to_numpy() ** widening
    return {
        "lower": np.maximum(predicted - half_width, about.floor.to_numpy()),
        "upper": predicted + half_width,
    }


def is_inside(actual: np.ndarray, bounds: dict[str, np.ndarray]) -> np.ndarray:
    """Return a mask of the true values that lie in their interval, allowing for rounding."""
    rounding = 1e-9 * np.abs(actual)
    return np.asarray(
        (bounds["lower"] <= actual + rounding) & (actual - rounding <= bounds["upper"])
    )
