"""Scoring classifiers. Classes are numbered, and outputs hold one probability for each."""

import numpy as np

from etabli.metrics.inputs import ClassCounts, Confusion, Probabilities, RankedCounts
from etabli.metrics.registry import in_order, measure
from etabli.metrics.weighted import Scores, mean_of_defined, tally
from etabli.settings.sections import Costs

SMALLEST_PROBABILITY = 1e-15


def decide(probabilities: np.ndarray, positive: int | None, threshold: float | None) -> np.ndarray:
    """With two classes, a row is positive when its score is at least the threshold."""
    if positive is None or threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def count_metrics(
    tp: np.ndarray,
    fp: np.ndarray,
    fn: np.ndarray,
    tn: np.ndarray,
    beta: float | None = None,
    costs: Costs | None = None,
) -> Scores:
    """All that follows from a confusion matrix of two classes."""
    both = Confusion(np.stack([tp, tn]), np.stack([fp, fn]), np.stack([fn, fp]), np.stack([tn, tp]))
    return in_order(measure(both) | measure(ClassCounts(tp, fp, fn, tn, beta, costs)))


def row_losses(actual: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Cross-entropy. A class beyond the model's own, which it never saw, has probability 0."""
    is_known = actual < probabilities.shape[1]
    own = probabilities[np.arange(len(actual)), np.where(is_known, actual, 0)] * is_known
    return np.asarray(-np.log(own.clip(SMALLEST_PROBABILITY, 1)))


class Ranking:
    """Scores sorted once, to be counted under any weights."""

    def __init__(
        self, is_positive: np.ndarray, scores: np.ndarray, top: float | None = None
    ) -> None:
        self.top = top
        levels = np.unique(-scores[is_positive])  # the positives' scores, best first
        index = np.searchsorted(levels, -scores)
        is_tied = np.append(levels, np.nan)[index] == -scores
        size = len(levels) + 1
        self.positives = tally(index, size, is_positive.astype(float))
        self.negatives = tally(index, size, (~is_positive).astype(float))
        self.tied = tally(index, size, (~is_positive & is_tied).astype(float))
        for matrix in (self.positives, self.negatives, self.tied):
            matrix.eliminate_zeros()

    def __call__(self, weights: np.ndarray) -> RankedCounts:
        found, alarms = self.positives @ weights, self.negatives @ weights
        return RankedCounts(
            found, self.tied @ weights, found.cumsum(axis=0), alarms.cumsum(axis=0), self.top
        )


class ClassScorer:
    def __init__(
        self,
        actual: np.ndarray,
        probabilities: np.ndarray,
        positive: int | None = None,
        threshold: float | None = None,
        beta: float | None = None,
        costs: Costs | None = None,
        top: float | None = None,
    ) -> None:
        self.positive, self.beta, self.costs = positive, beta, costs
        self.codes, self.probabilities = actual, probabilities
        count = max(probabilities.shape[1], int(actual.max()) + 1)
        predicted = decide(probabilities, positive, threshold)
        self.actual, self.predicted = tally(actual, count), tally(predicted, count)
        self.right = tally(actual, count, (actual == predicted).astype(float))
        self.losses = row_losses(actual, probabilities)
        probabilities = np.pad(probabilities, [(0, 0), (0, count - probabilities.shape[1])])
        ranked = list(range(count)) if positive is None else [positive]
        self.rankings = [Ranking(actual == one, probabilities[:, one], top) for one in ranked]
        self.squared = ((probabilities[:, ranked] - (actual[:, None] == ranked)) ** 2).sum(axis=1)

    def by_class(self, weights: np.ndarray) -> ClassCounts:
        """Each class against the rest: one row for each class."""
        tp, actual, predicted = (m @ weights for m in (self.right, self.actual, self.predicted))
        rest = actual.sum(axis=0) - actual - predicted + tp
        return ClassCounts(tp, predicted - tp, actual - tp, rest, self.beta, self.costs)

    def __call__(self, weights: np.ndarray) -> Scores:
        counts = self.by_class(weights)
        scores = measure(Confusion(**vars(counts)))
        occurs = counts.tp + counts.fp + counts.fn > 0
        for name, values in measure(counts).items():
            if self.positive is None:
                scores[name] = mean_of_defined(np.where(occurs, np.nan_to_num(values), np.nan))
            else:
                scores[name] = values[self.positive]
        areas = [measure(ranking(weights)) for ranking in self.rankings]
        scores |= {
            name: mean_of_defined(np.array([one[name] for one in areas])) for name in areas[0]
        }
        rows = Probabilities(weights, self.codes, self.probabilities, self.losses, self.squared)
        return in_order(scores | measure(rows))
