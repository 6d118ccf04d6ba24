"""What the stages ask of a task. They never look at its name."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, listing
from etabli.data.dataset import Dataset
from etabli.data.modality import modality_named, modality_of, recognise
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.tables.columns.labels import native_column
from etabli.engine.budget import budget_warnings, within_budget
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.leaderboard import choose_best, leaderboard
from etabli.engine.measurements import Groups
from etabli.engine.preparation import Prepared
from etabli.engine.selection import Choice, Selection
from etabli.engine.trained import Trained
from etabli.engine.trainer import Trainer
from etabli.engine.training import TAKES_NO_WEIGHTS, UNWEIGHTED, train_model
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.registry import METRICS, names_for
from etabli.metrics.weighted import Scorer
from etabli.models.catalogue import is_baseline, is_ensemble, kinds_for
from etabli.models.factory import check_params, params_of
from etabli.models.fitted import Model
from etabli.settings.criteria import Criterion
from etabli.settings.sections import ColumnType, Evaluate, Settings
from etabli.settings.support import check_support


@dataclass
class Finished:
    """A study's trained and selected models, with the rows that they are scored on."""

    settings: Settings
    training: TrainingSet
    trained: dict[str, Trained]
    selection: Selection
    test: Rows

    def model(self, name: str) -> Model:
        return self.selection.model(name, self.settings.folder)

    @property
    def rivals(self) -> dict[str, str]:
        """The models that every other is compared with, by their role."""
        baselines = [name for name, one in self.selection.models.items() if is_baseline(one.kind)]
        return dict(zip(("best", "baseline"), (self.selection.best, *baselines), strict=False))


class Task(ABC):
    """A family's own part. What it supports is listed in settings/declarations.py."""

    name: ClassVar[str]
    target_type: ClassVar[ColumnType | None]  # None leaves it to inference
    modality: ClassVar[str | None] = None  # None reads the data as what it looks like
    trainer: ClassVar[type[Trainer]]
    # The inputs of metrics that it gives. Those of the first may rank models.
    ranked_by: ClassVar[tuple[type, ...]] = ()
    also_scored_by: ClassVar[tuple[type, ...]] = ()
    headline_metrics: ClassVar[tuple[str, ...]]

    @property
    def ranking_metrics(self) -> list[str]:
        """The choices for validation.metric, with the user's own last."""
        return [name for name in names_for(*self.ranked_by, inputs.Answers) if METRICS[name].ranks]

    def metrics(self, settings: Settings) -> list[str]:
        """List every metric that a criterion may name."""
        return [
            name
            for name in names_for(*self.ranked_by, *self.also_scored_by, inputs.Answers)
            if not (key := METRICS[name].setting) or attrgetter(key)(settings)
        ]

    def label_metrics(self, settings: Settings) -> list[str]:
        """List the metrics that use labels which only score the models, and so choose nothing."""
        return []

    def ranking_metric(self, settings: Settings, plan: Plan) -> str | None:
        return settings.validation.metric or (self.ranking_metrics[0] if self.ranked_by else None)

    def check_settings(self, settings: Settings) -> None:  # noqa: B027
        """Refuse what is wrong whatever the data."""

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Refuse a model that can't learn from this data."""
        check_params(settings.models[name], self.name, f"models.{name}")

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:  # noqa: B027
        """Refuse settings of `evaluate` that are wrong for this data."""

    def ingest(self, settings: Settings, paths: list[Path], test_path: Path | None) -> Dataset:
        """Read the data. Several `paths` are stacked, or are the tables of data.query."""
        data, split = settings.data, settings.split
        for key, file in (*(("data.path", one) for one in paths), ("split.test_path", test_path)):
            if not data.environment and file and not file.exists():
                present = sorted(
                    f"{layout.RAW}/{f.name}" for f in (settings.folder / layout.RAW).glob("*")
                )
                raise EtabliError(f"{key}: there is no {file.name}. There is: {listing(present)}.")
        modality = modality_named(self.modality or recognise(paths, data))
        target_type = "tags" if data.tags else self.target_type
        dataset = modality.read(paths, test_path, data, split, target_type)
        check_support(settings, dataset.schema.modality)
        if settings.split.is_by_hash and dataset.hashes is None:  # its rows are as they were read
            content = dataset.rows.drop(columns=modality_of(dataset.schema).bookkeeping)
            dataset.hash_rows(dataset.rows if data.id else content, data, settings.split)
        return dataset

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """List the models that `etabli init` writes for this data."""
        return kinds_for(self.name)

    def propose_validation(self, params: dict[str, Any], dataset: Dataset) -> None:  # noqa: B027
        """Adjust the `validation` that `etabli init` writes, before the folds are drawn."""

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:  # noqa: B027
        """Adjust the rest of the params.yaml that `etabli init` writes."""

    @abstractmethod
    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared: ...

    def further_inputs(self, name: str, settings: Settings, plan: Plan) -> list[str]:
        """List the columns that this model needs for a row, though they are no features."""
        return []

    def trainer_for(self, name: str, settings: Settings, training: TrainingSet) -> Trainer:
        return self.trainer(name, settings, training, self.ranking_metric(settings, training.plan))

    def train(
        self, name: str, settings: Settings, training: TrainingSet, encoder: Any, test: pd.DataFrame
    ) -> Trained:
        """Validate and fit one model, and predict the test rows, whose labels are not given."""
        settings = within_budget(settings, training)
        if is_ensemble((model := settings.models[name]).kind):  # `select` weighs its members
            return Trained({"kind": model.kind, "params": params_of(model, self.name)})
        trainer = self.trainer_for(name, settings, training)
        trainer.encoder, trainer.test = encoder, test
        return train_model(trainer)

    def refit_rows(
        self, settings: Settings, training: TrainingSet, table: pd.DataFrame
    ) -> TrainingSet:
        """Make the training set of a refit from the training and the test rows."""
        return training.with_rows(table, np.zeros(len(table), int), settings.seed)

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        """Settle each model's decision rule, with any warnings. By default it has only scores."""
        records = {name: model.record for name, model in trained.items()}
        return {
            n: Choice(kind=r["kind"], validation=r["validation"]) for n, r in records.items()
        }, []

    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection:
        models, remarks = self.choices(settings, training, trained)
        plan, blind_to = training.plan, self.label_metrics(settings)
        criteria = [
            c for c in settings.evaluate.require if Criterion.parse(c).metric not in blind_to
        ]
        best, warnings = choose_best(
            models, metric := self.ranking_metric(settings, plan), criteria
        )
        warnings += remarks + budget_warnings(settings, training)
        if unweighted := [name for name, one in trained.items() if one.record.get(UNWEIGHTED)]:
            warnings.append(f"{listing(unweighted)}: {TAKES_NO_WEIGHTS}")
        selection = Selection(metric=metric, best=best, models=models, warnings=warnings, plan=plan)
        selection.beats_guessing = self.beats_guessing(training, trained)
        return selection

    def beats_guessing(self, training: TrainingSet, trained: dict[str, Trained]) -> bool:
        """Tell whether the best validation score is more than luck. By default it is believed."""
        return True

    def score_without(self, suspects: list[str], finished: Finished) -> dict[str, Any] | None:
        """Score the best model without the columns that may give the target away, if it can."""
        return None

    @abstractmethod
    def evaluate(self, finished: Finished) -> Evaluation: ...

    def headline(self, settings: Settings) -> list[str]:
        """List the usual scores, and then those that the user asked for."""
        return [*self.headline_metrics, "cost", "lift", *settings.evaluate.metrics]

    def board(
        self, finished: Finished, results: dict[str, dict[str, Any]], warnings: list[str]
    ) -> dict[str, Any]:
        """Lay out the leaderboard, from each model's `test` scores and other entries."""
        settings, rows = finished.settings, {"train": len(finished.training.rows)}
        rows["test"] = len(finished.test)
        headline = self.headline(settings)
        return leaderboard(settings, finished.selection, rows, headline, results, warnings)

    def scorer(
        self,
        plan: Plan,
        choice: Choice,
        rows: Rows,
        outputs: np.ndarray,
        asked: Evaluate,
        groups: Groups | None = None,
    ) -> Scorer:
        """Score a model's outputs for new labelled rows, for `compare` and `monitor`."""
        return lambda weights: {}

    def predictions(self, finished: Finished, name: str, part: str) -> pd.DataFrame:
        """Lay out what was scored of a model: for the "test" rows, or those of "validation"."""
        training, choice = finished.training, finished.selection.models[name]
        outputs = finished.selection.saved(name, finished.trained, part)
        if part == "validation":
            outputs = outputs[training.validation.folds.number >= 0]
        return scored_table(finished, part, self.answers(training.plan, choice, outputs))

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Turn a model's outputs into the columns that `etabli predict` writes."""
        return {"prediction": outputs}

    def intervals(
        self, plan: Plan, choice: Choice, outputs: np.ndarray, spreads: Any, level: float
    ) -> dict[str, Any]:
        """Give the columns that `--interval` adds, if the task declares that operation."""
        raise NotImplementedError


def scored_table(finished: Finished, part: str, answers: dict[str, Any]) -> pd.DataFrame:
    """Put each scored row's id and targets before its answers."""
    training, plan = finished.training, finished.training.plan
    rows = finished.test if part == "test" else training.rows[training.validation.folds.number >= 0]
    columns = {plan.id: native_column(rows.column(plan.id))} if plan.id else {}
    for target, column in rows.targets.items():
        title = f"actual_{target}" if plan.has_several_targets else "actual"
        columns[title] = native_column(column.astype("str") if plan.table.tags else column)
    return pd.DataFrame(columns | answers, rows.ids.rename("line"))
