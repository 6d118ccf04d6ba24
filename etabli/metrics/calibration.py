"""Curves that turn a model's probabilities into ones that come true as often as they state."""

from typing import Literal

import numpy as np
from scipy.special import expit, logit

# For the positive class, or for each of several: `x` and `y` to interpolate, or a `line` of logits.
Calibration = list[dict[str, list[float]]]

EDGE = 1e-6  # a logit of 0 or 1 is infinite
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
    from sklearn.linear_model import LogisticRegression

    # Each row stands twice, as either outcome, in proportion to its softened truth.
    logits, outcomes = np.tile(_logits(stated), 2), np.repeat([1, 0], len(stated))
    shares = np.concatenate([truth * weights, (1 - truth) * weights])
    curve = LogisticRegression(C=100, tol=1e-8).fit(logits[:, None], outcomes, shares)
    if curve.coef_[0, 0] <= 0:  # the scores say nothing, and must not be turned upside down
        return {"line": [0.0, float(logit(np.average(truth, weights=weights)))]}
    return {"line": [float(curve.coef_[0, 0]), float(curve.intercept_[0])]}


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
