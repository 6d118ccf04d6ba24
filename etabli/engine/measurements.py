"""Test scores, with their intervals and comparisons."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.rows import Rows
from etabli.data.value_bands import MISSING, bands
from etabli.engine.scoring import scores_by
from etabli.engine.training_set import TrainingSet
from etabli.metrics.bootstrap import compare, for_few_units, interval, resample, time_blocks
from etabli.metrics.shares import SHARES, trials_of, widened
from etabli.metrics.weighted import Scorer, Scores, unweighted
from etabli.metrics.whole import part_of
from etabli.settings.sections import Settings

FEWEST_TRUSTED_ROWS, FEWEST_TRUSTED_GROUPS = 200, 30
# Resamples of fewer hold too little of what could have happened for one model to be called better.
FEWEST_COMPARED_ROWS, FEWEST_COMPARED_GROUPS, FEWEST_UNLIKE_THE_REST = 20, 6, 5
UNLIMITED = (-np.inf, np.inf)

Groups = dict[str, pd.Series]  # for each column of evaluate.groups, each row's group


class Measurements:
    """Each scorer's metrics on the test rows, and on the same resamples of them."""

    def __init__(self, scorers: dict[str, Scorer], test: Rows, settings: Settings) -> None:
        self.test = test
        self._limits: dict[str, tuple[float, float]] = {}
        self.units = np.arange(len(test)) if test.groups is None else test.groups
        self._scores = {name: unweighted(scorer, len(test)) for name, scorer in scorers.items()}
        # Every resample of one group would be the same, and its interval a point.
        drawn = self.units if len(np.unique(self.units)) > 1 else np.arange(len(test))
        blocks = None if test.times is None or test.groups is not None else time_blocks(test.times)
        # The user's own metric may not bear threads.
        threads = 1 if settings.evaluate.metrics else settings.compute.jobs
        drawn, count = drawn if blocks is None else blocks, settings.evaluate.resamples
        self._resampled = resample(scorers, drawn, count, settings.seed, threads)
        for name, own in self._resampled.items() if blocks is not None else ():
            self._resampled[name] = for_few_units(own, self._scores[name], len(np.unique(drawn)))
        self._focus(None, test.targets)

    def _focus(self, index: int | None, targets: pd.DataFrame) -> None:
        self.scores = {name: part_of(one, index) for name, one in self._scores.items()}
        self.resampled = {name: part_of(one, index) for name, one in self._resampled.items()}
        has_shares = any(metric in SHARES for own in self.scores.values() for metric in own)
        groups = self.test.groups if index is None else None
        self._class_sizes = _class_sizes(targets, groups) if has_shares else np.empty(0)
        unlike = [column.count() - column.value_counts().max() for _, column in targets.items()]
        self.is_conclusive = (
            len(targets) >= FEWEST_COMPARED_ROWS
            and len(np.unique(self.units)) >= FEWEST_COMPARED_GROUPS
            and not (unlike and all(count < FEWEST_UNLIKE_THE_REST for count in unlike))
        )

    def of_target(self, index: int) -> Self:
        """Of one among several, from the same resamples."""
        part = copy.copy(self)
        part._focus(index, self.test.targets.iloc[:, [index]].dropna())
        return part

    def with_resamples(
        self, drawn: dict[str, Scores], limits: dict[str, tuple[float, float]], is_conclusive: bool
    ) -> Self:
        """For a test that can't be resampled. Its intervals are held within `limits`."""
        other = copy.copy(self)
        other.resampled, other._limits, other.is_conclusive = drawn, limits, is_conclusive
        return other

    def interval(self, name: str, metric: str) -> list[float] | None:
        drawn, score = self.resampled[name][metric], self.scores[name][metric]
        bounds = interval(drawn.clip(*self._limits.get(metric, UNLIMITED)))
        if bounds and metric in SHARES and len(self._class_sizes):
            return widened(bounds, score, drawn, trials_of(metric, self._class_sizes))
        return bounds

    def of(self, name: str, metric: str | None, rivals: dict[str, str]) -> dict[str, Any]:
        """One model's entries in the leaderboard. `rivals` names a model for each role."""
        own = self.resampled[name]
        entries: dict[str, Any] = {
            "test": self.scores[name],
            "interval": {metric: self.interval(name, metric) for metric in own},
        }
        if metric:
            entries["comparison"] = {
                role: compare(
                    metric,
                    self.scores[name][metric] - self.scores[rival][metric],
                    interval(own[metric] - self.resampled[rival][metric]),
                    rival,
                    self.is_conclusive,
                )
                for role, rival in rivals.items()
                if rival != name
            }
        return entries

    def small_test_warning(self, reason: str | None = None, unit: str | None = None) -> list[str]:
        if (groups := len(np.unique(self.units))) < min(FEWEST_TRUSTED_GROUPS, len(self.units)):
            reason = counted(groups, unit or "group", unit)
        elif len(self.units) < FEWEST_TRUSTED_ROWS:
            reason = counted(len(self.units), "row")
        if reason is None:
            return []
        return [
            f"The test has only {reason}: the intervals are rough and may be too narrow. "
            "Trust validation more than small differences on the test."
        ]


def _class_sizes(targets: pd.DataFrame, groups: np.ndarray | None) -> np.ndarray:
    """Count each class's rows, or its groups. Of several targets, the rows count as one class."""
    if targets.shape[1] != 1:
        return np.array([len(targets)] if targets.shape[1] else [])
    units = pd.Series(np.arange(len(targets)) if groups is None else groups)
    return np.asarray(units.groupby(targets.iloc[:, 0].to_numpy()).nunique(), float)


def groups_of(rows: Rows, training: TrainingSet, settings: Settings) -> Groups:
    names = [training.plan.table.column(one, "evaluate.groups") for one in settings.evaluate.groups]
    return {
        name: bands(training.rows.column(name))(rows.column(name)).fillna(MISSING) for name in names
    }


def in_their_order(table: dict[str, Any], training: TrainingSet, name: str) -> dict[str, Any]:
    """A table of scores by group, with numbers and their bands from the lowest up."""
    order = bands(training.rows.column(name)).in_order(set(table["values"]) - {MISSING})
    rows = {one: table["values"][one] for one in [*order, MISSING] if one in table["values"]}
    return table | {"values": rows}


def group_scores(
    scorer: Scorer, rows: Rows, training: TrainingSet, settings: Settings
) -> dict[str, Any]:
    """Give a model's entry `groups` in the leaderboard, if evaluate.groups names any column."""
    tables = {
        name: in_their_order({"values": scores_by(labels, scorer).to_dict("index")}, training, name)
        for name, labels in groups_of(rows, training, settings).items()
    }
    return {"groups": tables} if tables else {}
