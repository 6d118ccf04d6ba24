"""What unsupervised tasks share. Labels, if given, score the models but never choose one."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.finding_kinds import FindingKind
from etabli.core.pickles import load
from etabli.data.dataset import Dataset
from etabli.data.matrices import to_dense
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.tables.columns.labels import native_column
from etabli.engine.evaluation_outputs import Evaluation, Listing, roc_plots
from etabli.engine.measurements import Groups, Measurements, score_groups
from etabli.engine.preparation import Preparation, Prepared, prepare_table
from etabli.engine.scoring import Arguments, build_study_scorer
from etabli.engine.selection import Choice
from etabli.engine.task import Finished, Task
from etabli.engine.trained import Arrays, Trained
from etabli.engine.trainer import Trainer
from etabli.engine.training_set import TrainingSet
from etabli.metrics.registry import list_metrics_for
from etabli.metrics.unsupervised import make_mean_scorer
from etabli.metrics.weighted import Scorer, mean_of_defined
from etabli.settings.sections import Evaluate, OwnMetric, Settings
from etabli.tasks.unsupervised.own_metrics import takes_features
from etabli.tasks.unsupervised.trainer import sample_map_rows


def lay_out_map(
    finished: Finished, points: tuple[np.ndarray, np.ndarray], shades: tuple[Any, Any]
) -> dict[str, Any]:
    """Return the points and colours of a 2D map of the training rows and the test rows.

    Both arguments are (training, test) pairs. `points` covers only the sampled rows that the map
    shows, whereas `shades` has a value for every row.
    """
    rows, seed = (finished.training.rows, finished.test), finished.settings.seed
    return {
        part: {"points": xy.round(4), "shades": np.asarray(shade)[sample_map_rows(part_rows, seed)]}
        for part, part_rows, xy, shade in zip(
            ("training", "test"), rows, points, shades, strict=True
        )
    }


class Unsupervised(Task):
    """The base class of the tasks that fit a model to the features alone."""

    expected: ClassVar[tuple[FindingKind, ...]] = ()  # findings that are normal in this task's data

    def label_metrics(self, settings: Settings) -> list[str]:
        """List the user's metrics that are called with the labels, not with the features."""
        metrics = settings.evaluate.metrics.items()
        return [name for name, metric in metrics if not takes_features(metric, settings)]

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        """Raise EtabliError if validation.metric uses the labels."""
        if (metric := settings.validation.metric) in self.label_metrics(settings):
            raise EtabliError(
                f"validation.metric: {metric} uses the labels. In an unsupervised study, labels "
                "only score the models and never choose one. Name a metric that needs no labels, "
                "such as your own function of (X, predicted)."
            )

    def settle_labels(self, preparation: Preparation) -> None:
        """Add to the plan what scoring against known labels needs."""

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        """Split and audit the rows, and fit the encoder. Raise EtabliError if the test is empty."""
        # The labels are not used here either, so the split is not stratified.
        preparation = prepare_table(dataset, settings)
        if not len(preparation.partition.test):
            raise EtabliError(
                "no test row is left to score. Raise split.test_size, or give a test file that "
                "has rows in split.test_path."
            )
        if dataset.schema.targets:
            self.settle_labels(preparation)
        preparation.findings = [
            finding for finding in preparation.findings if finding.kind not in self.expected
        ]
        return preparation.finish()

    def trainer_for(self, name: str, settings: Settings, training: TrainingSet) -> Trainer:
        """Return the model's trainer, which is given the training rows without their labels."""
        return super().trainer_for(name, settings, training.without_targets())

    def threshold(self, name: str, settings: Settings, out_of_fold: np.ndarray) -> float | None:
        """Return the model's decision threshold. By default there is none."""
        return None

    def output_scorer(
        self, plan: Plan, rows: Rows, outputs: np.ndarray, threshold: float | None
    ) -> Scorer:
        """Return a scorer of the metrics that need only the outputs and any labels."""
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
        """Return a scorer of a model's outputs for new rows, for `compare` and `monitor`."""
        return self.output_scorer(plan, rows, outputs, choice.threshold)

    def _make_saved_scorer(
        self, settings: Settings, plan: Plan, choice: Choice, rows: Rows, saved: Arrays, part: str
    ) -> Scorer:
        """Return a scorer of all metrics, from a model's saved "validation" or "test" arrays."""
        row_scorer = make_mean_scorer(
            {name: saved[f"{part}_{name}"] for name in list_metrics_for(*self.ranked_by)}
        )
        output_scorer = self.output_scorer(plan, rows, saved[part], choice.threshold)

        def arguments(metric: OwnMetric) -> Arguments:
            """Return a user metric's arguments: the labels or the encoded rows, and predictions."""
            given = self.arguments(plan, rows, choice, saved[part], metric)
            if not takes_features(metric, settings):
                return given
            matrix = load(settings.folder / layout.ENCODER).transform(rows.features)
            return Arguments(to_dense(matrix), given.predicted)

        return build_study_scorer(
            lambda weights: row_scorer(weights) | output_scorer(weights),
            arguments,
            None,
            settings.evaluate,
        )

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        """Return each model's threshold and its validation scores, averaged over the folds."""
        number, plan = training.validation.folds.number, training.plan
        scored = number >= 0
        # Each fold's model has its own clusters or axes, so the folds are scored separately.
        masks = (number[scored, None] == np.unique(number[scored])).astype(float)
        models = {}
        for name, model in trained.items():
            saved = {
                k: v[scored] for k, v in model.predictions.items() if k.startswith("validation")
            }
            threshold = self.threshold(name, settings, saved["validation"])
            choice = Choice(kind=settings.models[name].kind, validation={}, threshold=threshold)
            rows = training.rows[scored]
            by_fold = self._make_saved_scorer(settings, plan, choice, rows, saved, "validation")(
                masks
            )
            choice.validation = {key: float(mean_of_defined(v)) for key, v in by_fold.items()}
            models[name] = choice
        return models, []

    @abstractmethod
    def tables(self, name: str, finished: Finished) -> dict[str, Any]:
        """Return the data that one model's figures draw."""

    def listings(self, finished: Finished, tables: dict[str, Any]) -> list[Listing]:
        """Return the tables that the report lists. By default there are none."""
        return []

    def details(self, trained: Trained) -> dict[str, Any]:
        """Return further entries for one model in the leaderboard."""
        return {}

    def evaluate(self, finished: Finished) -> Evaluation:
        """Score every model on the test, and build the leaderboard, figure data and listings."""
        settings, training, trained = finished.settings, finished.training, finished.trained
        plan, selection, test = training.plan, finished.selection, finished.test
        scorers = {
            name: self._make_saved_scorer(
                settings, plan, choice, test, trained[name].predictions, "test"
            )
            for name, choice in selection.models.items()
        }
        measured = Measurements(scorers, test, settings)
        results, tables = {}, {}
        for name, scorer in scorers.items():
            results[name] = measured.of(name, selection.metric, {"best": selection.best})
            results[name] |= self.details(trained[name])
            results[name] |= score_groups(scorer, test, training, settings)
            tables[name] = self.tables(name, finished) | trained[name].curves
        board = self.board(finished, results, measured.small_test_warning())
        listings = self.listings(finished, tables)
        return Evaluation(board, {"models": tables}, listings, roc_plots(tables))
