"""The scoring of regressors."""

import numpy as np
from scipy.special import xlogy

from etabli.metrics.inputs import Deviances, Quantiles, Residuals
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer, Scores

SMALLEST_MEAN = 1e-6  # as a share of the targets' mean; a lower prediction is scored as this


def make_regression_scorer(
    actual: np.ndarray,
    predicted: np.ndarray,
    power: float | None = None,
    quantile: float | None = None,
) -> Scorer:
    """Return a scorer of RMSE, MAE and R², and of the deviances and the pinball loss if asked."""
    errors = predicted - actual
    deviances = [
        compute_deviances(actual, predicted, one) for one in ((1, 2, power) if power else ())
    ]

    def score(weights: np.ndarray) -> Scores:
        """Compute the metrics for each column of row weights."""
        scores = measure(Residuals(weights, actual, errors))
        if deviances:
            scores |= measure(Deviances(weights, *deviances))
        if quantile:
            scores |= measure(Quantiles(weights, compute_pinball_losses(errors, quantile)))
        return scores

    return score


def compute_pinball_losses(errors: np.ndarray, quantile: float) -> np.ndarray:
    """Return the pinball loss of each error, which is predicted minus actual."""
    return np.asarray(errors * ((errors > 0) - quantile))


def compute_deviances(actual: np.ndarray, predicted: np.ndarray, power: float) -> np.ndarray:
    """Return each row's Tweedie deviance, or NaN if the power does not allow these targets."""
    if not len(actual) or actual.min() < 0 or (power == 2 and not actual.all()):
        return np.full(predicted.shape, np.nan)
    means = predicted.clip(SMALLEST_MEAN * (actual.mean() or 1))
    if power == 1:
        halves = xlogy(actual, actual / means) - actual + means
    elif power == 2:
        halves = np.log(means / actual) + actual / means - 1
    else:
        one, two = 1 - power, 2 - power
        halves = actual**two / (one * two) - actual * means**one / one + means**two / two
    return np.asarray(2 * halves)
