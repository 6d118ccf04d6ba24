"""What each threshold on a score would give, and choosing one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from etabli.metrics.classification import count_metrics
from etabli.metrics.inputs import ClassCounts, Confusion
from etabli.metrics.registry import names_for, sign
from etabli.metrics.weighted import Scores, ratio, weight_below
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Costs

TUNABLE = names_for(Confusion, ClassCounts)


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
        def sides(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            ordered, sums = weight_below(
                scores[chosen], None if weights is None else weights[chosen]
            )
            below = sums[np.searchsorted(ordered, thresholds)]
            return sums[-1] - below, below

        (tp, fn), (fp, tn) = sides(is_positive), sides(~is_positive)
        return cls(thresholds, tp, fp, fn, tn)

    def metrics(self, beta: float | None = None, costs: Costs | None = None) -> Scores:
        return count_metrics(self.tp, self.fp, self.fn, self.tn, beta, costs)


def choose_threshold(
    aim: float | str,
    is_positive: np.ndarray,
    scores: np.ndarray,
    beta: float | None = None,
    costs: Costs | None = None,
    weights: np.ndarray | None = None,
) -> tuple[float, bool]:
    """The threshold for a number, a metric or a constraint, and whether the aim could be met."""
    if not isinstance(aim, str):
        return float(aim), True
    candidates = _candidates(scores, weights)
    metrics = Sweep.at(candidates, is_positive, scores, weights).metrics(beta, costs)
    met = True
    if aim.isidentifier():
        gain = sign(aim) * metrics[aim]
    else:
        constraint = Criterion.parse(aim)
        value = metrics[constraint.metric].round(12)  # or 1 − 0.7 would be above 0.3
        allowed = constraint.holds(value)
        # Under a bound on precision or false alarms, what is left to gain is recall.
        wanted = "recall" if constraint.metric in ("precision", "fpr") else "precision"
        met = bool(allowed.any())
        gain = np.where(allowed, metrics[wanted], -1) if met else -np.abs(value - constraint.bound)
    gain = np.nan_to_num(gain, nan=-np.inf)
    tied = np.flatnonzero(gain == gain.max())
    return float(candidates[tied[np.nan_to_num(metrics["f1"][tied]).argmax()]]), met


def steady_f1_threshold(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The nearest to 0.5 whose F1 is within a standard error of the best.

    The very best for a label that is hard to tell gives it to nearly every row, to gain nothing.
    So unless the best clearly beats giving it to all, the threshold stays 0.5.
    """
    sweep = Sweep.at(_candidates(scores, weights), is_positive, scores, weights)
    best = (f1 := sweep.metrics()["f1"]).argmax()
    counted = (sweep.tp + sweep.fp + sweep.fn)[best] / (1 if weights is None else weights.mean())
    overlap = f1[best] / (2 - f1[best])  # the share of those rows that are true positives
    error = 2 / (1 + overlap) ** 2 * np.sqrt(ratio(overlap * (1 - overlap), counted, 0))
    if f1[best] - 2 * error <= f1[0]:
        return 0.5
    close = sweep.thresholds[f1 >= f1[best] - error]
    return float(close[np.abs(close - 0.5).argmin()])


def _candidates(scores: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Midway between neighbouring scores, so that rounding never moves a row across."""
    levels = np.unique(scores if weights is None else scores[weights > 0])
    return np.concatenate([[0], (levels[:-1] + levels[1:]) / 2, [(levels[-1] + 1) / 2]])
