"""The steps of a study with no target. Labels, where given, score models and choose nothing."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.audit.findings import FindingKind
from etabli.data.dataset import Dataset
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.cross_validation import train_model
from etabli.engine.evaluation_outputs import Evaluation, Listing, roc_plots
from etabli.engine.leaderboard import choose_best, leaderboard
from etabli.engine.measurements import Measurements, groups_of, in_their_order
from etabli.engine.preparation import Preparation, Prepared, prepare_table
from etabli.engine.selection import Choice, Selection
from etabli.engine.task import Task
from etabli.engine.trained import Arrays, Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.registry import names_for
from etabli.metrics.unsupervised import mean_scorer
from etabli.metrics.weighted import Scorer, mean_of_defined
from etabli.models.catalogue import kinds_for
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Settings
from etabli.tasks.unsupervised.trainer import UnsupervisedTrainer, mapped


@dataclass
class FinishedModels:
    """All that describing the models may look at."""

    settings: Settings
    training: TrainingSet
    trained: dict[str, Trained]
    selection: Selection
    test: Rows

    def map_of(
        self, points: tuple[np.ndarray, np.ndarray], shades: tuple[Any, Any]
    ) -> dict[str, Any]:
        """`points` are those of the mapped rows; `shades` say something of every row."""
        sides = zip(
            ("training", "test"), (self.training.rows, self.test), points, shades, strict=True
        )
        return {
            part: {
                "points": xy.round(4),
                "shades": np.asarray(shade)[mapped(rows, self.settings.seed)],
            }
            for part, rows, xy, shade in sides
        }


class Unsupervised(Task):
    expected: ClassVar[tuple[FindingKind, ...]] = ()  # what is no fault in this task's data
    trainer: ClassVar[type[UnsupervisedTrainer]]
    can_bag: ClassVar[bool] = False

    @property
    def label_metrics(self) -> list[str]:
        """Those that need known labels, and so choose nothing."""
        return []

    def check(self, settings: Settings) -> None:
        super().check(settings)
        for name, model in settings.models.items():
            if model.bagging and not self.can_bag:
                raise EtabliError(
                    f"models.{name}.bagging: the folds of {self.name} can't be averaged."
                )

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        return kinds_for(self.name)

    def settle_labels(self, preparation: Preparation) -> None:
        """Add to the plan what scoring against known labels needs."""

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        # Not even the partition looks at the labels.
        preparation = prepare_table(dataset, settings)
        if not len(preparation.partition.test):
            raise EtabliError("no test row is left to score.")
        if dataset.schema.targets:
            self.settle_labels(preparation)
        preparation.findings = [f for f in preparation.findings if f.kind not in self.expected]
        return preparation.finish()

    def train(
        self,
        name: str,
        settings: Settings,
        training: TrainingSet,
        encoder: Any,
        test: pd.DataFrame,
    ) -> Trained:
        blind, metric = training.without_targets(), self.ranking_metric(settings, training.plan)
        return train_model(self.trainer(name, settings, blind, encoder, test, metric))

    def threshold(self, name: str, settings: Settings, out_of_fold: np.ndarray) -> float | None:
        return None

    def output_scorer(
        self, plan: Plan, rows: Rows, outputs: np.ndarray, threshold: float | None
    ) -> Scorer:
        """The metrics that follow from the outputs and any labels."""
        return lambda weights: {}

    def _scorer(
        self, plan: Plan, rows: Rows, saved: Arrays, part: str, threshold: float | None
    ) -> Scorer:
        own = mean_scorer({name: saved[f"{part}_{name}"] for name in names_for(*self.ranked_by)})
        others = self.output_scorer(plan, rows, saved[part], threshold)
        return lambda weights: own(weights) | others(weights)

    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection:
        number, plan = training.validation.folds.number, training.plan
        scored = number >= 0
        # Each fold's model has clusters or axes of its own, so folds are scored one by one.
        masks = (number[scored, None] == np.unique(number[scored])).astype(float)
        models = {}
        for name, one in trained.items():
            saved = {k: v[scored] for k, v in one.predictions.items() if k.startswith("validation")}
            threshold = self.threshold(name, settings, saved["validation"])
            by_fold = self._scorer(plan, training.rows[scored], saved, "validation", threshold)(
                masks
            )
            scores = {metric: float(mean_of_defined(values)) for metric, values in by_fold.items()}
            models[name] = Choice(
                kind=settings.models[name].kind, validation=dict(scores), threshold=threshold
            )
        metric = self.ranking_metric(settings, plan)
        blind = [
            c
            for c in settings.evaluate.require
            if Criterion.parse(c).metric not in self.label_metrics
        ]
        best, warnings = choose_best(models, metric, blind)
        return Selection(metric=metric, best=best, models=models, warnings=warnings, plan=plan)

    @abstractmethod
    def tables(self, name: str, finished: FinishedModels) -> dict[str, Any]:
        """What one model's figures draw."""

    def listings(self, finished: FinishedModels, tables: dict[str, Any]) -> list[Listing]:
        return []

    def details(self, trained: Trained) -> dict[str, Any]:
        """More entries for one model in the leaderboard."""
        return {}

    def evaluate(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        test: Rows,
    ) -> Evaluation:
        plan, finished = training.plan, FinishedModels(settings, training, trained, selection, test)
        scorers = {
            name: self._scorer(plan, test, trained[name].predictions, "test", choice.threshold)
            for name, choice in selection.models.items()
        }
        measured = Measurements(scorers, test, settings)
        results, tables = {}, {}
        for name, scorer in scorers.items():
            results[name] = measured.of(name, selection.metric, {"best": selection.best})
            results[name] |= self.details(trained[name])
            if groups := groups_of(test, training, settings):
                results[name]["groups"] = {
                    c: in_their_order(_by_group(scorer, g), training, c) for c, g in groups.items()
                }
            tables[name] = self.tables(name, finished) | trained[name].curves
        rows = {"train": len(training.rows), "test": len(test)}
        warnings = measured.small_test_warning()
        board = leaderboard(
            settings, selection, rows, list(self.headline_metrics), results, warnings
        )
        return Evaluation(
            board, {"models": tables}, self.listings(finished, tables), roc_plots(tables)
        )


def _by_group(scorer: Scorer, groups: pd.Series) -> dict[str, Any]:
    masks = pd.get_dummies(groups)
    table = pd.DataFrame({"size": masks.sum(), **scorer(masks.to_numpy(float))})
    return {"values": table.to_dict("index")}
