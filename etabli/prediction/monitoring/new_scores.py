"""The scores of new rows that have their target. Of very many, a bounded sample is kept."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.core.phrases import figure
from etabli.data.value_bands import MISSING, bands
from etabli.engine.measurements import Measurements
from etabli.prediction import labelled_rows
from etabli.prediction.stored_model import StoredModel
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Settings
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.number_target import NumberTarget
from etabli.tasks.supervised.target import Scored

MOST_ROWS = 200_000


class NewScores:
    def __init__(self, stored: StoredModel, settings: Settings, training: pd.DataFrame) -> None:
        self.stored, self.settings, self.plan = stored, settings, stored.plan
        names = (self.plan.table.column(one, "evaluate.groups") for one in settings.evaluate.groups)
        self.bands = {name: bands(training[name]) for name in names}
        self.hashes = stored.learned_hashes()
        self.kept = [*labelled_rows.columns_for_scores(self.plan, settings), *self.bands]
        self.rng = np.random.default_rng([settings.seed, 8])
        self.sample: tuple[pd.DataFrame, np.ndarray, np.ndarray] | None = None
        self.count = self.learned = self.unusable = 0

    @property
    def columns(self) -> list[str]:
        return [*self.kept, *self.hashes.columns]

    def add(self, rows: pd.DataFrame, outputs: np.ndarray) -> None:
        if self.plan.target.name not in rows:
            return
        usable = labelled_rows.can_be_scored(rows, self.plan)
        rows, outputs, lots = rows[usable], outputs[usable], self.rng.random(usable.sum())
        self.count, self.unusable = self.count + len(rows), self.unusable + int((~usable).sum())
        if self.hashes.keys_for(rows)[0].is_distinctive:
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

    def result(self, notes: list[str]) -> dict[str, Any]:
        if not self.sample or not self.count:
            notes.append(f"No row has a {self.plan.target.name}, so there are no scores.")
            return {}
        rows, outputs, _ = self.sample
        column, choice = self.plan.target, self.stored.choice
        target = (ClassTarget if column.classes else NumberTarget)(column, self.settings.evaluate)
        test = labelled_rows.with_roles(rows, self.plan, column.classes)
        groups = {n: cut(rows[n]).fillna(MISSING) for n, cut in self.bands.items() if n in rows}
        outputs = target.calibrated(outputs, choice.calibration)
        scored = Scored(target.truth(test), outputs, choice.threshold, groups, test.weights)
        measured = Measurements({"new": target.scorer(scored)}, test, self.settings).of(
            "new", None, {}
        )
        scores = {name: one for name, one in measured["test"].items() if not np.isnan(one)}
        notes += self._notes(len(rows)) + labelled_rows.notes_on(test, self.plan, column.classes)
        failures = []
        for text in self.settings.evaluate.require:
            if (criterion := Criterion.parse(text)).metric not in scores:
                notes.append(f"The criterion {text} can't be judged on these rows.")
            elif not criterion.holds(score := scores[criterion.metric]):
                failures.append(f"{self.stored.name} fails {text}: {figure(score)} on these rows.")
        intervals = {name: measured["interval"][name] for name in scores}
        found = {"scored_rows": len(rows), "scores": scores, "intervals": intervals}
        return found | {"failed_criteria": failures}

    def _notes(self, scored: int) -> list[str]:
        notes = []
        if self.unusable:
            what = " or ".join(filter(None, [self.plan.target.name, self.plan.weight]))
            notes.append(f"The scores leave out {counted(self.unusable, 'row')} with no {what}.")
        if self.count > scored:
            notes.append(f"The scores are of a sample of {scored:,} of {self.count:,} rows.")
        if self.learned:
            learned = counted(self.learned, "row")
            notes.append(f"The model learned from {learned} of these, which flatters its scores.")
        return notes
