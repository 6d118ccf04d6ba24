"""The points of the curves that the figures draw."""

import numpy as np

from etabli.metrics.thresholds import Sweep
from etabli.metrics.weighted import ratio

MOST_POINTS = 400
PERCENTS = np.linspace(0, 1, 101)

Curve = dict[str, np.ndarray]
Weights = np.ndarray | None


def _sweep_every_score(is_positive: np.ndarray, scores: np.ndarray, weights: Weights) -> Sweep:
    """Return the confusion matrix with each distinct score as the threshold, highest first.

    The first threshold is infinite, so that no row is predicted positive.
    """
    levels = np.unique(scores if weights is None else scores[weights > 0])
    return Sweep.at(np.append(np.inf, levels[::-1]), is_positive, scores, weights)


def _thin_curve(curve: Curve) -> Curve:
    """Keep at most `MOST_POINTS` evenly spaced points of the curve, rounded."""
    size = len(next(iter(curve.values())))
    kept = np.unique(np.linspace(0, size - 1, MOST_POINTS).round().astype(int))
    return {name: values[kept].round(5) for name, values in curve.items()}


def roc(is_positive: np.ndarray, scores: np.ndarray, weights: Weights = None) -> Curve:
    """Return the ROC curve: the true positive rate against the false positive rate."""
    rates = _sweep_every_score(is_positive, scores, weights).metrics()
    return _thin_curve({"fpr": rates["fpr"], "tpr": rates["recall"]})


def precision_recall(is_positive: np.ndarray, scores: np.ndarray, weights: Weights = None) -> Curve:
    """Return the curve of precision against recall."""
    rates = _sweep_every_score(is_positive, scores, weights).metrics()
    rates["precision"][0] = rates["precision"][1]
    return _thin_curve({"recall": rates["recall"], "precision": rates["precision"]})


def gains(is_positive: np.ndarray, scores: np.ndarray, weights: Weights = None) -> Curve:
    """Return the cumulative gains curve, for acting on the highest-scored rows first.

    It gives the share of the positives that are found, against the share of the rows acted on.
    """
    sweep = _sweep_every_score(is_positive, scores, weights)
    acted = sweep.tp + sweep.fp
    return _thin_curve({"acted": acted / acted[-1], "found": sweep.tp / sweep.tp[-1]})


def interpolate_at_percents(curve: Curve, x: str, y: str) -> np.ndarray:
    """Return the curve's height at each whole percent, taking the top of any vertical step."""
    return np.asarray(np.interp(PERCENTS + 1e-9, curve[x], curve[y]).round(5))


def macro_average(curves: list[Curve]) -> Curve:
    """Return the mean of several curves, computed at each whole percent."""
    x, y = curves[0]
    heights = np.mean([interpolate_at_percents(curve, x, y) for curve in curves], axis=0)
    return {x: np.append(0, PERCENTS).round(2), y: np.append(curves[0][y][0], heights).round(5)}


def calibration(happened: np.ndarray, probabilities: np.ndarray, weights: Weights = None) -> Curve:
    """Return the calibration curve: predicted probability against observed frequency.

    The rows are divided by their probability into bins of about equal size.
    """
    bands = int(np.clip(len(probabilities) // 15, 2, 10))
    cuts = np.unique(np.quantile(probabilities, np.linspace(0, 1, bands + 1)[1:-1]))
    band = np.unique(np.searchsorted(cuts, probabilities), return_inverse=True)[1]
    weights = np.ones(len(band)) if weights is None else weights
    rows = np.bincount(band, weights)
    return {
        "stated": ratio(np.bincount(band, probabilities * weights), rows)[rows > 0].round(5),
        "observed": ratio(np.bincount(band, happened * weights), rows)[rows > 0].round(5),
    }
