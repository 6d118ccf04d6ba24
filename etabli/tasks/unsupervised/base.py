"""The steps of a study with no target. Labels, where given, score models and choose nothing."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.finding_kinds import FindingKind
from etabli.core.pickles import load
from etabli.data.dataset import Dataset
from etabli.data.matrices import dense
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.tables.columns.labels import native_column
from etabli.engine.evaluation_outputs import Evaluation, Listing, roc_plots
from etabli.engine.measurements import Groups, Measurements, group_scores
from etabli.engine.preparation import Preparation, Prepared, prepare_table
from etabli.engine.scoring import Arguments, study_scorer
from etabli.engine.selection import Choice
from etabli.engine.task import Finished, Task
from etabli.engine.trained import Arrays, Trained
from etabli.engine.trainer import Trainer
from etabli.engine.training_set import TrainingSet
from etabli.metrics.registry import names_for
from etabli.metrics.unsupervised import mean_scorer
from etabli.metrics.weighted import Scorer, mean_of_defined
from etabli.settings.sections import Evaluate, OwnMetric, Settings
from etabli.tasks.unsupervised.own_metrics import takes_features
from etabli.tasks.unsupervised.trainer import mapped


def map_of(
    finished: Finished, points: tuple[np.ndarray, np.ndarray], shades: tuple[Any, Any]
) -> dict[str, Any]:
    """Lay out a map. `points` are those of the mapped rows; `shades` say something of every row."""
    rows, seed = (finished.training.rows, finished.test), finished.settings.seed
    return {
        part: {"points": xy.round(4), "shades": np.asarray(shade)[mapped(own, seed)]}
        for part, own, xy, shade in zip(("training", "test"), rows, points, shades, strict=True)
    }


class Unsupervised(Task):
    expected: ClassVar[tuple[FindingKind, ...]] = ()  # what is no fault in this task's data

    def label_metrics(self, settings: Settings) -> list[str]:
        metrics = settings.evaluate.metrics.items()
        return [name for name, metric in metrics if not takes_features(metric, settings)]

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        if (metric := settings.validation.metric) in self.label_metrics(settings):
            raise EtabliError(
                f"validation.metric: {metric} uses the labels, which only score the models and "
                "choose nothing. A function of (X, predicted) can rank them."
            )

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

    def trainer_for(self, name: str, settings: Settings, training: TrainingSet) -> Trainer:
        return super().trainer_for(name, settings, training.without_targets())

    def threshold(self, name: str, settings: Settings, out_of_fold: np.ndarray) -> float | None:
        return None

    def output_scorer(
        self, plan: Plan, rows: Rows, outputs: np.ndarray, threshold: float | None
    ) -> Scorer:
        """The metrics that follow from the outputs and any labels."""
        return lambda weights: {}

    def arguments(
        self, plan: Plan, rows: Rows, choice: Choice, outputs: np.ndarray, metric: OwnMetric
    ) -> Arguments:
        """Return the known labels, and the predictions, that a user's metric is called with."""
        predicted = self.answers(plan, choice, outputs)["prediction"]
        labels = rows.targets.iloc[:, 0] if plan.targets else pd.Series(predicted)
        return Arguments(
            np.asarray(native_column(labels)), predicted, None, labels.notna().to_numpy()
        )

    def scorer(
        self,
        plan: Plan,
        choice: Choice,
        rows: Rows,
        outputs: np.ndarray,
        asked: Evaluate,
        groups: Groups | None = None,
    ) -> Scorer:
        return self.output_scorer(plan, rows, outputs, choice.threshold)

    def _saved_scorer(
        self, settings: Settings, plan: Plan, choice: Choice, rows: Rows, saved: Arrays, part: str
    ) -> Scorer:
        own = mean_scorer({name: saved[f"{part}_{name}"] for name in names_for(*self.ranked_by)})
        others = self.output_scorer(plan, rows, saved[part], choice.threshold)

        def arguments(metric: OwnMetric) -> Arguments:
            given = self.arguments(plan, rows, choice, saved[part], metric)
            if not takes_features(metric, settings):
                return given
            matrix = load(settings.folder / layout.ENCODER).transform(rows.features)
            return Arguments(dense(matrix), given.predicted)

        return study_scorer(lambda w: own(w) | others(w), arguments, None, settings.evaluate)

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        number, plan = training.validation.folds.number, training.plan
        scored = number >= 0
        # Each fold's model has clusters or axes of its own, so folds are scored one by one.
        masks = (number[scored, None] == np.unique(number[scored])).astype(float)
        models = {}
        for name, one in trained.items():
            saved = {k: v[scored] for k, v in one.predictions.items() if k.startswith("validation")}
            threshold = self.threshold(name, settings, saved["validation"])
            choice = Choice(kind=settings.models[name].kind, validation={}, threshold=threshold)
            rows = training.rows[scored]
            by_fold = self._saved_scorer(settings, plan, choice, rows, saved, "validation")(masks)
            choice.validation = {key: float(mean_of_defined(v)) for key, v in by_fold.items()}
            models[name] = choice
        return models, []

    @abstractmethod
    def tables(self, name: str, finished: Finished) -> dict[str, Any]:
        """What one model's figures draw."""

    def listings(self, finished: Finished, tables: dict[str, Any]) -> list[Listing]:
        return []

    def details(self, trained: Trained) -> dict[str, Any]:
        """More entries for one model in the leaderboard."""
        return {}

    def evaluate(self, finished: Finished) -> Evaluation:
        settings, training, trained = finished.settings, finished.training, finished.trained
        plan, selection, test = training.plan, finished.selection, finished.test
        scorers = {
            name: self._saved_scorer(settings, plan, one, test, trained[name].predictions, "test")
            for name, one in selection.models.items()
        }
        measured = Measurements(scorers, test, settings)
        results, tables = {}, {}
        for name, scorer in scorers.items():
            results[name] = measured.of(name, selection.metric, {"best": selection.best})
            results[name] |= self.details(trained[name])
            results[name] |= group_scores(scorer, test, training, settings)
            tables[name] = self.tables(name, finished) | trained[name].curves
        board = self.board(finished, results, measured.small_test_warning())
        listings = self.listings(finished, tables)
        return Evaluation(board, {"models": tables}, listings, roc_plots(tables))
