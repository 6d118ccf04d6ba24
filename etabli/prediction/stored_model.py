"""One model, opened from its package: as it was scored, or its refit."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code, forget_edited_code
from etabli.core.errors import EtabliError, counted, listing
from etabli.core.phrases import refitted
from etabli.core.pickles import load
from etabli.core.sealed_code import unpacked_code
from etabli.core.threads import one_thread
from etabli.data.dataset import read_rows, read_test_rows
from etabli.data.learned_rows import LearnedRows
from etabli.data.plan import Plan
from etabli.engine.package import Package
from etabli.engine.reference import LEARNED, Reference, hashes_of
from etabli.engine.refit import current_refit, labelled_rows
from etabli.engine.selection import Choice, Selection
from etabli.engine.trained import Trained, load_trained
from etabli.metrics.conformal import check_level
from etabli.models.fitted import Model, ensemble_of
from etabli.models.several_targets import part_of_model
from etabli.models.spread import SpreadOf
from etabli.models.storage import SPREAD, load_model
from etabli.tasks import task_of


@dataclass
class StoredModel:
    study: Path  # a study, a copy of its models/, or the folder inside a logged or exported model
    folder: Path  # that has its models/: the same, or the refit's folder
    selection: Selection
    name: str
    home: Path | None = None  # of a champion: the study that it was promoted from

    @classmethod
    def open(cls, study: Path, name: str | None = None, refit: bool = True) -> Self:
        study = study.resolve()
        selection = Selection.load(study)
        name = selection.name_of(name)
        if refit and name == selection.best and (found := current_refit(study)):
            return cls(study, study / layout.REFIT, found, name)
        return cls(study, study, selection, name)

    def as_scored(self) -> Self | None:
        """Return the model from before its refit, or None if that did not travel with it."""
        if not self.refit_rows:
            return self
        scored = replace(self.open(self.study, self.name, refit=False), home=self.home)
        return None if scored.refit_rows else scored

    def folder_of(self, member: str) -> Path:
        return self.folder / layout.TRAINED / member

    @cached_property
    def _written_packages(self) -> list[Package]:
        """Its members' packages, or none if any member is of an earlier format."""
        self.selection.require_same_run(self.members, self.folder)
        found = [Package.load(self.folder_of(member)) for member in self.members]
        return [package for package in found if package] if all(found) else []

    @property
    def is_sealed(self) -> bool:
        """Whether it has its own code. A model of format 1 or 2 runs what stands in custom/."""
        return bool(self._written_packages)

    @cached_property
    def packages(self) -> list[Package]:
        """One for each member."""
        if self.is_sealed:
            return self._written_packages
        from etabli.prediction.earlier_packages import earlier_package

        plan, rows = self.selection.plan, self.refit_rows or self._earlier_rows()
        return [
            earlier_package(self.folder_of(one), plan, self.study, rows) for one in self.members
        ]

    def _earlier_rows(self) -> int:
        """Count the rows that an earlier model learned from, in its study or in the champion's."""
        file = (self.home or self.study) / layout.TRAIN
        return len(read_rows(file)) if file.is_file() else 1

    @cached_property
    def plan(self) -> Plan:
        """With all the columns that this model needs among its features."""
        # An ensemble may weigh a private model, whose plan has only the stated ranges.
        plans = [package.plan for package in self._written_packages]
        whole = (plan for plan in plans if plan.ranges == self.selection.plan.ranges)
        return next(whole, plans[0]) if plans else self.selection.plan_of(self.name)

    def of_target(self, index: int) -> Self:
        """As if that were its only one."""
        if not self.plan.has_several_targets:
            return self
        alone = replace(self, selection=self.selection.of_target(index))
        alone.plan = self.plan.of_target(index)
        alone.model = part_of_model(self.model, index, self.plan.outputs_of(index))
        return alone

    @property
    def choice(self) -> Choice:
        return self.selection.models[self.name]

    @property
    def members(self) -> dict[str, float]:
        return self.selection.members(self.name)

    @property
    def refit_rows(self) -> int | None:
        return self.selection.refit.rows if self.selection.refit else None

    @property
    def title(self) -> str:
        return refitted(self.name, self.refit_rows)

    @cached_property
    def code(self) -> Path | None:
        """The folder whose custom/ it calls, or None if it calls none."""
        if not self.is_sealed:
            forget_edited_code(self.study)
            return self.study
        for package in self.packages:
            if package.code:
                return unpacked_code(self.folder_of(package.name), package.code)
        return None

    def use_own_code(self) -> None:
        if self.code:
            allow_custom_code(self.code)

    @cached_property
    def model(self) -> Model:
        self.use_own_code()
        return self.selection.model(self.name, self.folder)

    def outputs(self, features: pd.DataFrame, model: Model | None = None) -> np.ndarray:
        model = model or self.model
        self.use_own_code()
        with one_thread():
            return model.outputs(features)

    def unseen_notes(self, features: pd.DataFrame) -> list[str]:
        return [
            f"{name}: {counted(len(cells), 'row')} with a category not seen in training "
            f"({listing(map(repr, cells.unique()), 5)})."
            for name, cells in self.model.unseen(features).items()
        ]

    def answers(self, outputs: np.ndarray) -> dict[str, Any]:
        return task_of(self.plan).answers(self.plan, self.choice, outputs)

    def intervals(
        self, features: pd.DataFrame, outputs: np.ndarray, level: float
    ) -> dict[str, Any]:
        self.plan.require("interval")
        check_level(level)
        if self.choice.privacy:
            raise EtabliError("interval: a private model has none, since it would be outside ε.")
        if not self.choice.has_intervals:
            raise EtabliError(
                "interval: an earlier version trained this model, and kept nothing for intervals. "
                "`etabli run` trains it again."
            )
        spreads = np.exp(self.outputs(features, self._spread)) if self._spread else None
        return task_of(self.plan).intervals(self.plan, self.choice, outputs, spreads, level)

    @cached_property
    def _spread(self) -> Model | None:
        self.selection.require_same_run(self.members, self.folder)
        self.use_own_code()
        parts: list[Model] = [
            SpreadOf(load_model(member, self.folder), load(file))
            for member in self.members
            if (file := self.folder_of(member) / SPREAD).exists()
        ]
        return ensemble_of(parts, self.selection.shares(self.name)) if parts else None

    @cached_property
    def reference(self) -> Reference | None:
        """None for a private model that has left its study, and for one of format 1 or 2."""
        return Reference.load(self.folder)

    @cached_property
    def history(self) -> pd.DataFrame | None:
        """The rows that a forecaster continues, or None if they are not here."""
        if self.has_rows:  # of training, of the test, and those that only tell of the future
            self.trained()
            rows = pd.concat([labelled_rows(self.study), read_rows(self.study / layout.UNLABELLED)])
            return rows[self.plan.carried_columns]
        carried = self.study / layout.HISTORY
        return read_rows(carried) if carried.is_file() else None

    @property
    def carried_rows(self) -> int:
        """How many rows of the data travel with it, at most."""
        if self.plan.carried_columns:
            return 0 if self.history is None else len(self.history)
        return int(self.plan.table.network.get("nodes") or max(one.rows for one in self.packages))

    @property
    def rows_note(self) -> str | None:
        if not (rows := self.carried_rows):
            return None
        return f"This model is made of rows: it carries up to {counted(rows, 'row')} of the data."

    @property
    def has_rows(self) -> bool:
        return (self.study / layout.TRAIN).is_file()

    def trained(self) -> dict[str, Trained]:
        """Its members' records and saved predictions, if the study's rows are still theirs."""
        if not self.has_rows:
            raise EtabliError(
                f"this needs the study's rows in {layout.TRAIN.parent}/, which a logged, exported "
                "or copied model does not carry. In the study, `dvc checkout` restores them."
            )
        return load_trained(self.members, self.study)

    def training_rows(self) -> pd.DataFrame:
        self.trained()
        return read_rows(self.study / layout.TRAIN)

    def test_rows(self) -> pd.DataFrame:
        self.trained()
        return read_test_rows(self.study)

    def learned_rows(self) -> pd.DataFrame:
        """The labelled rows that it learned from."""
        self.trained()
        return labelled_rows(self.study) if self.refit_rows else self.training_rows()

    def learned_hashes(self) -> LearnedRows | None:
        """Return None for a model that left its study without them, such as a private one."""
        if self.has_rows and not self.reference:
            return hashes_of(self.learned_rows(), self.plan, bool(self.refit_rows), self.study)
        return LearnedRows.load(file) if (file := self.folder / LEARNED).is_file() else None
