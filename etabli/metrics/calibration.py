"""Curves that turn a model's probabilities into ones that come true as often as they state."""

from typing import Literal

import numpy as np
from scipy.special import expit, logit

# For the positive class, or for each of several: `x` and `y` to interpolate, or a `line` of logits.
Calibration = list[dict[str, list[float]]]

EDGE = 1e-6  # a logit of 0 or 1 is infinite
PENALTY = np.array([0.01, 1e-12])  # on the square of the slope, and of the intercept
MOST_STEPS, SMALLEST_STEP = 50, 1e-5
RAW_SHARE = 1e-6  # breaks the ties that a flat stretch would make, so that the ranking stays


def fit_calibration(
    method: Literal["isotonic", "sigmoid"],
    actual: np.ndarray,
    probabilities: np.ndarray,
    positive: int | None,
    weights: np.ndarray | None,
) -> Calibration:
    weights = np.ones(len(actual)) if weights is None else weights / weights.mean()
    codes = range(probabilities.shape[1]) if positive is None else [positive]
    fit = _isotonic if method == "isotonic" else _sigmoid
    return [fit(probabilities[:, code], _softened(actual == code), weights) for code in codes]


def method_of(calibration: Calibration | None) -> Literal["isotonic", "sigmoid"] | None:
    return None if not calibration else "sigmoid" if "line" in calibration[0] else "isotonic"


def _softened(happened: np.ndarray) -> np.ndarray:
    """Platt's targets: no number of rows makes an outcome certain."""
    count = happened.sum()
    return np.where(happened, (count + 1) / (count + 2), 1 / (len(happened) - count + 2))


def _isotonic(stated: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> dict[str, list[float]]:
    from sklearn.isotonic import IsotonicRegression

    curve = IsotonicRegression().fit(stated, truth, sample_weight=weights)
    return {"x": curve.X_thresholds_.tolist(), "y": curve.y_thresholds_.tolist()}


def _sigmoid(stated: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> dict[str, list[float]]:
    """Fit a line to the logits by Newton's method.

    It runs for each class in each fold, where a general solver's overhead would take minutes.
    """
    inputs = np.stack([_logits(stated), np.ones(len(stated))])
    flat = line = np.array([0, logit(np.average(truth, weights=weights))])

    def loss(candidate: np.ndarray) -> float:
        scores = candidate @ inputs
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return float(weights @ (softplus - truth * scores) + PENALTY @ candidate**2 / 2)

    if (start := loss(line)) > (unchanged := loss(np.array([1.0, 0]))):
        line, start = np.array([1.0, 0]), unchanged
    for _ in range(MOST_STEPS):
        predicted = expit(line @ inputs)
        slope = inputs @ (weights * (predicted - truth)) + PENALTY * line
        curvature = (inputs * (weights * predicted * (1 - predicted))) @ inputs.T + np.diag(PENALTY)
        if np.abs(step := np.linalg.solve(curvature, slope)).max() < SMALLEST_STEP:
            break
        while (end := loss(line - step)) > start and np.abs(step).max() >= SMALLEST_STEP:
            step /= 2
        line, start = line - step, end
    # Scores that say nothing must not be turned upside down.
    return {"line": (line if line[0] > SMALLEST_STEP else flat).tolist()}


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(logit(probabilities.clip(EDGE, 1 - EDGE)))


def calibrated(
    probabilities: np.ndarray, calibration: Calibration | None, positive: int | None
) -> np.ndarray:
    if not calibration:
        return probabilities

    def mapped(curve: dict[str, list[float]], stated: np.ndarray) -> np.ndarray:
        if "line" in curve:
            new = expit(np.polyval(curve["line"], _logits(stated)))
        else:
            new = np.interp(stated, curve["x"], curve["y"])
        return np.asarray((1 - RAW_SHARE) * new + RAW_SHARE * stated)

    if positive is not None:
        own = mapped(calibration[0], probabilities[:, positive])
        return np.column_stack([1 - own, own] if positive else [own, 1 - own])
    each = np.column_stack(
        [mapped(*pair) for pair in zip(calibration, probabilities.T, strict=True)]
    )
    return np.asarray(each / each.sum(axis=1, keepdims=True))
