"""The scores of new rows that have their target. Of very many, a bounded sample is kept."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import counted
from etabli.core.phrases import figure
from etabli.data.schema import find_column
from etabli.data.value_bands import MISSING, bands
from etabli.engine.measurements import Measurements
from etabli.engine.reference import OnTest
from etabli.metrics.registry import METRICS, sign
from etabli.prediction import labelled_rows
from etabli.prediction.stored_model import StoredModel
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Settings
from etabli.tasks import task_of

MOST_ROWS = 200_000
WIDTH = 2 * 1.96  # of an interval, in standard errors
SURE_FALL, NOTABLE_FALL = 3, 0.02  # in standard errors, and as a share of the test's score
FEW_TEST_ROWS = 100  # assumed of a model that does not say how large its test was


class NewScores:
    def __init__(self, stored: StoredModel, settings: Settings) -> None:
        self.stored, self.settings, self.plan = stored, settings, stored.plan
        named = (find_column(name, self.plan.table.columns) for name in settings.evaluate.groups)
        self.groups = list(filter(None, named))
        self.noun = "target" if self.plan.has_several_targets else self.plan.target.name
        self.hashes = stored.learned_hashes()
        self.kept = [*labelled_rows.columns_for_scores(self.plan, settings), *self.groups]
        self.rng = np.random.default_rng([settings.seed, 8])
        self.sample: tuple[pd.DataFrame, np.ndarray, np.ndarray] | None = None
        self.count = self.learned = self.unusable = 0

    @property
    def columns(self) -> list[str]:
        return [*self.kept, *(self.hashes.columns if self.hashes else [])]

    def add(self, rows: pd.DataFrame, outputs: np.ndarray) -> None:
        if not labelled_rows.has_a_target(rows, self.plan):
            return
        usable = labelled_rows.can_be_scored(rows, self.plan)
        rows, outputs, lots = rows[usable], outputs[usable], self.rng.random(usable.sum())
        self.count, self.unusable = self.count + len(rows), self.unusable + int((~usable).sum())
        if self.hashes:
            self.learned += int(self.hashes.holds(rows, self.plan).sum())
        rows = rows[[name for name in rows if name in self.kept]]
        if self.sample:
            rows, outputs = (
                pd.concat([self.sample[0], rows]),
                np.concatenate([self.sample[1], outputs]),
            )
            lots = np.concatenate([self.sample[2], lots])
        drawn = np.sort(np.argsort(lots)[:MOST_ROWS])
        self.sample = rows.iloc[drawn], outputs[drawn], lots[drawn]

    def targets(self) -> pd.DataFrame:
        """Return the targets of the rows that are scored, spelt as in training."""
        if not self.sample or not self.count:
            return pd.DataFrame()
        return labelled_rows.with_roles(self.sample[0], self.plan).targets

    def result(self, on_test: OnTest, notes: list[str]) -> dict[str, Any]:
        if not self.sample or not self.count:
            return {}
        rows, outputs, _ = self.sample
        test = labelled_rows.with_roles(rows, self.plan)
        groups = {n: bands(rows[n])(rows[n]).fillna(MISSING) for n in self.groups if n in rows}
        allow_custom_code(self.stored.home or self.stored.study)  # for a metric of the study's own
        choice, asked = self.stored.choice, self.settings.evaluate
        scorer = task_of(self.plan).scorer(self.plan, choice, test, outputs, asked, groups)
        measured = Measurements({"new": scorer}, test, self.settings)
        found: dict[str, Any] = {"scored_rows": len(rows)} | _defined(measured)
        if self.plan.has_several_targets:
            each = enumerate(self.plan.targets)
            found["targets"] = {one.name: _defined(measured.of_target(n)) for n, one in each}
        notes += self._notes(len(rows)) + labelled_rows.notes_on(test, self.plan)
        scores = found["scores"]
        failures = []
        for text in self.settings.evaluate.require:
            if (criterion := Criterion.parse(text)).metric not in scores:
                notes.append(f"The criterion {text} can't be judged on these rows.")
            elif not criterion.holds(score := scores[criterion.metric]):
                failures.append(f"{self.stored.name} fails {text}: {figure(score)} on these rows.")
        is_whole = measured.is_conclusive and not test.targets.isna().all().any()
        falls = _falls(found, on_test) if is_whole and on_test.scores else None
        return found | {"failed_criteria": failures, "falls": falls}

    def _notes(self, scored: int) -> list[str]:
        notes = []
        if self.unusable:
            what = " or ".join(filter(None, [self.noun, self.plan.weight]))
            notes.append(f"The scores leave out {counted(self.unusable, 'row')} with no {what}.")
        if self.count > scored:
            notes.append(f"The scores are of a sample of {scored:,} of {self.count:,} rows.")
        if self.learned:
            learned = counted(self.learned, "row")
            notes.append(f"The model learned from {learned} of these, which flatters its scores.")
        return notes


def _falls(found: dict[str, Any], on_test: OnTest) -> dict[str, str]:
    """Give a sentence for each headline score that is clearly worse than it was on the test."""
    falls = {}
    for metric in on_test.headline:
        before, now = on_test.scores.get(metric), found["scores"].get(metric)
        if before is None or now is None or metric not in METRICS or not METRICS[metric].ranks:
            continue
        error, tested = (
            np.ptp(one.get(metric) or [0]) / WIDTH
            for one in (found["intervals"], on_test.intervals)
        )
        # A small test may lack the rare large errors, and then understates its own uncertainty.
        tested = max(
            tested, error * np.sqrt(found["scored_rows"] / (on_test.rows or FEW_TEST_ROWS))
        )
        fall = sign(metric) * (before - now)
        if fall > max(SURE_FALL * np.hypot(error, tested), NOTABLE_FALL * abs(before)):
            falls[metric] = (
                f"{metric} has worsened from {figure(before)} on the test to {figure(now)}."
            )
    return falls


def _defined(measured: Measurements) -> dict[str, Any]:
    own = measured.of("new", None, {})
    scores = {name: one for name, one in own["test"].items() if not np.isnan(one)}
    return {"scores": scores, "intervals": {name: own["interval"][name] for name in scores}}
