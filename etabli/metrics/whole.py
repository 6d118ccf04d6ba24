"""The combined scores of several targets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from etabli.metrics.inputs import ClassCounts, LabelCounts
from etabli.metrics.registry import METRICS, measure
from etabli.metrics.weighted import Scores, mean_of_defined


def combine_target_scores(parts: Sequence[Mapping[str, Any]]) -> Scores:
    """Combine the targets' scores into one per metric, as their mean or as the worst.

    Metrics in the targets' own units, such as RMSE, can't be combined and are left out.
    """
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: combine(np.array([part[name] for part in parts if name in part], float))
        for name in names
        # In a worker, the registry has no entries for the user's metrics.
        if (combine := METRICS[name].over_targets if name in METRICS else mean_of_defined)
    }


class LabelTally:
    """Each row's right and wrong predictions, counted over its labels."""

    def __init__(self, rows: int) -> None:
        self.counts = np.zeros((5, rows))

    def add(
        self, known: np.ndarray, actual: np.ndarray, predicted: np.ndarray, positive: int | None
    ) -> None:
        """Count one label's predictions, for the rows whose true value is `known`.

        With more than two classes, a wrong prediction counts as both a false positive of one class
        and a false negative of another.
        """
        is_right, every = actual == predicted, np.ones(len(actual), bool)
        is_positive, is_predicted_positive = (
            (every, every) if positive is None else (actual == positive, predicted == positive)
        )
        self.counts[:, known] += [
            is_right & is_positive,
            ~is_right & is_predicted_positive,
            ~is_right & is_positive,
            ~is_right,
            every,
        ]

    def scores(self, weights: np.ndarray, parts: Sequence[Mapping[str, Any]]) -> Scores:
        """Return the multi-label metrics. `parts` has each label's own scores."""
        tp, fp, fn = self.counts[:3] @ weights
        f1s = np.array([part["f1"] for part in parts], float).reshape(len(parts), -1)
        pooled = ClassCounts(tp, fp, fn, np.zeros_like(tp))
        return measure(LabelCounts(weights, f1s, pooled, *self.counts[3:]))


def make_target_key(metric: str, index: int) -> str:
    """Return the key of one target's metric among the combined scores, such as "0/f1".

    No metric's name contains a slash, so the keys can't collide.
    """
    return f"{index}/{metric}"


def select_target_scores(scores: dict[str, Any], index: int | None) -> dict[str, Any]:
    """Return the scores of the target at `index`, or the combined scores if it is None."""
    wanted = "" if index is None else str(index)
    split = ((*name.rpartition("/"), value) for name, value in scores.items())
    return {metric: value for prefix, _, metric, value in split if prefix == wanted}
