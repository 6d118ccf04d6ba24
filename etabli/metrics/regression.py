"""Metrics of regression."""

import numpy as np

from etabli.metrics.weighted import Scorer, Scores, mean, ratio


def regression_scorer(actual: np.ndarray, predicted: np.ndarray) -> Scorer:
    errors, centred = predicted - actual, actual - actual.mean()

    def score(weights: np.ndarray) -> Scores:
        squared, power = mean(errors**2, weights), mean(centred**2, weights)
        variance = power - mean(centred, weights) ** 2
        variance[variance <= 1e-12 * power] = 0  # rows of one value, up to rounding
        return {
            "rmse": np.sqrt(squared),
            "mae": mean(np.abs(errors), weights),
            "r2": 1 - ratio(squared, variance),
        }

    return score
