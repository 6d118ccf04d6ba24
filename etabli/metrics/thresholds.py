"""The confusion matrix at each decision threshold, and the choice of a threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from etabli.metrics.classification import count_metrics
from etabli.metrics.inputs import ClassCounts, Confusion
from etabli.metrics.registry import list_metrics_for, sign
from etabli.metrics.weighted import Scores, accumulate_weights, ratio
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Costs

TUNABLE = list_metrics_for(Confusion, ClassCounts)


@dataclass
class Sweep:
    """The confusion matrix at each threshold."""

    thresholds: np.ndarray
    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @classmethod
    def at(
        cls,
        thresholds: np.ndarray,
        is_positive: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Count the outcomes at each threshold. A score that reaches it is predicted positive."""

        def sides(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Return the chosen rows' weight at or above each threshold, and below it."""
            ordered, sums = accumulate_weights(
                scores[chosen], None if weights is None else weights[chosen]
            )
            below = sums[np.searchsorted(ordered, thresholds)]
            return sums[-1] - below, below

        (tp, fn), (fp, tn) = sides(is_positive), sides(~is_positive)
        return cls(thresholds, tp, fp, fn, tn)

    def metrics(self, beta: float | None = None, costs: Costs | None = None) -> Scores:
        """Return every metric of the confusion matrix, at each threshold."""
        return count_metrics(self.tp, self.fp, self.fn, self.tn, beta, costs)


def choose_threshold(
    aim: float | str,
    is_positive: np.ndarray,
    scores: np.ndarray,
    beta: float | None = None,
    costs: Costs | None = None,
    weights: np.ndarray | None = None,
) -> tuple[float, bool]:
    """Return the decision threshold for an aim, and whether the aim could be met.

    The aim is a fixed threshold, a metric to optimise, or a condition such as `recall >= 0.9`. If
    no threshold meets the condition, the closest is taken. The higher F1 breaks ties.
    """
    if not isinstance(aim, str):
        return float(aim), True
    candidates = _list_candidate_thresholds(scores, weights)
    metrics = Sweep.at(candidates, is_positive, scores, weights).metrics(beta, costs)
    met = True
    if aim.isidentifier():
        gain = sign(aim) * metrics[aim]
    else:
        constraint = Criterion.parse(aim)
        value = metrics[constraint.metric].round(12)  # unrounded, 1 − 0.7 would be above 0.3
        allowed = constraint.holds(value)
        # Under a bound on precision or on FPR, recall is maximised. Under any other, precision.
        wanted = "recall" if constraint.metric in ("precision", "fpr") else "precision"
        met = bool(allowed.any())
        gain = np.where(allowed, metrics[wanted], -1) if met else -np.abs(value - constraint.bound)
    gain = np.nan_to_num(gain, nan=-np.inf)
    tied = np.flatnonzero(gain == gain.max())
    return float(candidates[tied[np.nan_to_num(metrics["f1"][tied]).argmax()]]), met


def choose_stable_f1_threshold(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Return the threshold nearest to 0.5 whose F1 is within a standard error of the best.

    For a label that is hard to predict, the best F1 comes from predicting it for nearly every row,
    which is useless. So the threshold stays 0.5 unless the best F1 clearly beats that.
    """
    sweep = Sweep.at(_list_candidate_thresholds(scores, weights), is_positive, scores, weights)
    best = (f1 := sweep.metrics()["f1"]).argmax()
    counted = (sweep.tp + sweep.fp + sweep.fn)[best] / (1 if weights is None else weights.mean())
    overlap = f1[best] / (2 - f1[best])  # the share of those rows that are true positives
    error = 2 / (1 + overlap) ** 2 * np.sqrt(ratio(overlap * (1 - overlap), counted, 0))
    if f1[best] - 2 * error <= f1[0]:
        return 0.5
    close = sweep.thresholds[f1 >= f1[best] - error]
    return float(close[np.abs(close - 0.5).argmin()])


def _list_candidate_thresholds(scores: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return the thresholds to try: 0, the midpoints between scores, and one above them all.

    With midpoints, rounding never moves a row across the threshold.
    """
    levels = np.unique(scores if weights is None else scores[weights > 0])
    return np.concatenate([[0], (levels[:-1] + levels[1:]) / 2, [(levels[-1] + 1) / 2]])
