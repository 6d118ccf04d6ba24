"""What the stages ask of a task. They never look at its name."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pipeline.config.criteria import Criterion
from pipeline.config.settings import ColumnType, Settings
from pipeline.core import layout
from pipeline.core.errors import EtabliError, choices, listing, located
from pipeline.data.dataset import Dataset
from pipeline.data.encoding import Encoder
from pipeline.data.ingesting import ingest_table
from pipeline.data.plan import Plan
from pipeline.learners.building import check_params, kind_of
from pipeline.learners.catalogue import is_blend
from pipeline.tasks.artifacts import Choice, Evaluation, Prepared, Selection, Trained, TrainingSet


class Task(ABC):
    name: ClassVar[str]
    target_type: ClassVar[ColumnType]
    ranking_metrics: ClassVar[tuple[str, ...]]  # the choices for validation.metric
    headline_metrics: ClassVar[tuple[str, ...]]

    def metrics(self, settings: Settings) -> list[str]:
        """Every metric that a criterion may name."""
        return list(self.ranking_metrics)

    def ranking_metric(self, settings: Settings, plan: Plan) -> str:
        return settings.validation.metric or self.ranking_metrics[0]

    @abstractmethod
    def check_data(self, settings: Settings) -> None:
        """The part of `check` that must pass before the data can be read and split."""

    def check(self, settings: Settings) -> None:
        """Refuse what is wrong whatever the data. Every stage starts here, so it stays light."""
        self.check_data(settings)
        for name, model in settings.models.items():
            with located(f"models.{name}.kind"):
                kind_of(model, self.name)
            if is_blend(model.kind) and model.search:
                raise EtabliError(f"models.{name}.search: an ensemble has nothing to search.")
        if all(is_blend(model.kind) for model in settings.models.values()):
            raise EtabliError("models: an ensemble needs other models to weigh. Add some.")
        metric = settings.validation.metric
        if metric and metric not in self.ranking_metrics:
            raise EtabliError(
                f"validation.metric: {metric!r} can't rank {self.name} models. "
                + (choices(metric, self.ranking_metrics) if self.ranking_metrics else "Remove it.")
            )
        for criterion in map(Criterion.parse, settings.evaluate.require):
            if criterion.metric not in self.metrics(settings):
                raise EtabliError(
                    f"evaluate.require: this study has no metric {criterion.metric!r}. "
                    + choices(criterion.metric, self.metrics(settings))
                )

    def check_against(self, settings: Settings, training: TrainingSet) -> None:
        """Refuse what is wrong for this data, in any model, before the first is trained."""
        for name, model in settings.models.items():
            check_params(model, self.name, f"models.{name}")
        self.check_evaluation(settings, training)

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        """The part of `check_against` that can change without any model being retrained."""
        for column in settings.evaluate.groups:
            training.plan.table.column(column, "evaluate.groups")

    def ingest(self, settings: Settings, path: Path, test_path: Path | None) -> Dataset:
        for key, file in (("data.path", path), ("split.test_path", test_path)):
            if file and not file.exists():
                present = sorted(one.as_posix() for one in layout.RAW.glob("*"))
                raise EtabliError(f"{key}: there is no {file}. There is: {listing(present)}.")
        return ingest_table(path, test_path, settings.data, settings.split, self.target_type)

    @abstractmethod
    def default_kinds(self, dataset: Dataset) -> list[str]:
        """The models that `etabli init` writes for this data."""

    @abstractmethod
    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared: ...

    @abstractmethod
    def train(
        self,
        name: str,
        settings: Settings,
        training: TrainingSet,
        encoder: Encoder,
        test: pd.DataFrame,
    ) -> Trained:
        """Validate and fit one model, and predict the test rows, whose labels are not given."""

    @abstractmethod
    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection: ...

    @abstractmethod
    def evaluate(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        test: pd.DataFrame,
    ) -> Evaluation: ...

    @abstractmethod
    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """The columns that `etabli predict` writes, from a model's outputs."""
