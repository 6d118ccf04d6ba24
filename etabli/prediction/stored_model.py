"""One model among a study's files: as it was scored, or its refit."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import EtabliError, counted, listing
from etabli.core.files import at_key, load_yaml
from etabli.core.fingerprints import digest
from etabli.core.phrases import refitted
from etabli.core.pickles import load
from etabli.data.dataset import read_rows, read_test_rows
from etabli.data.learned_rows import LearnedRows
from etabli.data.plan import Plan
from etabli.engine.refit import current_refit, labelled_rows
from etabli.engine.selection import Choice, Selection
from etabli.engine.trained import Trained, load_trained
from etabli.metrics.conformal import check_level
from etabli.models.fitted import Model, ensemble_of
from etabli.models.several_targets import part_of_model
from etabli.models.spread import SpreadOf
from etabli.models.storage import SPREAD, load_model
from etabli.settings.scopes import SUPERVISED
from etabli.tasks import task_of


@dataclass
class StoredModel:
    study: Path
    folder: Path  # that has its models/: the study, or the refit's folder
    selection: Selection
    name: str
    lacks_refit: bool = False  # though the settings ask for one

    @classmethod
    def open(cls, study: Path, name: str | None = None, refit: bool = True) -> Self:
        study = study.resolve()
        selection = Selection.load(study)
        name = selection.name_of(name)
        is_wanted = _wants_refit(study) if refit and name == selection.best else False
        if is_wanted is not False and (found := current_refit(study)):
            return cls(study, study / layout.REFIT, found, name)
        return cls(study, study, selection, name, bool(is_wanted))

    @cached_property
    def plan(self) -> Plan:
        return self.selection.plan_of(self.name)

    def of_target(self, index: int) -> Self:
        """As if that were its only one."""
        if not self.plan.has_several_targets:
            return self
        alone = replace(self, selection=self.selection.of_target(index))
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
    def model(self) -> Model:
        return self.selection.model(self.name, self.study, self.folder)

    def outputs(self, features: pd.DataFrame, model: Model | None = None) -> np.ndarray:
        model = model or self.model
        allow_custom_code(self.study)
        with threadpool_limits(1):
            return model.outputs(features)

    def unseen_notes(self, features: pd.DataFrame) -> list[str]:
        return [
            f"{name}: {counted(len(cells), 'row')} with a category not seen in training "
            f"({listing(map(repr, cells.unique()), 5)})."
            for name, cells in self.model.unseen(features).items()
        ]

    def answers(self, outputs: np.ndarray) -> dict[str, Any]:
        return task_of(self.plan).answers(self.plan, self.choice, outputs)

    def require_supervised(self, what: str) -> None:
        if self.plan.task not in SUPERVISED:
            raise EtabliError(
                f"{what} is for classification and regression, and this model is for "
                f"{self.plan.task}."
            )

    def require_columns(self, what: str) -> None:
        if not self.plan.modality.has_columns:
            raise EtabliError(f"{what} is for the columns of a table, and this data has none.")

    def intervals(
        self, features: pd.DataFrame, outputs: np.ndarray, level: float
    ) -> dict[str, Any]:
        self.require_supervised("an interval")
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

    @property
    def spread_files(self) -> list[Path]:
        files = (self.folder / layout.TRAINED / name / SPREAD for name in self.members)
        return list(filter(Path.exists, files))

    @cached_property
    def _spread(self) -> Model | None:
        self.selection.require_same_run(self.members, self.folder)
        parts: list[Model] = [
            SpreadOf(load_model(file.parent.name, self.folder), load(file))
            for file in self.spread_files
        ]
        return ensemble_of(parts, self.selection.shares(self.name)) if parts else None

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

    def learned_hashes(self) -> LearnedRows:
        files = [layout.TRAIN, *([layout.TEST_FEATURES] if self.refit_rows else [])]
        rows = self.learned_rows()
        return LearnedRows.of(rows, self.plan, digest(self.study / file for file in files))


def _wants_refit(study: Path) -> bool | None:
    """None where no settings say, as in a copy of models/."""
    try:
        params = load_yaml((study / layout.PARAMS).read_bytes())
    except (OSError, yaml.YAMLError):
        return None
    return at_key(params, "deploy.refit") is True
