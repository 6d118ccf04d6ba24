"""What the stages ask of a task. They never look at its name."""

from abc import ABC, abstractmethod
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, choices, counted, listing, located
from etabli.data.dataset import Dataset
from etabli.data.modality import modality_named, modality_of, recognise
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.preparation import Prepared
from etabli.engine.selection import Choice, Selection
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.registry import METRICS, names_for, register_own
from etabli.models.catalogue import is_ensemble
from etabli.models.factory import check_params, kind_of, params_of
from etabli.settings.criteria import Criterion
from etabli.settings.scopes import refuse_out_of_scope
from etabli.settings.sections import ColumnType, Settings

MOST_GROUPS = 100
NEEDED = {
    "array": "images, sounds or signals",
    "text": "a column of text",
    "graph": "graphs",
    "tree": "trees",
    "molecule": "molecules",
    "node": "a network",
}


class Task(ABC):
    name: ClassVar[str]
    target_type: ClassVar[ColumnType | None]  # None leaves it to inference
    modality: ClassVar[str | None] = None  # None reads the data as what it looks like
    has_threshold: ClassVar[bool] = False
    draws_test: ClassVar[bool] = True  # whether split.method has a say
    # The inputs of metrics that it gives. Those of the first may rank models.
    ranked_by: ClassVar[tuple[type, ...]] = ()
    also_scored_by: ClassVar[tuple[type, ...]] = ()
    headline_metrics: ClassVar[tuple[str, ...]]

    @property
    def ranking_metrics(self) -> list[str]:
        """The choices for validation.metric."""
        return [name for name in names_for(*self.ranked_by) if METRICS[name].ranks]

    def metrics(self, settings: Settings) -> list[str]:
        """Every metric that a criterion may name."""
        return [
            name
            for name in names_for(*self.ranked_by, *self.also_scored_by)
            if not (key := METRICS[name].setting) or attrgetter(key)(settings)
        ]

    def ranking_metric(self, settings: Settings, plan: Plan) -> str | None:
        return settings.validation.metric or next(iter(self.ranking_metrics), None)

    def check_data(self, settings: Settings) -> None:
        """The part of `check` that must pass before the data can be read and split."""
        if settings.data.environment:
            raise EtabliError("data.environment: this is for the task reinforcement.")
        if not settings.split.test_size and not settings.split.test_path:
            raise EtabliError("split.test_size: scores need test rows. Write a share above 0.")
        for key in ("layout", "basket", "item"):
            if getattr(settings.data, key):
                raise EtabliError(f"data.{key}: this is for the task rules. Remove it.")

    def check(self, settings: Settings) -> None:
        """Refuse what is wrong whatever the data. Every stage starts here, so it stays light."""
        refuse_out_of_scope(settings)
        register_own(settings.evaluate.metrics)
        self.check_data(settings)
        for name, model in settings.models.items():
            with located(f"models.{name}.kind"):
                kind_of(model, self.name)
            if is_ensemble(model.kind) and model.search:
                raise EtabliError(f"models.{name}.search: an ensemble has nothing to search.")
            if model.search and not self.ranking_metrics:
                raise EtabliError(f"models.{name}.search: no metric ranks {self.name} models.")
        if all(is_ensemble(model.kind) for model in settings.models.values()):
            raise EtabliError("models: an ensemble needs other models to weigh. Add some.")
        if settings.evaluate.threshold != 0.5 and not self.has_threshold:
            raise EtabliError("evaluate.threshold: this is for classification. Remove it.")
        metric = settings.validation.metric
        if metric and metric not in self.ranking_metrics:
            raise EtabliError(
                f"validation.metric: {metric!r} can't rank {self.name} models. "
                + (choices(metric, self.ranking_metrics) if self.ranking_metrics else "Remove it.")
            )
        if metric and metric not in self.metrics(settings):
            raise EtabliError(f"validation.metric: {metric} needs {METRICS[metric].setting}.")
        for criterion in map(Criterion.parse, settings.evaluate.require):
            if criterion.metric in self.metrics(settings):
                continue
            if criterion.metric in self.ranking_metrics:
                needed = METRICS[criterion.metric].setting
                raise EtabliError(f"evaluate.require: {criterion.metric} needs {needed}.")
            raise EtabliError(
                f"evaluate.require: this study has no metric {criterion.metric!r}. "
                + choices(criterion.metric, self.metrics(settings))
            )

    def check_model(self, name: str, settings: Settings) -> None:
        """This imports the estimator, so it is not part of `check`."""
        check_params(settings.models[name], self.name, f"models.{name}")

    def check_against(self, settings: Settings, training: TrainingSet) -> None:
        """Refuse what is wrong for this data, in any model, before the first is trained."""
        for name, model in settings.models.items():
            self.check_model(name, settings)
            needs, modality = kind_of(model, self.name).needs, training.plan.modality
            if model.encoding and (modality.has_edges or not modality.has_columns):
                raise EtabliError(f"models.{name}.encoding: this is for a plain table. Remove it.")
            if needs and not set(needs) & set(training.plan.feature_types.values()):
                what = ", or ".join(NEEDED[type_] for type_ in needs)
                raise EtabliError(f"models.{name}.kind: {model.kind} needs {what}.")
            for key, things in (("n_neighbors", "neighbours"), ("n_clusters", "clusters")):
                count = params_of(model, self.name).get(key)
                if isinstance(count, int) and count > (fewest := training.fewest_train_rows):
                    raise EtabliError(
                        f"models.{name}.params.{key}: {count} {things} are more than the "
                        f"{counted(fewest, 'row')} that a fold learns from. Write at most {fewest}."
                    )
        self.check_evaluation(settings, training)

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        """The part of `check_against` that can change without any model being retrained."""
        for name in settings.evaluate.groups:
            column = training.rows.column(training.plan.table.column(name, "evaluate.groups"))
            if column.dtype.kind not in "fM" and column.nunique() > MOST_GROUPS:
                raise EtabliError(
                    f"evaluate.groups: {name!r} has {column.nunique():,} values, too many to "
                    f"compare. Name a column with at most {MOST_GROUPS}."
                )

    def ingest(self, settings: Settings, paths: list[Path], test_path: Path | None) -> Dataset:
        """Several `paths` are stacked, or are the tables of data.query."""
        data, split = settings.data, settings.split
        for key, file in (*(("data.path", one) for one in paths), ("split.test_path", test_path)):
            if not data.environment and file and not file.exists():
                present = sorted(one.as_posix() for one in layout.RAW.glob("*"))
                raise EtabliError(f"{key}: there is no {file}. There is: {listing(present)}.")
        modality = modality_named(self.modality) if self.modality else recognise(paths, data)
        if data.has_several_targets and not modality.has_columns:
            raise EtabliError("data.target: several targets, or tags, must be columns of a table.")
        target_type = "tags" if data.tags else self.target_type
        dataset = modality.read(paths, test_path, data, split, target_type)
        for key in ("where", "derive"):
            if getattr(data, key) and not modality_of(dataset.schema).has_columns:
                raise EtabliError(f"data.{key}: this is for the columns of a table. Remove it.")
        if settings.split.is_by_hash and dataset.hashes is None:  # its rows are as they were read
            content = dataset.rows.drop(columns=modality_of(dataset.schema).bookkeeping)
            dataset.hash_rows(dataset.rows if data.id else content, data, settings.split)
        return dataset

    @abstractmethod
    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """The models that `etabli init` writes for this data."""

    def propose_validation(self, params: dict[str, Any], dataset: Dataset) -> None:  # noqa: B027
        """Adjust the `validation` that `etabli init` writes, before the folds are drawn."""

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:  # noqa: B027
        """Adjust the rest of the params.yaml that `etabli init` writes."""

    @abstractmethod
    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared: ...

    def further_inputs(self, name: str, settings: Settings, plan: Plan) -> list[str]:
        """The columns that this model needs to answer a row, though they are no features."""
        return []

    @abstractmethod
    def train(
        self,
        name: str,
        settings: Settings,
        training: TrainingSet,
        encoder: Any,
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
        test: Rows,
    ) -> Evaluation: ...

    def scored_table(
        self,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        name: str,
        test: Rows | None,
    ) -> pd.DataFrame | None:
        """For a task that lays out `Study.predictions` itself. With no `test`, of validation."""
        return None

    def scored_answers(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        name: str,
        part: str,
    ) -> dict[str, Any]:
        """What was scored of a model: for the `test` rows, or for those of `validation`."""
        outputs = trained[name].predictions.get(part)
        if outputs is None or training.plan.modality.is_simulated:
            raise EtabliError(f"a {self.name} study keeps no {part} predictions.")
        if part == "validation":
            outputs = outputs[training.validation.folds.number >= 0]
        return self.answers(training.plan, selection.models[name], outputs)

    @abstractmethod
    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """The columns that `etabli predict` writes, from a model's outputs."""

    def intervals(
        self, plan: Plan, choice: Choice, outputs: np.ndarray, spreads: Any, level: float
    ) -> dict[str, Any]:
        """The columns that `--interval` adds. A task has them if its choices are conformal."""
        raise NotImplementedError

    def refit(
        self,
        settings: Settings,
        training: TrainingSet,
        table: pd.DataFrame,
        records: dict[str, dict[str, Any]],
    ) -> tuple[dict[str, Trained], int]:
        """These models again, on all the labelled rows; and how many they learned from."""
        raise NotImplementedError
