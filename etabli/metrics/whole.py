"""The scores of several targets as a whole."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from etabli.metrics.inputs import ClassCounts, LabelCounts
from etabli.metrics.registry import METRICS, measure
from etabli.metrics.weighted import Scores, mean_of_defined


def over_targets(parts: Sequence[Mapping[str, Any]]) -> Scores:
    """Each metric that any of them has, as a mean or as the worst."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: combine(np.array([part[name] for part in parts if name in part], float))
        for name in names
        # A worker has no entry for a metric of the study's own.
        if (combine := METRICS[name].over_targets if name in METRICS else mean_of_defined)
    }


class LabelTally:
    """Each row's answers, counted over its labels."""

    def __init__(self, rows: int) -> None:
        self.counts = np.zeros((5, rows))

    def add(
        self, known: np.ndarray, actual: np.ndarray, predicted: np.ndarray, positive: int | None
    ) -> None:
        """With more than two classes, a wrong answer is a false alarm of one and a miss of one."""
        is_right, every = actual == predicted, np.ones(len(actual), bool)
        has, said = (
            (every, every) if positive is None else (actual == positive, predicted == positive)
        )
        self.counts[:, known] += [
            is_right & has,
            ~is_right & said,
            ~is_right & has,
            ~is_right,
            every,
        ]

    def scores(self, weights: np.ndarray, parts: Sequence[Mapping[str, Any]]) -> Scores:
        tp, fp, fn = self.counts[:3] @ weights
        f1s = np.array([part["f1"] for part in parts], float).reshape(len(parts), -1)
        pooled = ClassCounts(tp, fp, fn, np.zeros_like(tp))
        return measure(LabelCounts(weights, f1s, pooled, *self.counts[3:]))


def part_name(metric: str, index: int) -> str:
    """Of one target's metric, among the scores of the whole. No metric's name has a slash."""
    return f"{index}/{metric}"


def part_of(scores: dict[str, Any], index: int | None) -> dict[str, Any]:
    """Those of one target, or with None those of the whole."""
    wanted = "" if index is None else str(index)
    split = ((*name.rpartition("/"), value) for name, value in scores.items())
    return {metric: value for own, _, metric, value in split if own == wanted}
