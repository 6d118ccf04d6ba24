"""Several targets, scored each on the rows that have it, and as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.measurements import Groups
from etabli.engine.selection import Choice
from etabli.metrics.weighted import Scorer, Scores, with_weights
from etabli.metrics.whole import LabelTally, over_targets, part_name
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.target import Scored, Target


class Part(NamedTuple):
    number: int
    known: np.ndarray  # a mask of the rows that have this target
    scored: Scored
    scorer: Scorer


@dataclass
class Targets:
    """It scores where a `Target` would, by the same methods."""

    plan: Plan
    each: list[Target]

    def only(self, metric: str) -> Self:
        return replace(self, each=[one.only(metric) for one in self.each])

    def split(self, rows: Rows) -> Iterator[tuple[int, Target, np.ndarray, Rows]]:
        """Each target that any of these rows has, with those rows and none of their features."""
        nothing = rows.features[[]]
        for index, target in enumerate(self.each):
            own = rows.targets[[target.column.name]]
            if (known := own.iloc[:, 0].notna().to_numpy()).any():
                light = replace(rows, features=nothing, targets=own, others=nothing)
                yield index, target, known, light[known]

    def answered(self, choice: Choice, outputs: np.ndarray) -> np.ndarray:
        own = (
            target.answered(choice.targets[index], outputs[self.plan.outputs_of(index)])
            for index, target in enumerate(self.each)
        )
        return np.column_stack(list(own))

    def scorer_of(
        self, choice: Choice, rows: Rows, outputs: np.ndarray, groups: Groups | None = None
    ) -> Scorer:
        parts = []
        for index, target, known, own in self.split(rows):
            of_known = {name: one[known] for name, one in (groups or {}).items()}
            answers = outputs[self.plan.outputs_of(index)][known]
            scored = target.as_chosen(choice.targets[index], own, answers, of_known)
            parts.append(Part(index, known, scored, target.scorer(scored)))
        return self.whole(parts, rows)

    def tuned_scorer(self, rows: Rows, outputs: np.ndarray, fold: np.ndarray) -> Scorer:
        parts = []
        for index, target, known, own in self.split(rows):
            scored = target.as_tuned(own, outputs[self.plan.outputs_of(index)][known], fold[known])
            parts.append(Part(index, known, scored, target.scorer(scored)))
        return self.whole(parts, rows)

    def whole(self, parts: list[Part], rows: Rows) -> Scorer:
        """Its scores hold each target's too, under `part_name`."""
        tally = self.tally({one.number: (one.known, one.scored) for one in parts}, len(rows))

        def score(weights: np.ndarray) -> Scores:
            each = {one.number: one.scorer(weights[one.known]) for one in parts}
            scores = over_targets(own := list(each.values()))
            if tally:
                scores = (
                    with_weights(lambda w: tally.scores(w, own), rows.weights)(weights) | scores
                )
            return scores | {part_name(k, n): v for n, one in each.items() for k, v in one.items()}

        return score

    def tally(self, answers: dict[int, tuple[np.ndarray, Scored]], rows: int) -> LabelTally | None:
        """From each target's mask of its rows, and its answers for those. None for numbers."""
        tally = LabelTally(rows)
        for index, (known, scored) in answers.items():
            if not isinstance(target := self.each[index], ClassTarget):
                return None
            tally.add(known, scored.actual, target.predicted(scored), target.positive)
        return tally
