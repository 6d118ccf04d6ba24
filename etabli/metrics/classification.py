"""The scoring of classifiers. Classes are numbered, and outputs have a probability for each."""

import numpy as np

from etabli.metrics.inputs import ClassCounts, Confusion, Probabilities, RankedCounts
from etabli.metrics.registry import measure, sort_scores
from etabli.metrics.weighted import Scores, mean_of_defined, tally
from etabli.settings.sections import Costs

SMALLEST_PROBABILITY = 1e-15


def decide_classes(
    probabilities: np.ndarray, positive: int | None, threshold: float | None
) -> np.ndarray:
    """Return each row's predicted class.

    With a positive class and a threshold, a row is positive if its probability is at least the
    threshold. Otherwise the most probable class is predicted.
    """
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
    """Compute every metric that follows from a confusion matrix of two classes."""
    both = Confusion(np.stack([tp, tn]), np.stack([fp, fn]), np.stack([fn, fp]), np.stack([tn, tp]))
    return sort_scores(measure(both) | measure(ClassCounts(tp, fp, fn, tn, beta, costs)))


def compute_cross_entropies(actual: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return each row's cross-entropy. A class that the model never saw has probability 0."""
    is_known = actual < probabilities.shape[1]
    of_true_class = probabilities[np.arange(len(actual)), np.where(is_known, actual, 0)] * is_known
    return np.asarray(-np.log(of_true_class.clip(SMALLEST_PROBABILITY, 1)))


class Ranking:
    """Rows sorted once by score. Calling it with row weights gives their `RankedCounts`."""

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
        positives, negatives = self.positives @ weights, self.negatives @ weights
        return RankedCounts(
            positives,
            self.tied @ weights,
            positives.cumsum(axis=0),
            negatives.cumsum(axis=0),
            self.top,
        )


class ClassScorer:
    """A scorer of a classifier's probabilities. Calling it with row weights gives the scores.

    Without a positive class, the metrics of one class are averaged over the classes.
    """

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
        predicted = decide_classes(probabilities, positive, threshold)
        self.actual, self.predicted = tally(actual, count), tally(predicted, count)
        self.right = tally(actual, count, (actual == predicted).astype(float))
        self.losses = compute_cross_entropies(actual, probabilities)
        probabilities = np.pad(probabilities, [(0, 0), (0, count - probabilities.shape[1])])
        ranked = list(range(count)) if positive is None else [positive]
        self.rankings = [Ranking(actual == code, probabilities[:, code], top) for code in ranked]
        self.squared = ((probabilities[:, ranked] - (actual[:, None] == ranked)) ** 2).sum(axis=1)

    def by_class(self, weights: np.ndarray) -> ClassCounts:
        """Return the confusion matrix of each class against the rest, one row per class."""
        tp, actual, predicted = (
            matrix @ weights for matrix in (self.right, self.actual, self.predicted)
        )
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
            name: mean_of_defined(np.array([class_scores[name] for class_scores in areas]))
            for name in areas[0]
        }
        rows = Probabilities(weights, self.codes, self.probabilities, self.losses, self.squared)
        return sort_scores(scores | measure(rows))
