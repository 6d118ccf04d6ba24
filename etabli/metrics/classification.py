"""Metrics of classifiers. Classes are numbered, and outputs hold one probability for each."""

import numpy as np

from etabli.metrics.weighted import Ranking, Scores, mean, mean_of_defined, ratio, tally

SMALLEST_PROBABILITY = 1e-15


def decide(probabilities: np.ndarray, positive: int | None, threshold: float | None) -> np.ndarray:
    """With two classes, a row is positive when its score is at least the threshold."""
    if positive is None or threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def count_metrics(
    tp: np.ndarray, fp: np.ndarray, fn: np.ndarray, tn: np.ndarray, beta: float | None = None
) -> Scores:
    """What follows from a confusion matrix. With no positive answer, precision and F1 are 0."""
    recall, specificity = ratio(tp, tp + fn), ratio(tn, tn + fp)
    scores = {
        "accuracy": ratio(tp + tn, tp + fp + fn + tn),
        "error_rate": ratio(fp + fn, tp + fp + fn + tn),
        "balanced_accuracy": mean_of_defined(np.stack([recall, specificity])),
        "precision": ratio(tp, tp + fp, 0),
        "recall": recall,
        "f1": ratio(2 * tp, 2 * tp + fp + fn, 0),
        "fpr": ratio(fp, fp + tn),
    }
    if beta:
        scores["f_beta"] = ratio((1 + beta**2) * tp, (1 + beta**2) * tp + beta**2 * fn + fp, 0)
    return scores


def row_losses(actual: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Cross-entropy. A class beyond the model's own, which it never saw, has probability 0."""
    is_known = actual < probabilities.shape[1]
    own = probabilities[np.arange(len(actual)), np.where(is_known, actual, 0)] * is_known
    return np.asarray(-np.log(own.clip(SMALLEST_PROBABILITY, 1)))


class ClassScorer:
    def __init__(
        self,
        actual: np.ndarray,
        probabilities: np.ndarray,
        positive: int | None = None,
        threshold: float | None = None,
        beta: float | None = None,
    ) -> None:
        self.positive, self.beta = positive, beta
        count = max(probabilities.shape[1], int(actual.max()) + 1)
        predicted = decide(probabilities, positive, threshold)
        self.actual, self.predicted = tally(actual, count), tally(predicted, count)
        self.right = tally(actual, count, (actual == predicted).astype(float))
        self.losses = row_losses(actual, probabilities)
        probabilities = np.pad(probabilities, [(0, 0), (0, count - probabilities.shape[1])])
        ranked = list(range(count)) if positive is None else [positive]
        self.rankings = [Ranking(actual == one, probabilities[:, one]) for one in ranked]
        self.squared = ((probabilities[:, ranked] - (actual[:, None] == ranked)) ** 2).sum(axis=1)

    def by_class(self, weights: np.ndarray) -> Scores:
        """Each class against the rest: one row for each class."""
        tp, actual, predicted = (m @ weights for m in (self.right, self.actual, self.predicted))
        rest = actual.sum(axis=0) - actual - predicted + tp
        scores = count_metrics(tp, predicted - tp, actual - tp, rest, self.beta)
        return scores | {"rows": actual, "right": tp, "predicted": predicted}

    def __call__(self, weights: np.ndarray) -> Scores:
        classes = self.by_class(weights)
        accuracy = ratio(classes["right"].sum(axis=0), classes["rows"].sum(axis=0))
        areas = np.array([ranking(weights) for ranking in self.rankings])
        occurs = classes["rows"] + classes["predicted"] > 0

        def summary(name: str) -> np.ndarray:
            if self.positive is not None:
                return np.asarray(classes[name][self.positive])
            return mean_of_defined(np.where(occurs, np.nan_to_num(classes[name]), np.nan))

        names = ["precision", "recall", "f1", *(["f_beta"] if self.beta else []), "fpr"]
        return {
            "roc_auc": mean_of_defined(areas[:, 0]),
            "accuracy": accuracy,
            "error_rate": 1 - accuracy,
            "balanced_accuracy": mean_of_defined(classes["recall"]),
            **{name: summary(name) for name in names},
            "average_precision": mean_of_defined(areas[:, 1]),
            "log_loss": mean(self.losses, weights),
            "brier": mean(self.squared, weights),
        }
