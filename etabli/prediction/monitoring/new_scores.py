"""The scores of new labelled rows. If there are very many, a random sample is scored."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import counted
from etabli.core.phrases import format_number
from etabli.data.schema import find_column
from etabli.data.time_split import parse_time
from etabli.data.value_bands import MISSING, fit_value_bands
from etabli.engine.measurements import Measurements
from etabli.engine.reference import OnTest
from etabli.metrics.registry import METRICS, sign
from etabli.prediction import labelled_rows
from etabli.prediction.stored_model import StoredModel
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Settings
from etabli.tasks import create_task

MOST_ROWS = 200_000
WIDTH = 2 * 1.96  # the width of a 95% interval, in standard errors
SURE_FALL, NOTABLE_FALL = 3, 0.02  # in standard errors, and as a share of the test's score
FEW_TEST_ROWS = 100  # the assumed size of the test set, if the model did not record it


class NewScores:
    """An accumulator that collects labelled rows chunk by chunk, and then scores them."""

    def __init__(self, stored: StoredModel, settings: Settings) -> None:
        self.stored, self.settings, self.plan = stored, settings, stored.plan
        named = (find_column(name, self.plan.table.columns) for name in settings.evaluate.groups)
        self.groups = list(filter(None, named))
        self.noun = "target" if self.plan.has_several_targets else self.plan.target.name
        self.hashes = stored.learned_hashes()
        self.kept = [*labelled_rows.list_scoring_columns(self.plan, settings), *self.groups]
        self.rng = np.random.default_rng([settings.seed, 8])
        self.sample: tuple[pd.DataFrame, np.ndarray, np.ndarray] | None = None
        self.count = self.learned = self.unusable = 0

    @property
    def columns(self) -> list[str]:
        """The columns to read besides the features, to score rows and recognise training rows."""
        return [*self.kept, *(self.hashes.columns if self.hashes else [])]

    def add(self, rows: pd.DataFrame, outputs: np.ndarray) -> None:
        """Add the rows of a chunk that can be scored, keeping a uniform sample of `MOST_ROWS`."""
        if not labelled_rows.has_a_target(rows, self.plan):
            return
        if self.plan.last_time and self.plan.time in rows:
            # Earlier snapshots were in the study, and the latest ones have no label yet.
            times = rows[self.plan.time]
            is_new = times > parse_time(self.plan.last_time, times.dtype.kind == "M", "split.time")
            is_new = (
                is_new & rows[self.plan.table.targets[0]].notna().groupby(times).transform("any")
            ).to_numpy(bool)
            if self.hashes:  # a refit's labels reach into the first of the newer ones
                is_new = is_new & ~self.hashes.holds(rows, self.plan)
            rows, outputs = rows[is_new], outputs[is_new]
        usable = labelled_rows.can_be_scored(rows, self.plan)
        rows, outputs, random_keys = rows[usable], outputs[usable], self.rng.random(usable.sum())
        self.count, self.unusable = self.count + len(rows), self.unusable + int((~usable).sum())
        if self.hashes:
            self.learned += int(self.hashes.holds(rows, self.plan).sum())
        rows = rows[[name for name in rows if name in self.kept]]
        if self.sample:
            rows, outputs = (
                pd.concat([self.sample[0], rows]),
                np.concatenate([self.sample[1], outputs]),
            )
            random_keys = np.concatenate([self.sample[2], random_keys])
        drawn = np.sort(np.argsort(random_keys)[:MOST_ROWS])
        self.sample = rows.iloc[drawn], outputs[drawn], random_keys[drawn]

    def targets(self) -> pd.DataFrame:
        """Return the targets of the rows that are scored, spelt as in training."""
        if not self.sample or not self.count:
            return pd.DataFrame()
        return labelled_rows.make_scoring_rows(self.sample[0], self.plan).targets

    def result(self, on_test: OnTest, notes: list[str]) -> dict[str, Any]:
        """Return the scores, their intervals, the failed criteria and the scores that fell.

        The result is empty if no row could be scored. Caveats are appended to `notes`.
        """
        if not self.sample or not self.count:
            return {}
        rows, outputs, _ = self.sample
        test = labelled_rows.make_scoring_rows(rows, self.plan)
        groups = {
            n: fit_value_bands(rows[n])(rows[n]).fillna(MISSING) for n in self.groups if n in rows
        }
        allow_custom_code(self.stored.home or self.stored.study)  # a metric may be in custom/
        choice, evaluate_settings = self.stored.choice, self.settings.evaluate
        scorer = create_task(self.plan).scorer(
            self.plan, choice, test, outputs, evaluate_settings, groups
        )
        measured = Measurements({"new": scorer}, test, self.settings)
        result: dict[str, Any] = {"scored_rows": len(rows)} | select_defined_scores(measured)
        if self.plan.has_several_targets:
            numbered_targets = enumerate(self.plan.targets)
            result["targets"] = {
                target.name: select_defined_scores(measured.of_target(n))
                for n, target in numbered_targets
            }
        notes += self._list_notes(len(rows)) + labelled_rows.list_scoring_notes(test, self.plan)
        failures = judge_criteria(result["scores"], self.stored.name, self.settings, notes)
        is_whole = measured.is_conclusive and not test.targets.isna().all().any()
        falls = _describe_falls(result, on_test) if is_whole and on_test.scores else None
        return result | {"failed_criteria": failures, "falls": falls}

    def _list_notes(self, scored: int) -> list[str]:
        """Return notes on rows that were left out, sampled, or used to train the model."""
        notes = []
        if self.unusable:
            missing = " or ".join(filter(None, [self.noun, self.plan.weight]))
            notes.append(f"The scores leave out {counted(self.unusable, 'row')} with no {missing}.")
        if self.count > scored:
            notes.append(f"The scores are of a sample of {scored:,} of {self.count:,} rows.")
        if self.learned:
            learned = counted(self.learned, "row")
            notes.append(
                f"The model learned from {learned} of these, which makes its scores too optimistic."
            )
        return notes


def judge_criteria(
    scores: dict[str, float], name: str, settings: Settings, notes: list[str]
) -> list[str]:
    """Return a sentence for each criterion that fails. One with no score is added to `notes`."""
    failures = []
    for text in settings.evaluate.require:
        if (criterion := Criterion.parse(text)).metric not in scores:
            notes.append(f"The criterion {text} can't be judged on these rows.")
        elif not criterion.holds(score := scores[criterion.metric]):
            failures.append(f"{name} fails {text}: {format_number(score)} on these rows.")
    return failures


def _describe_falls(result: dict[str, Any], on_test: OnTest) -> dict[str, str]:
    """Return a sentence for each headline score that is clearly worse than it was on the test."""
    falls = {}
    for metric in on_test.headline:
        before, now = on_test.scores.get(metric), result["scores"].get(metric)
        if before is None or now is None or metric not in METRICS or not METRICS[metric].ranks:
            continue
        new_error, test_error = (
            np.ptp(intervals.get(metric) or [0]) / WIDTH
            for intervals in (result["intervals"], on_test.intervals)
        )
        # A small test may lack the rare large errors, and then understates its own uncertainty.
        test_error = max(
            test_error, new_error * np.sqrt(result["scored_rows"] / (on_test.rows or FEW_TEST_ROWS))
        )
        fall = sign(metric) * (before - now)
        if fall > max(SURE_FALL * np.hypot(new_error, test_error), NOTABLE_FALL * abs(before)):
            falls[metric] = (
                f"{metric} has worsened from {format_number(before)} "
                f"on the test to {format_number(now)}."
            )
    return falls


def select_defined_scores(measured: Measurements) -> dict[str, Any]:
    """Return the scores that are not NaN, and their intervals."""
    entry = measured.of("new", None, {})
    scores = {name: score for name, score in entry["test"].items() if not np.isnan(score)}
    return {"scores": scores, "intervals": {name: entry["interval"][name] for name in scores}}
