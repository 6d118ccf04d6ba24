"""The interface between the pipeline's stages and a task. No stage looks at a task's name."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, listing, prefix_errors
from etabli.core.extras import require_extra
from etabli.data.dataset import Dataset
from etabli.data.modality import load_modality_class, make_modality, recognise_modality
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.streaming.sizes import estimate_size, require_fit_in_memory
from etabli.data.tables.columns.labels import native_column
from etabli.engine.budget import apply_budget, budget_warnings
from etabli.engine.encoded_trainer import SAMPLED
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.leaderboard import build_leaderboard, choose_best
from etabli.engine.measurements import Groups, resample_validation
from etabli.engine.preparation import Prepared
from etabli.engine.selection import Choice, Selection
from etabli.engine.trained import Trained
from etabli.engine.trainer import Trainer
from etabli.engine.training import BY_SPLIT, TAKES_NO_WEIGHTS, UNWEIGHTED, train_model
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.registry import METRICS, compute_merit, list_metrics_for
from etabli.metrics.weighted import Scorer
from etabli.models.catalogue import PREFERRED, is_baseline, is_ensemble, kinds_for
from etabli.models.factory import check_params, resolve_kind, resolve_params
from etabli.models.fitted import Model
from etabli.settings.criteria import Criterion
from etabli.settings.sections import ColumnType, Evaluate, Settings
from etabli.settings.support import check_support, is_supported

CLEAR_LEAD = 1.96  # in standard errors of a paired difference


@dataclass
class Finished:
    """A study's trained and selected models, with the rows that they are scored on."""

    settings: Settings
    training: TrainingSet
    trained: dict[str, Trained]
    selection: Selection
    test: Rows

    def model(self, name: str) -> Model:
        """Load the fitted model with this name from the study's folder."""
        return self.selection.model(name, self.settings.folder)

    @property
    def rivals(self) -> dict[str, str]:
        """The names of the models that all others are compared with, by role.

        The roles are "best" and, if the study has one, "baseline".
        """
        baselines = [
            name for name, choice in self.selection.models.items() if is_baseline(choice.kind)
        ]
        return dict(zip(("best", "baseline"), (self.selection.best, *baselines), strict=False))


class Task(ABC):
    """The code that is specific to one family of problems, such as classification.

    The settings and operations that each task supports are listed in settings/declarations.py.
    """

    name: ClassVar[str]
    target_type: ClassVar[ColumnType | None]  # None means that the type is inferred
    modality: ClassVar[str | None] = None  # None means that it is recognised from the files
    trainer: ClassVar[type[Trainer]]
    # The metric inputs (classes of metrics/inputs.py) that this task supplies. Only metrics
    # computed from those in `ranked_by` may rank models.
    ranked_by: ClassVar[tuple[type, ...]] = ()
    also_scored_by: ClassVar[tuple[type, ...]] = ()
    headline_metrics: ClassVar[tuple[str, ...]]

    @property
    def ranking_metrics(self) -> list[str]:
        """The metrics that validation.metric may name, with the user's custom metrics last."""
        return [
            name
            for name in list_metrics_for(*self.ranked_by, inputs.Answers)
            if METRICS[name].ranks
        ]

    def metrics(self, settings: Settings) -> list[str]:
        """List every metric that a criterion may name, omitting those whose setting is unset."""
        return [
            name
            for name in list_metrics_for(*self.ranked_by, *self.also_scored_by, inputs.Answers)
            if not (key := METRICS[name].setting) or attrgetter(key)(settings)
        ]

    def label_metrics(self, settings: Settings) -> list[str]:
        """List the metrics that use evaluation-only labels, and so must not choose a model."""
        return []

    def ranking_metric(self, settings: Settings, plan: Plan) -> str | None:
        """Return validation.metric or the task's default, or None if no metric ranks models."""
        return settings.validation.metric or (self.ranking_metrics[0] if self.ranked_by else None)

    def check_settings(self, settings: Settings) -> None:  # noqa: B027
        """Raise an error for settings that are wrong for this task, whatever the data."""

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Raise an error if this model's settings are invalid, or unsuitable for this data."""
        model = settings.models[name]
        if extra := resolve_kind(model, self.name).extra:
            with prefix_errors(f"models.{name}.kind"):
                require_extra(extra[0], model.kind, extra[1])
        check_params(model, self.name, f"models.{name}")

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:  # noqa: B027
        """Raise an error for settings under `evaluate` that are wrong for this data."""

    def ingest(self, settings: Settings, paths: list[Path], test_path: Path | None) -> Dataset:
        """Read the data files into a dataset.

        Several `paths` are stacked, or are the tables of data.query. A missing file, or a setting
        that this kind of data does not support, raises an error.
        """
        data, split = settings.data, settings.split
        for key, file in (*(("data.path", path) for path in paths), ("split.test_path", test_path)):
            if not data.environment and file and not file.exists():
                present_files = sorted(
                    f"{layout.RAW}/{raw_file.name}"
                    for raw_file in (settings.folder / layout.RAW).glob("*")
                )
                raise EtabliError(
                    f"{key}: there is no {file.name}. There is: {listing(present_files)}."
                )
        modality = load_modality_class(name := self.modality or recognise_modality(paths, data))
        if not data.streaming and is_supported("data.streaming", self.name, name):
            require_fit_in_memory(estimate_size([*paths, *filter(None, [test_path])]))
        target_type = "tags" if data.tags else self.target_type
        dataset = modality.read(paths, test_path, data, split, target_type)
        check_support(settings, dataset.schema.modality)
        # If the modality computed no hashes, its rows are still as they were read, so hash them.
        if settings.split.is_by_hash and dataset.hashes is None:
            content = dataset.rows.drop(columns=make_modality(dataset.schema).bookkeeping)
            dataset.hash_rows(dataset.rows if data.id else content, data, settings.split)
        return dataset

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """List the model kinds that `etabli init` writes for this data."""
        return kinds_for(self.name)

    def propose_validation(self, params: dict[str, Any], dataset: Dataset) -> None:  # noqa: B027
        """Modify the `validation` section that `etabli init` writes, before folds are drawn."""

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:  # noqa: B027
        """Modify `params`, the rest of the params.yaml that `etabli init` writes."""

    def propose_for_target(
        self, params: dict[str, Any], training: TrainingSet, given: dict[str, Any]
    ) -> list[str]:
        """Adapt the proposed models to the target's values, and return lines that say how.

        `given` has the settings with the user's own assignments.
        """
        return []

    @abstractmethod
    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        """Split the rows into test and folds, audit them, and fit the encoder."""
        ...

    def further_inputs(self, name: str, settings: Settings, plan: Plan) -> list[str]:
        """List the columns that this model needs for a prediction, besides the features."""
        return []

    def trainer_for(self, name: str, settings: Settings, training: TrainingSet) -> Trainer:
        """Create the trainer for the model with this name."""
        return self.trainer(name, settings, training, self.ranking_metric(settings, training.plan))

    def train(
        self, name: str, settings: Settings, training: TrainingSet, encoder: Any, test: pd.DataFrame
    ) -> Trained:
        """Validate and fit one model, and predict the test rows, whose labels are not given.

        An ensemble is not fitted here: only its kind and parameters are returned.
        """
        settings = apply_budget(settings, training)
        # An ensemble has nothing to fit: `select` chooses the weights of its members.
        if is_ensemble((model := settings.models[name]).kind):
            return Trained({"kind": model.kind, "params": resolve_params(model, self.name)})
        trainer = self.trainer_for(name, settings, training)
        trainer.encoder, trainer.test = encoder, test
        return train_model(trainer)

    def refit_rows(
        self, settings: Settings, training: TrainingSet, table: pd.DataFrame
    ) -> TrainingSet:
        """Build the training set of a refit from `table`, the training and test rows together."""
        return training.with_rows(table, np.zeros(len(table), int), settings.seed)

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        """Return each model's `Choice` (validation scores and decision rule), and warnings.

        By default a choice holds only the validation scores.
        """
        records = {name: model.record for name, model in trained.items()}
        return {
            name: Choice(kind=record["kind"], validation=record["validation"])
            for name, record in records.items()
        }, []

    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection:
        """Choose each model's decision rule and the best model, without using the test rows."""
        models, choice_warnings = self.choices(settings, training, trained)
        plan, label_metrics = training.plan, self.label_metrics(settings)
        criteria = [
            text
            for text in settings.evaluate.require
            if Criterion.parse(text).metric not in label_metrics
        ]
        best, warnings = choose_best(
            models, metric := self.ranking_metric(settings, plan), criteria
        )
        warnings += choice_warnings + budget_warnings(settings, training)
        if unweighted := [name for name, model in trained.items() if model.record.get(UNWEIGHTED)]:
            warnings.append(f"{listing(unweighted)}: {TAKES_NO_WEIGHTS}")
        for name, model in trained.items():
            if rows := model.record.get(SAMPLED):
                models[name].sampled_rows = rows
                warnings.append(
                    f"{name} learned from a sample of {rows:,} of the {training.size:,} training "
                    f"rows. To change that number, set models.{name}.max_rows."
                )
        selection = Selection(metric=metric, best=best, models=models, warnings=warnings, plan=plan)
        without_test = Finished(settings, training, trained, selection, training.rows[:0])
        selection.best = self._prefer_ensemble(without_test, criteria)
        selection.beats_guessing = self.beats_guessing(training, trained)
        return selection

    def _prefer_ensemble(self, finished: Finished, criteria: list[str]) -> str:
        """Return the name of a `preferred` ensemble, unless the best model is clearly better.

        Among many models one often leads by luck, and the ensemble then does better on new rows.
        """
        selection, settings = finished.selection, finished.settings
        metric, best = str(selection.metric), selection.best
        name = next(
            (
                n
                for n, model in settings.models.items()
                if model.params.get(PREFERRED) and is_ensemble(model.kind)
            ),
            best,
        )
        choice, rival = selection.models[name], selection.models[best]
        is_allowed = all(
            one.holds(choice.validation[one.metric]) for one in map(Criterion.parse, criteria)
        )
        is_allowed &= (rival.monotone or {}).items() <= (choice.monotone or {}).items()
        is_special = rival.fairness or rival.privacy or is_baseline(rival.kind)
        if name == best or is_special or not is_allowed or len(choice.weights or {}) < 2:
            return best
        scorers = {}
        for one in (best, name):
            as_best = replace(finished, selection=selection.model_copy(update={"best": one}))
            scorers[one], rows = self.validation_scorer(as_best)
        resampled = resample_validation(scorers, rows, metric)
        lead = compute_merit(metric, rival.validation[metric]) - compute_merit(
            metric, choice.validation[metric]
        )
        noise = np.nanstd(resampled[best] - resampled[name]) if resampled else np.inf
        return name if lead <= CLEAR_LEAD * noise else best

    def validation_scorer(self, finished: Finished) -> tuple[Scorer, Rows]:
        """Return a scorer of the best model on validation, and the rows that it weighs.

        By default, each split counts as one row, whose score was recorded in training.
        """
        metric = str(finished.selection.metric)
        by_split = finished.trained[finished.selection.best].record.get(BY_SPLIT, {})
        scores = np.array(by_split.get(metric, []), float)
        no_columns = pd.DataFrame(index=range(len(scores)))
        rows = Rows(no_columns, no_columns, no_columns)
        return lambda weights: {metric: scores @ weights / weights.sum(axis=0)}, rows

    def validation_roc(self, finished: Finished) -> list[float] | None:
        """Return the best model's out-of-fold true positive rate at each percent, if it has one."""
        return None

    def beats_guessing(self, training: TrainingSet, trained: dict[str, Trained]) -> bool:
        """Return whether the best validation score is more than luck. The default is True."""
        return True

    def score_without(self, suspects: list[str], finished: Finished) -> dict[str, Any] | None:
        """Score the best model without the columns suspected of target leakage.

        Returns None if the task can't do this, which is the default.
        """
        return None

    @abstractmethod
    def evaluate(self, finished: Finished) -> Evaluation:
        """Score every model on the test rows, and return the leaderboard and figure data."""
        ...

    def headline(self, settings: Settings) -> list[str]:
        """List the metrics to show first: the task's usual ones, then the user's custom ones."""
        return [*self.headline_metrics, "cost", "lift", *settings.evaluate.metrics]

    def board(
        self, finished: Finished, results: dict[str, dict[str, Any]], warnings: list[str]
    ) -> dict[str, Any]:
        """Build the leaderboard from `results`, each model's test scores and other entries."""
        settings, rows = finished.settings, {"train": finished.training.size}
        rows["test"] = len(finished.test)
        headline = self.headline(settings)
        return build_leaderboard(settings, finished.selection, rows, headline, results, warnings)

    def scorer(
        self,
        plan: Plan,
        choice: Choice,
        rows: Rows,
        outputs: np.ndarray,
        evaluate: Evaluate,
        groups: Groups | None = None,
    ) -> Scorer:
        """Return a scorer of a model's outputs on new labelled rows.

        `compare` and `monitor` use it. The default scorer computes no metric.
        """
        return lambda weights: {}

    def predictions(self, finished: Finished, name: str, part: str) -> pd.DataFrame:
        """Return a table of a model's saved predictions beside the true values.

        `part` is "test" for the test rows, or "validation" for the out-of-fold predictions.
        """
        training, choice = finished.training, finished.selection.models[name]
        outputs = finished.selection.saved(name, finished.trained, part)
        if part == "validation":
            outputs = outputs[training.validation.folds.number >= 0]
        return build_prediction_table(finished, part, self.answers(training.plan, choice, outputs))

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Turn a model's outputs into the columns that `etabli predict` writes."""
        return {"prediction": outputs}

    def intervals(
        self, plan: Plan, choice: Choice, outputs: np.ndarray, spreads: Any, level: float
    ) -> dict[str, Any]:
        """Return the columns that `--interval` adds, if the task declares that operation."""
        raise NotImplementedError


def build_prediction_table(
    finished: Finished, part: str, predictions: dict[str, Any]
) -> pd.DataFrame:
    """Return a table of each scored row's id, true targets and predictions, indexed by line."""
    training, plan = finished.training, finished.training.plan
    rows = finished.test if part == "test" else training.rows[training.validation.folds.number >= 0]
    columns = {name: native_column(rows.column(name)) for name in plan.ids}
    for target, column in rows.targets.items():
        title = f"actual_{target}" if plan.has_several_targets else "actual"
        columns[title] = native_column(column.astype("str") if plan.table.tags else column)
    return pd.DataFrame(columns | predictions, rows.ids.rename("line"))
