"""Calibration: curves that correct probabilities to match how often outcomes occur."""

from typing import Literal

import numpy as np
from scipy.special import expit, logit

# One curve for the positive class, or one per class. An isotonic curve has the points `x` and `y`
# to interpolate. A sigmoid curve has a `line`: the slope and the intercept to apply to logits.
Calibration = list[dict[str, list[float]]]

EDGE = 1e-6  # probabilities are kept this far from 0 and 1, whose logits are infinite
PENALTY = np.array([0.01, 1e-12])  # on the square of the slope, and of the intercept
MOST_STEPS, SMALLEST_STEP = 50, 1e-5
# This share of the uncalibrated probability is mixed in. It breaks the ties that a flat stretch of
# the curve would make, so the rows keep their ranking.
RAW_SHARE = 1e-6


def fit_calibration(
    method: Literal["isotonic", "sigmoid"],
    actual: np.ndarray,
    probabilities: np.ndarray,
    positive: int | None,
    weights: np.ndarray | None,
) -> Calibration:
    """Fit a calibration curve for the positive class or, without one, for each class."""
    weights = np.ones(len(actual)) if weights is None else weights / weights.mean()
    codes = range(probabilities.shape[1]) if positive is None else [positive]
    fit = _fit_isotonic if method == "isotonic" else _fit_sigmoid
    return [fit(probabilities[:, code], _smooth_targets(actual == code), weights) for code in codes]


def get_calibration_method(
    calibration: Calibration | None,
) -> Literal["isotonic", "sigmoid"] | None:
    """Return the method that a calibration was fitted with, or None if there is none."""
    return None if not calibration else "sigmoid" if "line" in calibration[0] else "isotonic"


def _smooth_targets(happened: np.ndarray) -> np.ndarray:
    """Return Platt's smoothed targets, so that no outcome is treated as certain."""
    count = happened.sum()
    return np.where(happened, (count + 1) / (count + 2), 1 / (len(happened) - count + 2))


def _fit_isotonic(
    stated: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> dict[str, list[float]]:
    """Fit an isotonic regression of the outcomes on the probabilities, and return its points."""
    from sklearn.isotonic import IsotonicRegression

    curve = IsotonicRegression().fit(stated, truth, sample_weight=weights)
    return {"x": curve.X_thresholds_.tolist(), "y": curve.y_thresholds_.tolist()}


def _fit_sigmoid(
    stated: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> dict[str, list[float]]:
    """Fit Platt scaling, a logistic regression on the logits, by Newton's method.

    It runs for each class in each fold, where a general solver's overhead would take minutes.
    """
    inputs = np.stack([_to_logits(stated), np.ones(len(stated))])
    flat = line = np.array([0, logit(np.average(truth, weights=weights))])

    def loss(candidate: np.ndarray) -> float:
        """Return the penalised log loss of a slope and an intercept."""
        scores = candidate @ inputs
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return float(weights @ (softplus - truth * scores) + PENALTY @ candidate**2 / 2)

    if (start := loss(line)) > (unchanged := loss(np.array([1.0, 0]))):
        line, start = np.array([1.0, 0]), unchanged
    for _ in range(MOST_STEPS):
        predicted = expit(line @ inputs)
        gradient = inputs @ (weights * (predicted - truth)) + PENALTY * line
        hessian = (inputs * (weights * predicted * (1 - predicted))) @ inputs.T + np.diag(PENALTY)
        if np.abs(step := np.linalg.solve(hessian, gradient)).max() < SMALLEST_STEP:
            break
        while (end := loss(line - step)) > start and np.abs(step).max() >= SMALLEST_STEP:
            step /= 2
        line, start = line - step, end
    # Uninformative scores may get a negative slope, which would reverse the ranking. They get a
    # flat line instead.
    return {"line": (line if line[0] > SMALLEST_STEP else flat).tolist()}


def _to_logits(probabilities: np.ndarray) -> np.ndarray:
    """Return the logits of the probabilities, clipped so that they are finite."""
    return np.asarray(logit(probabilities.clip(EDGE, 1 - EDGE)))


def apply_calibration(
    probabilities: np.ndarray, calibration: Calibration | None, positive: int | None
) -> np.ndarray:
    """Apply a calibration to the probabilities, or return them unchanged if there is none."""
    if not calibration:
        return probabilities

    def mapped(curve: dict[str, list[float]], stated: np.ndarray) -> np.ndarray:
        """Apply one class's curve to its probabilities."""
        if "line" in curve:
            new = expit(np.polyval(curve["line"], _to_logits(stated)))
        else:
            new = np.interp(stated, curve["x"], curve["y"])
        return np.asarray((1 - RAW_SHARE) * new + RAW_SHARE * stated)

    if positive is not None:
        of_positive = mapped(calibration[0], probabilities[:, positive])
        return np.column_stack(
            [1 - of_positive, of_positive] if positive else [of_positive, 1 - of_positive]
        )
    by_class = np.column_stack(
        [mapped(*pair) for pair in zip(calibration, probabilities.T, strict=True)]
    )
    return np.asarray(by_class / by_class.sum(axis=1, keepdims=True))
