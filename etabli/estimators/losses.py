"""The losses of regression, and the hyperparameters that name them in every kind of model."""

from typing import Any

import numpy as np

from etabli.estimators import base

LOSS_PARAMETERS = {
    "loss": [*base.one_of("mse", "mae", "huber", "quantile", "poisson", "gamma", "tweedie"), None],
    "power": [base.Interval(base.Real, 1, 2, closed="neither")],
    "quantile": [base.Interval(base.Real, 0, 1, closed="neither")],
}
LARGEST_LOG = 30.0  # a logarithm is clipped to this size, so that predictions stay finite
HUBER_WIDTH = 1.35  # in robust standard deviations of the target


def get_tweedie_power(estimator: Any) -> float | None:
    """Return the power of a loss whose model predicts a logarithm, or None for other losses."""
    return {"poisson": 1.0, "gamma": 2.0, "tweedie": estimator.power}.get(estimator.loss)


def scale_target(estimator: Any, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return the target in a unit that suits the loss, and set `center_` and `spread_`.

    A model of a logarithm needs a positive target, so that one is divided by its mean. Robust
    losses get a unit that outliers do not inflate.
    """
    centre, spread = np.mean(y), np.std(y)
    if power := get_tweedie_power(estimator):
        if y.min() < 0 or not y.any() or (power == 2 and not y.all()):
            need = "above 0 in every row" if power == 2 else "never negative, and not always 0"
            raise ValueError(f"the {estimator.loss} loss needs a target that is {need}.")
        centre, spread = 0.0, np.average(y, weights=weights)
    elif estimator.loss in ("huber", "quantile"):
        centre = np.quantile(y, estimator.quantile if estimator.loss == "quantile" else 0.5)
        spread = 1.4826 * np.median(np.abs(y - np.median(y))) or spread
    estimator.center_, estimator.spread_ = float(centre), float(spread) or 1.0
    return np.asarray((y - estimator.center_) / estimator.spread_)
