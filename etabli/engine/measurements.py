"""Test scores, with their bootstrap confidence intervals and comparisons between models."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.rows import Rows
from etabli.data.value_bands import MISSING, fit_value_bands
from etabli.engine.scoring import score_by_label
from etabli.engine.training_set import TrainingSet
from etabli.metrics.bootstrap import (
    compare,
    cut_time_blocks,
    interval,
    resample,
    widen_for_few_units,
)
from etabli.metrics.shares import SHARES, count_trials, widen_share_interval
from etabli.metrics.weighted import Scorer, Scores, score_unweighted
from etabli.metrics.whole import select_target_scores
from etabli.settings.sections import Settings

FEWEST_TRUSTED_ROWS, FEWEST_TRUSTED_GROUPS = 200, 30
# With fewer rows, groups or non-majority target values than these, the bootstrap varies too
# little for one model to be declared better than another.
FEWEST_COMPARED_ROWS, FEWEST_COMPARED_GROUPS, FEWEST_UNLIKE_THE_REST = 20, 6, 5
VALIDATION_RESAMPLES, MOST_RESAMPLED_CELLS, FEWEST_VALIDATED_UNITS = (40, 200), 20_000_000, 3
UNLIMITED = (-np.inf, np.inf)

Groups = dict[str, pd.Series]  # for each column of evaluate.groups, each row's group


class Measurements:
    """Each model's metrics on the test rows, and on bootstrap resamples that all models share.

    Groups are resampled whole. Without groups, rows with a time are resampled in blocks.
    """

    def __init__(self, scorers: dict[str, Scorer], test: Rows, settings: Settings) -> None:
        self.test = test
        self._limits: dict[str, tuple[float, float]] = {}
        self.units = np.arange(len(test)) if test.groups is None else test.groups
        self._scores = {
            name: score_unweighted(scorer, len(test)) for name, scorer in scorers.items()
        }
        # With a single group, every resample would be the same. Resample its rows instead.
        resampling_units = self.units if len(np.unique(self.units)) > 1 else np.arange(len(test))
        blocks = (
            None if test.times is None or test.groups is not None else cut_time_blocks(test.times)
        )
        # A custom metric may not be thread-safe.
        threads = 1 if settings.evaluate.metrics else settings.compute.jobs
        resampling_units, count = (
            resampling_units if blocks is None else blocks,
            settings.evaluate.resamples,
        )
        self._resampled = resample(scorers, resampling_units, count, settings.seed, threads)
        for name, resampled in self._resampled.items() if blocks is not None else ():
            self._resampled[name] = widen_for_few_units(
                resampled, self._scores[name], len(np.unique(resampling_units))
            )
        self._focus(None, test.targets)

    def _focus(self, index: int | None, targets: pd.DataFrame) -> None:
        """Set the public scores to those of the target at `index`, or to the overall ones for None.

        This also decides whether the test is large enough for comparisons to be conclusive.
        """
        self.scores = {
            name: select_target_scores(scores, index) for name, scores in self._scores.items()
        }
        self.resampled = {
            name: select_target_scores(scores, index) for name, scores in self._resampled.items()
        }
        has_shares = any(metric in SHARES for scores in self.scores.values() for metric in scores)
        groups = self.test.groups if index is None else None
        self._class_sizes = _count_class_sizes(targets, groups) if has_shares else np.empty(0)
        minority_counts = [
            column.count() - column.value_counts().max() for _, column in targets.items()
        ]
        self.is_conclusive = (
            len(targets) >= FEWEST_COMPARED_ROWS
            and len(np.unique(self.units)) >= FEWEST_COMPARED_GROUPS
            and not (
                minority_counts and all(count < FEWEST_UNLIKE_THE_REST for count in minority_counts)
            )
        )

    def extend_to(
        self, whole: Rows, scores: dict[str, dict[str, float]], is_weighted: bool
    ) -> None:
        """Turn the measurements of a sample into those of the `whole` test, which has `scores`.

        A score varies with the square root of its number of independent units, so the resamples
        are drawn in by that factor. More rows of the same periods or groups add no units. A sample
        that `is_weighted` already varies as the whole test does.
        """
        factor = 1 if is_weighted else np.sqrt(_count_units(self.test) / _count_units(whole))
        for name, resampled in self._resampled.items():
            self._resampled[name] = {
                metric: scores[name][metric] + factor * (values - self._scores[name][metric])
                for metric, values in resampled.items()
            }
        self.test, self._scores = whole, scores
        self._limits = dict.fromkeys(SHARES, (0, 1))
        self._focus(None, whole.targets)

    def of_target(self, index: int) -> Self:
        """Return the measurements of one of several targets, from the same resamples."""
        part = copy.copy(self)
        part._focus(index, self.test.targets.iloc[:, [index]].dropna())
        return part

    def with_resamples(
        self, drawn: dict[str, Scores], limits: dict[str, tuple[float, float]], is_conclusive: bool
    ) -> Self:
        """Return a copy that uses `drawn` as its resampled scores.

        This is for a test that can't be bootstrapped. Its intervals are clipped to `limits`.
        """
        other = copy.copy(self)
        other.resampled, other._limits, other.is_conclusive = drawn, limits, is_conclusive
        return other

    def interval(self, name: str, metric: str) -> list[float] | None:
        """Return the 95% confidence interval of a model's metric, or None if it is undefined.

        For a proportion, such as accuracy, the bootstrap interval is widened to Wilson's.
        """
        resampled, score = self.resampled[name][metric], self.scores[name][metric]
        bounds = interval(resampled.clip(*self._limits.get(metric, UNLIMITED)))
        if bounds and metric in SHARES and len(self._class_sizes):
            return widen_share_interval(
                bounds, score, resampled, count_trials(metric, self._class_sizes)
            )
        return bounds

    def of(self, name: str, metric: str | None, rivals: dict[str, str]) -> dict[str, Any]:
        """Return one model's test scores, intervals and comparisons, for the leaderboard.

        `rivals` names the model to compare with for each role. Without a `metric`, nothing is
        compared.
        """
        resampled = self.resampled[name]
        entries: dict[str, Any] = {
            "test": self.scores[name],
            "interval": {metric: self.interval(name, metric) for metric in resampled},
        }
        if metric:
            entries["comparison"] = {
                role: compare(
                    metric,
                    self.scores[name][metric] - self.scores[rival][metric],
                    interval(resampled[metric] - self.resampled[rival][metric]),
                    rival,
                    self.is_conclusive,
                )
                for role, rival in rivals.items()
                if rival != name
            }
        return entries

    def small_test_warning(self, reason: str | None = None, unit: str | None = None) -> list[str]:
        """Return a warning if the test has too few groups or rows, else an empty list.

        `reason` describes another shortage to warn about, and `unit` is the word for a group.
        """
        if (groups := len(np.unique(self.units))) < min(FEWEST_TRUSTED_GROUPS, len(self.units)):
            reason = counted(groups, unit or "group", unit)
        elif len(self.units) < FEWEST_TRUSTED_ROWS:
            reason = counted(len(self.units), "row" if groups < len(self.units) else unit or "row")
        if reason is None:
            return []
        return [
            f"The test has only {reason}: the intervals are rough and may be too narrow. "
            "Trust validation more than small differences on the test."
        ]


def resample_validation(
    scorers: dict[str, Scorer], rows: Rows, metric: str
) -> dict[str, np.ndarray]:
    """Return each scorer's metric on resamples that depend only on the rows, and on no seed.

    The result is empty if the rows have too few independent units, or the metric is undefined.
    """
    units = choose_units(rows)
    if (count := len(np.unique(units))) < FEWEST_VALIDATED_UNITS:
        return {}
    resamples = int(np.clip(MOST_RESAMPLED_CELLS // len(rows), *VALIDATION_RESAMPLES))
    drawn = resample(scorers, units, resamples, seed=0)
    values = {name: scores.get(metric, np.array([np.nan])) for name, scores in drawn.items()}
    if not all(np.isfinite(one).any() for one in values.values()):
        return {}
    return widen_for_few_units(
        values, {name: float(np.nanmean(values[name])) for name in values}, count
    )


def _count_units(rows: Rows) -> int:
    """Count the groups, the periods or the rows that a bootstrap draws."""
    return (
        len(rows)
        if rows.groups is None and rows.times is None
        else len(pd.unique(choose_units(rows)))
    )


def choose_units(rows: Rows) -> np.ndarray:
    """Return a code for each row. Rows of one group, or of one period, are resampled together."""
    if rows.groups is not None:
        return rows.groups
    blocks = None if rows.times is None else cut_time_blocks(rows.times)
    return np.arange(len(rows)) if blocks is None else blocks


def _count_class_sizes(targets: pd.DataFrame, groups: np.ndarray | None) -> np.ndarray:
    """Count each class's rows, or its groups. With several targets, all rows count as one class."""
    if targets.shape[1] != 1:
        return np.array([len(targets)] if targets.shape[1] else [])
    if groups is None:
        return np.asarray(
            targets.iloc[:, 0].value_counts().sort_index().loc[lambda n: n > 0], float
        )
    return np.asarray(pd.Series(groups).groupby(targets.iloc[:, 0].to_numpy()).nunique(), float)


def assign_groups(rows: Rows, training: TrainingSet, settings: Settings) -> Groups:
    """Return each row's group for each column of evaluate.groups.

    Numbers are put in bands that come from the training rows. Missing values form their own group.
    """
    names = [
        training.plan.table.column(name, "evaluate.groups") for name in settings.evaluate.groups
    ]
    return {
        name: fit_value_bands(training.rows.column(name))(rows.column(name)).fillna(MISSING)
        for name in names
    }


def sort_groups(table: dict[str, Any], training: TrainingSet, name: str) -> dict[str, Any]:
    """Return a table of scores by group with its groups sorted: lowest first, missing last."""
    order = fit_value_bands(training.rows.column(name)).in_order(set(table["values"]) - {MISSING})
    rows = {
        group: table["values"][group] for group in [*order, MISSING] if group in table["values"]
    }
    return table | {"values": rows}


def score_groups(
    scorer: Scorer, rows: Rows, training: TrainingSet, settings: Settings
) -> dict[str, Any]:
    """Return a model's `groups` entry for the leaderboard, or {} without evaluate.groups."""
    tables = {
        name: sort_groups(
            {"values": score_by_label(labels, scorer).to_dict("index")}, training, name
        )
        for name, labels in assign_groups(rows, training, settings).items()
    }
    return {"groups": tables} if tables else {}
