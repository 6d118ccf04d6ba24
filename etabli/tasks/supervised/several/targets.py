"""Scoring several targets: each on the rows where it is known, and all of them together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.measurements import Groups
from etabli.engine.selection import Choice
from etabli.metrics.weighted import Scorer, Scores, with_weights
from etabli.metrics.whole import LabelTally, combine_target_scores, make_target_key
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.target import Scored, Target


class Part(NamedTuple):
    """One target's index, known rows, outputs and scorer."""

    number: int
    known: np.ndarray  # a mask of the rows that have this target
    scored: Scored
    scorer: Scorer


@dataclass
class Targets:
    """Several targets, with the same scoring methods as a single `Target`."""

    plan: Plan
    each: list[Target]

    def only(self, metric: str) -> Self:
        """Return a copy that computes no custom metric other than `metric`."""
        return replace(self, each=[target.only(metric) for target in self.each])

    def split(self, rows: Rows) -> Iterator[tuple[int, Target, np.ndarray, Rows]]:
        """Yield each target's index, the target, a mask of the rows that have it, and those rows.

        The rows come without their features. A target that no row has is skipped.
        """
        no_columns = rows.features[[]]
        for index, target in enumerate(self.each):
            target_values = rows.targets[[target.column.name]]
            if (known := target_values.iloc[:, 0].notna().to_numpy()).any():
                without_features = replace(
                    rows, features=no_columns, targets=target_values, others=no_columns
                )
                yield index, target, known, without_features[known]

    def answered(self, choice: Choice, outputs: np.ndarray) -> np.ndarray:
        """Return the outputs with each target's calibration applied."""
        calibrated = (
            target.answered(choice.targets[index], outputs[self.plan.outputs_of(index)])
            for index, target in enumerate(self.each)
        )
        return np.column_stack(list(calibrated))

    def scorer_of(
        self, choice: Choice, rows: Rows, outputs: np.ndarray, groups: Groups | None = None
    ) -> Scorer:
        """Return a scorer of raw outputs, using each target's chosen calibration and threshold."""
        parts = []
        for index, target, known, target_rows in self.split(rows):
            known_groups = {name: row_groups[known] for name, row_groups in (groups or {}).items()}
            target_outputs = outputs[self.plan.outputs_of(index)][known]
            scored = target.as_chosen(
                choice.targets[index], target_rows, target_outputs, known_groups
            )
            parts.append(Part(index, known, scored, target.scorer(scored)))
        return self.whole(parts, rows)

    def tuned_scorer(self, rows: Rows, outputs: np.ndarray, fold: np.ndarray) -> Scorer:
        """Return a scorer of the outputs, with each target's threshold tuned on these same rows."""
        parts = []
        for index, target, known, target_rows in self.split(rows):
            scored = target.as_tuned(
                target_rows, outputs[self.plan.outputs_of(index)][known], fold[known]
            )
            parts.append(Part(index, known, scored, target.scorer(scored)))
        return self.whole(parts, rows)

    def whole(self, parts: list[Part], rows: Rows) -> Scorer:
        """Combine the targets' scorers into one that gives the overall scores.

        Its result also holds each target's scores, under keys such as "0/f1".
        """
        tally = self.tally({part.number: (part.known, part.scored) for part in parts}, len(rows))

        def score(weights: np.ndarray) -> Scores:
            """Compute the overall scores and each target's, for each column of row weights."""
            scores_by_index = {part.number: part.scorer(weights[part.known]) for part in parts}
            scores = combine_target_scores(target_scores := list(scores_by_index.values()))
            if tally:
                scores = (
                    with_weights(lambda w: tally.scores(w, target_scores), rows.weights)(weights)
                    | scores
                )
            return scores | {
                make_target_key(metric, index): values
                for index, part_scores in scores_by_index.items()
                for metric, values in part_scores.items()
            }

        return score

    def tally(
        self, predictions: dict[int, tuple[np.ndarray, Scored]], rows: int
    ) -> LabelTally | None:
        """Count each row's right and wrong labels, for multi-label metrics.

        `predictions` has each target's mask of known rows and its outputs for them, by index.
        Returns None for regression targets.
        """
        tally = LabelTally(rows)
        for index, (known, scored) in predictions.items():
            if not isinstance(target := self.each[index], ClassTarget):
                return None
            tally.add(known, scored.actual, target.predicted(scored), target.positive)
        return tally
