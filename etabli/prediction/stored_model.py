"""A model that is opened from its package, either as it was scored or as its refit."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code, forget_edited_code
from etabli.core.errors import EtabliError, counted, listing
from etabli.core.fingerprints import digest
from etabli.core.phrases import name_refitted_model
from etabli.core.pickles import load
from etabli.core.sealed_code import unpack_code
from etabli.core.threads import one_thread
from etabli.data.dataset import read_rows, read_test_rows
from etabli.data.learned_rows import LearnedRows
from etabli.data.plan import Plan
from etabli.data.row_notes import note_rows
from etabli.engine.package import Package, fitted_files
from etabli.engine.reference import LEARNED, Reference, hash_learned_rows
from etabli.engine.refit import load_current_refit, read_labelled_rows
from etabli.engine.selection import Choice, Selection
from etabli.engine.trained import Trained, load_trained
from etabli.metrics.conformal import check_level
from etabli.models.fitted import Model, make_ensemble
from etabli.models.several_targets import extract_target_model
from etabli.models.spread import SpreadOf
from etabli.models.storage import SPREAD, load_model
from etabli.tasks import create_task


@dataclass
class StoredModel:
    """A trained model on disk. Its files are loaded when they are first needed."""

    study: Path  # a study, a copy of its models/, or the folder inside a logged or exported model
    folder: Path  # the folder that contains its models/: `study` itself, or the refit's folder
    selection: Selection
    name: str
    home: Path | None = None  # for a champion, the study that it was promoted from
    registered_version: str | None = None

    @classmethod
    def open(cls, study: Path, name: str | None = None, refit: bool = True) -> Self:
        """Open the named model of a study, or by default the best one.

        With `refit`, the best model is replaced by its refit if there is a current one.
        """
        study = study.resolve()
        selection = Selection.load(study)
        name = selection.name_of(name)
        if refit and name == selection.best and (refit_selection := load_current_refit(study)):
            return cls(study, study / layout.REFIT, refit_selection, name)
        return cls(study, study, selection, name)

    def as_scored(self) -> Self | None:
        """Return the model as it was before any refit, or None if only the refit is here."""
        if not self.refit_rows:
            return self
        scored = replace(self.open(self.study, self.name, refit=False), home=self.home)
        return None if scored.refit_rows else scored

    def folder_of(self, member: str) -> Path:
        """Return the folder that holds a member's files."""
        return self.folder / layout.TRAINED / member

    @cached_property
    def _written_packages(self) -> list[Package]:
        """The members' saved packages. The list is empty if any member is of format 1 or 2."""
        self.selection.require_same_run(self.members, self.folder)
        packages = [Package.load(self.folder_of(member)) for member in self.members]
        return [package for package in packages if package] if all(packages) else []

    @property
    def is_sealed(self) -> bool:
        """Whether it has a package with its own copy of any custom code.

        A model of format 1 or 2 has none, and runs the code that is in the study's custom/.
        """
        return bool(self._written_packages)

    @cached_property
    def packages(self) -> list[Package]:
        """The package of each member. For format 1 or 2, it is inferred from the member's files."""
        if self.is_sealed:
            return self._written_packages
        from etabli.prediction.earlier_packages import infer_earlier_package

        plan, rows = self.selection.plan, self.refit_rows or self._count_earlier_rows()
        return [
            infer_earlier_package(self.folder_of(member), plan, self.study, rows)
            for member in self.members
        ]

    def _count_earlier_rows(self) -> int:
        """Count the training rows of a model of format 1 or 2, or return 1 if they are missing."""
        file = (self.home or self.study) / layout.TRAIN
        return len(read_rows(file)) if file.is_file() else 1

    @cached_property
    def plan(self) -> Plan:
        """The model's plan, whose features include all the columns that the model needs."""
        # A private member's plan has only the ranges that the user stated, so prefer another's.
        plans = [package.plan for package in self._written_packages]
        needed = {name for plan in plans for name in plan.features}
        if any(set(plan.features) != needed for plan in plans):  # members ignore other columns
            whole = self.selection.plan_of(self.name)
            return whole.without_features(set(whole.features) - needed).sealed()
        full_plans = (plan for plan in plans if plan.ranges == self.selection.plan.ranges)
        return next(full_plans, plans[0]) if plans else self.selection.plan_of(self.name)

    def of_target(self, index: int) -> Self:
        """Return a view of the model as if the target number `index` were its only target."""
        if not self.plan.has_several_targets:
            return self
        single = replace(self, selection=self.selection.of_target(index))
        single.plan = self.plan.of_target(index)
        single.model = extract_target_model(self.model, index, self.plan.outputs_of(index))
        return single

    @property
    def choice(self) -> Choice:
        """What the select stage decided for this model, such as its threshold and calibration."""
        return self.selection.models[self.name]

    @property
    def members(self) -> dict[str, float]:
        """The weight of each member, by name. A single model is its own only member."""
        return self.selection.members(self.name)

    @property
    def refit_rows(self) -> int | None:
        """The number of rows that it was refitted on, or None if it is not a refit."""
        return self.selection.refit.rows if self.selection.refit else None

    @property
    def title(self) -> str:
        """The model's name for messages, which also says whether it is a refit."""
        return name_refitted_model(self.name, self.refit_rows)

    @cached_property
    def code(self) -> Path | None:
        """The folder that contains the custom/ code of this model, or None if it uses none."""
        if not self.is_sealed:
            forget_edited_code(self.study)
            return self.study
        for package in self.packages:
            if package.code:
                return unpack_code(self.folder_of(package.name), package.code)
        return None

    def use_own_code(self) -> None:
        """Make the model's custom/ code importable, if it has any."""
        if self.code:
            allow_custom_code(self.code)

    @cached_property
    def model(self) -> Model:
        """The fitted model, loaded from its files."""
        self.use_own_code()
        return self.selection.model(self.name, self.folder)

    def preload(self) -> None:
        """Read the files that are otherwise read on first use, so that they may then change."""
        _ = self.model, self.reference
        if self.plan.supports("interval"):
            _ = self._spread
        if self.plan.carried_columns:
            _ = self.history

    @cached_property
    def version(self) -> str:
        """The model's version in the registry if it is a champion, or else a hash of its files."""
        if self.registered_version:
            return self.registered_version
        files = (file for name in self.members for file in fitted_files(self.folder_of(name)))
        rule = self.choice.decision_rule().model_dump_json()
        return hashlib.sha256((digest(files) + rule).encode()).hexdigest()[:12]

    def outputs(self, features: pd.DataFrame, model: Model | None = None) -> np.ndarray:
        """Return the raw outputs of this model, or of `model`, computed on one thread."""
        model = model or self.model
        self.use_own_code()
        with one_thread():
            return model.outputs(features)

    def unseen_notes(self, features: pd.DataFrame) -> list[str]:
        """Return a warning for each column that has categories that were not seen in training."""
        return [
            note_rows(
                f"{name}: {counted(len(cells), 'row')} with a category not seen in training "
                f"({listing(map(repr, cells.unique()), 5)}).",
                features.index[cells.index],
                name,
                "The category was not seen in training.",
            )
            for name, cells in self.model.unseen(features.reset_index(drop=True)).items()
        ]

    def answers(self, outputs: np.ndarray) -> dict[str, Any]:
        """Convert raw outputs to prediction columns, applying any calibration and threshold."""
        return create_task(self.plan).answers(self.plan, self.choice, outputs)

    def intervals(
        self, features: pd.DataFrame, outputs: np.ndarray, level: float
    ) -> dict[str, Any]:
        """Return the columns of the prediction intervals, or prediction sets, at this level.

        A model that has none, such as a private one, is refused.
        """
        self.plan.require("interval")
        check_level(level)
        if self.choice.privacy:
            raise EtabliError(
                "interval: a private model has none, because the privacy budget ε would not cover "
                "it. Predict without an interval, or choose another model."
            )
        if not self.choice.has_intervals:
            raise EtabliError(
                "interval: an earlier version trained this model, and kept nothing for intervals. "
                "`etabli run` trains it again."
            )
        spreads = np.exp(self.outputs(features, self._spread)) if self._spread else None
        return create_task(self.plan).intervals(self.plan, self.choice, outputs, spreads, level)

    @cached_property
    def _spread(self) -> Model | None:
        """A model of the logarithm of each row's spread, or None if no member has one."""
        self.selection.require_same_run(self.members, self.folder)
        self.use_own_code()
        parts: list[Model] = [
            SpreadOf(load_model(member, self.folder), load(file))
            for member in self.members
            if (file := self.folder_of(member) / SPREAD).exists()
        ]
        return make_ensemble(parts, self.selection.shares(self.name)) if parts else None

    @cached_property
    def reference(self) -> Reference | None:
        """The saved summary of the training rows, or None if there is none.

        A model of format 1 or 2 has none, and neither has a private model outside its study.
        """
        return Reference.load(self.folder)

    @cached_property
    def history(self) -> pd.DataFrame | None:
        """The rows that a forecaster or a recommender starts from, or None if they are absent."""
        if self.has_rows:  # the training rows, the test rows, and those with only future covariates
            self.trained()
            rows = pd.concat(
                [read_labelled_rows(self.study), read_rows(self.study / layout.UNLABELLED)]
            )
            return rows[self.plan.carried_columns]
        carried = self.study / layout.HISTORY
        return read_rows(carried) if carried.is_file() else None

    @property
    def carried_rows(self) -> int:
        """The largest number of data rows that a copy of this model may contain."""
        if self.plan.carried_columns:
            return 0 if self.history is None else len(self.history)
        return int(
            self.plan.table.network.get("nodes") or max(package.rows for package in self.packages)
        )

    @property
    def rows_note(self) -> str | None:
        """A sentence that warns that the model contains data rows, or None if it contains none."""
        if not (rows := self.carried_rows):
            return None
        return f"This model is made of rows: it carries up to {counted(rows, 'row')} of the data."

    @property
    def has_rows(self) -> bool:
        """Whether the study's training rows are available beside the model."""
        return (self.study / layout.TRAIN).is_file()

    def trained(self) -> dict[str, Trained]:
        """Return the members' training records and saved predictions.

        Raise an error if the study's rows are missing, or are not those that the model was trained
        on.
        """
        if not self.has_rows:
            raise EtabliError(
                f"this needs the study's rows in {layout.TRAIN.parent}/, which a logged, exported "
                "or copied model does not carry. In the study, `dvc checkout` restores them."
            )
        return load_trained(self.members, self.study)

    def training_rows(self) -> pd.DataFrame:
        """Read the study's training rows, after checking that the model was trained on them."""
        self.trained()
        return read_rows(self.study / layout.TRAIN)

    def test_rows(self) -> pd.DataFrame:
        """Read the study's test rows, after checking that the study's rows match the model."""
        self.trained()
        return read_test_rows(self.study)

    def learned_rows(self) -> pd.DataFrame:
        """Read the labelled rows that it was trained on, which for a refit include the test."""
        self.trained()
        return read_labelled_rows(self.study) if self.refit_rows else self.training_rows()

    def learned_hashes(self) -> LearnedRows | None:
        """Return the hashes of the rows that it was trained on.

        Return None for a model that was copied out of its study without them, such as a private
        one.
        """
        if self.has_rows and not self.reference:
            return hash_learned_rows(
                self.learned_rows(), self.plan, bool(self.refit_rows), self.study
            )
        return LearnedRows.load(file) if (file := self.folder / LEARNED).is_file() else None
