"""Intervals around a forecast, from how far off a model was in validation."""

import numpy as np
import pandas as pd

from etabli.metrics.conformal import Conformal

USUAL_WIDENING = 0.25  # between a level that stays, at 0, and a random walk, at 0.5
WEIGHT_OF_USUAL = 10  # in runs


def fit_bands(errors: np.ndarray, about: pd.DataFrame) -> tuple[Conformal, float]:
    """The errors in their series' spread and without their growth; and the power of that growth.

    `about` holds the rows' yardsticks.
    """
    has_spread = about.spread.to_numpy() > 0
    sizes = np.abs(errors[has_spread]) / about.spread.to_numpy()[has_spread]
    ahead, widening = about.ahead.to_numpy()[has_spread], USUAL_WIDENING
    typical = pd.Series(sizes).groupby(ahead).quantile(0.75)
    if (typical > 0).sum() > 1:
        typical = typical[typical > 0]
        found = np.polyfit(np.log(typical.index), np.log(typical), 1)[0].clip(0, 1)
        runs = len(sizes) / len(typical)
        widening = float(np.average([found, widening], weights=[runs, WEIGHT_OF_USUAL]))
    return Conformal.of(sizes / ahead**widening if len(sizes) else np.zeros(1)), widening


def bounds_of(
    predicted: np.ndarray, about: pd.DataFrame, conformal: Conformal, widening: float, level: float
) -> dict[str, np.ndarray]:
    """With too few errors for that level, the largest stands in."""
    reach = conformal.bound(level) if conformal.reaches(level) else conformal.scores[-1]
    half = reach * about.spread.to_numpy() * about.ahead.to_numpy() ** widening
    return {
        "lower": np.maximum(predicted - half, about.floor.to_numpy()),
        "upper": predicted + half,
    }


def is_inside(actual: np.ndarray, bounds: dict[str, np.ndarray]) -> np.ndarray:
    rounding = 1e-9 * np.abs(actual)
    return np.asarray(
        (bounds["lower"] <= actual + rounding) & (actual - rounding <= bounds["upper"])
    )
