"""Anomaly detection: finding the rows that are unlike the others."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.tables.columns.labels import find_class, rarer_class, sorted_labels
from etabli.data.tables.readers.table import as_text
from etabli.engine.evaluation_outputs import Listing, build_row_listing
from etabli.engine.preparation import Preparation
from etabli.engine.scoring import Arguments
from etabli.engine.search import Params
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.engine.trained import Arrays
from etabli.engine.training_set import TrainingSet
from etabli.metrics import curves, inputs
from etabli.metrics.classification import Ranking
from etabli.metrics.registry import list_metrics_for, measure
from etabli.metrics.weighted import Scorer, Scores, tally
from etabli.models import capabilities
from etabli.models.factory import check_params, import_model_class
from etabli.models.fitted import Fitted, FittedDetector, Model
from etabli.settings.loader import validate_section
from etabli.settings.sections import Evaluate, OwnMetric, Settings
from etabli.tasks.unsupervised.base import Unsupervised
from etabli.tasks.unsupervised.trainer import UnsupervisedTrainer

STRANGEST_ROWS, MOST_REASONS, MOST_TRIED_COLUMNS = 20, 3, 500
BINS = 40
COUNTED = ("precision", "recall", "f1")  # accuracy is useless when nearly every row is normal
WITH_LABELS = [*list_metrics_for(inputs.RankedCounts), *COUNTED]


class AnomalyTrainer(UnsupervisedTrainer):
    """The trainer of one anomaly detector."""

    fitted = FittedDetector

    def params(self) -> Params:
        """Return the estimator's parameters without `contamination`, which sets the threshold."""
        return {name: value for name, value in super().params().items() if name != "contamination"}

    def score(self, model: Fitted, rows: Rows) -> float:
        """Return the user's validation metric on these rows.

        The metric gets the anomaly scores if it needs them. Otherwise it gets flags on the share
        `contamination` of the rows that score highest.
        """
        metric, scores = (
            self.settings.evaluate.metrics[str(self.metric)],
            model.outputs(rows.features),
        )
        if metric.needs == "predictions":
            share = self.model.params.get("contamination", self.settings.evaluate.contamination)
            scores = (scores > np.quantile(scores, 1 - share)).astype(int)
        return self.own_score(model, rows, scores)

    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays:
        """Return nothing, because no built-in metric scores a detector row by row."""
        return {}


class AnomalyDetection(Unsupervised):
    """The task `anomaly`. Known labels are optional, and only score the detectors."""

    name = "anomaly"
    target_type = "category"
    trainer = AnomalyTrainer
    expected = ("outlier",)
    also_scored_by = (inputs.Flags,)
    headline_metrics = ("roc_auc", "f1", "flagged_share")

    def label_metrics(self, settings: Settings) -> list[str]:
        """List the metrics that use the labels, built-in or the user's."""
        return [*WITH_LABELS, *super().label_metrics(settings)]

    def metrics(self, settings: Settings) -> list[str]:
        """List every metric that a criterion may name. Most of them need labels."""
        return super().metrics(settings) + (WITH_LABELS if settings.data.target else [])

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        """Write the default evaluate.contamination into `params`, unless it is set."""
        params["evaluate"] = {"contamination": 0.05} | params["evaluate"]

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Refuse a model that has invalid parameters, or that gives no anomaly scores."""
        model = settings.models[name]
        params = dict(model.params)
        if "contamination" in params:
            validate_section(
                Evaluate, {"contamination": params.pop("contamination")}, f"models.{name}.params."
            )
        check_params(model.model_copy(update={"params": params}), self.name, f"models.{name}")
        if not issubclass(import_model_class(model, self.name), capabilities.ScoresSamples):
            raise EtabliError(
                f"models.{name}.kind: {model.kind} has no score_samples method, so it can't give "
                "anomaly scores. Choose an estimator that has one, such as isolation_forest."
            )

    def settle_labels(self, preparation: Preparation) -> None:
        """Set the target's classes and the label that marks an anomaly.

        That label is data.positive, or else the rarer of two classes.
        """
        target, stated = preparation.plan.target, preparation.settings.data.positive
        labels = preparation.dataset.rows[target.name].dropna()
        target.classes = sorted_labels(labels.unique())
        if stated is None and len(target.classes) != 2:
            raise EtabliError(
                f"data.positive: say which label marks an anomaly: {listing(target.classes)}."
            )
        target.positive = (
            rarer_class(labels)
            if stated is None
            else find_class(stated, target.classes, "data.positive")
        )

    def threshold(self, name: str, settings: Settings, out_of_fold: np.ndarray) -> float:
        """Return the threshold that flags at most the share `contamination` of these scores.

        It lies just above the scores of the normal rows, so that a tie among them flags none.
        """
        share = settings.models[name].params.get("contamination", settings.evaluate.contamination)
        highest_normal = np.quantile(out_of_fold, 1 - share, method="inverted_cdf")
        higher = out_of_fold[out_of_fold > highest_normal + 1e-9 * abs(highest_normal)]
        return float(
            (highest_normal + higher.min()) / 2
            if len(higher)
            else highest_normal + 1e-6 * (1 + abs(highest_normal))
        )

    def output_scorer(
        self, plan: Plan, rows: Rows, outputs: np.ndarray, threshold: float | None
    ) -> Scorer:
        """Return a scorer of the flagged share and, if there are labels, of the detection."""
        flagged = outputs >= threshold
        if not plan.targets:
            return lambda weights: measure(inputs.Flags(weights, flagged))
        known, is_anomaly = _make_label_masks(plan, rows)
        ranking = Ranking(is_anomaly[known], outputs[known])
        cells = tally(2 * ~flagged + ~is_anomaly, 4, known.astype(float))

        def score(weights: np.ndarray) -> Scores:
            """Return the flagged share, and the ranking and counting metrics of labelled rows."""
            scores = measure(inputs.Flags(weights, flagged)) | measure(ranking(weights[known]))
            counted = measure(inputs.ClassCounts(*(cells @ weights)))
            return scores | {name: counted[name] for name in COUNTED}

        return score

    def arguments(
        self, plan: Plan, rows: Rows, choice: Choice, outputs: np.ndarray, metric: OwnMetric
    ) -> Arguments:
        """Return 1 for a known anomaly and 0 for another row, beside the flags or the scores."""
        flags = (outputs >= choice.threshold).astype(int)
        known, is_anomaly = _make_label_masks(plan, rows) if plan.targets else (None, flags)
        predicted = outputs if metric.needs == "probabilities" else flags
        return Arguments(is_anomaly.astype(int), predicted, None, known)

    def tables(self, name: str, finished: Finished) -> dict[str, Any]:
        """Return a histogram of test scores and, with labels, ROC and precision-recall curves."""
        plan, scores = finished.training.plan, finished.trained[name].predictions["test"]
        threshold = finished.selection.models[name].threshold
        # A few extreme scores would squeeze all the others into one bar.
        top = max(np.quantile(scores, 0.995), threshold or 0)
        edges, shown = np.histogram_bin_edges([scores.min(), top], BINS), np.minimum(scores, top)
        tables: dict[str, Any] = {}
        parts = {"all rows": shown}
        if plan.targets:
            known, is_anomaly = _make_label_masks(plan, finished.test)
            parts = {"other rows": shown[~is_anomaly], "known anomalies": shown[is_anomaly]}
            if 0 < is_anomaly.sum() < known.sum():
                tables["roc"] = curves.roc(is_anomaly[known], scores[known])
                tables["roc_by_percent"] = curves.interpolate_at_percents(
                    tables["roc"], "fpr", "tpr"
                )
                tables["precision_recall"] = curves.precision_recall(
                    is_anomaly[known], scores[known]
                )
                tables["positive_share"] = is_anomaly[known].mean()
        counts = {label: np.histogram(values, edges)[0] for label, values in parts.items()}
        return tables | {"scores": {"edges": edges, "counts": counts}}

    def listings(self, finished: Finished, tables: dict[str, Any]) -> list[Listing]:
        """List the rows with the best model's highest anomaly scores, and the reasons for each.

        Training and test rows are both included, each scored by a model that had not seen it.
        """
        best, plan, train = finished.selection.best, finished.training.plan, finished.training.rows
        saved = finished.trained[best].predictions
        scores = np.concatenate([np.nan_to_num(saved["validation"], nan=-np.inf), saved["test"]])
        top = np.argsort(-scores, kind="stable")[: min(STRANGEST_ROWS, np.isfinite(scores).sum())]
        names = [*plan.table.targets, *plan.shown_columns]
        sides = (train, finished.test)
        shown = pd.concat([side.columns(names) for side in sides]).iloc[top]
        reasons = [""] * len(top)
        readable = [name for name in plan.features if name in plan.shown_columns]
        if readable:
            top_features = pd.concat([side.features for side in sides]).iloc[top]
            reasons = _explain_anomalies(
                finished.model(best), top_features, train.features[readable]
            )
        facts = pd.DataFrame(
            {
                "part": np.where(top < len(train), "training", "test"),
                "score": scores[top],
                "set apart by": reasons,
            }
        )
        return [build_row_listing("strangest", f"The strangest rows, by {best}", facts, shown)]

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Return each row's flag as `prediction`, and its anomaly score as `score`."""
        return {"prediction": (outputs >= choice.threshold).astype(np.int64), "score": outputs}


def _make_label_masks(plan: Plan, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks: the rows that have a label, and the known anomalies."""
    labels = rows.targets[plan.target.name]
    return labels.notna().to_numpy(), (labels == plan.target.positive).to_numpy()


def _explain_anomalies(model: Model, rows: pd.DataFrame, training: pd.DataFrame) -> list[str]:
    """Describe, for each row, the columns whose usual value would lower its score the most."""
    usual = {
        name: column.median() if column.dtype.kind in "fM" else column.mode(dropna=False).iloc[0]
        for name, column in training.iloc[:, :MOST_TRIED_COLUMNS].items()
    }
    with_usual_value = [
        rows.assign(**{name: value}).astype(rows.dtypes) for name, value in usual.items()
    ]
    scores = model.outputs(pd.concat([rows, *with_usual_value])).reshape(-1, len(rows))
    names, reasons = list(usual), []
    for index, drops in enumerate((scores[0] - scores[1:]).T):
        top = np.argsort(-drops, kind="stable")[:MOST_REASONS]
        influential = [names[column] for column in top if drops[column] > drops.max() / 5 > 0]
        reasons.append(
            "; ".join(
                f"{n} = {_format_briefly(rows[n].iloc[index])} "
                f"(usually {_format_briefly(usual[n])})"
                for n in influential
            )
        )
    return reasons


def _format_briefly(value: Any) -> str:
    """Format a cell briefly for a listing, with "missing" for a missing value."""
    is_number = isinstance(value, float) and value == value
    return f"{value:.4g}" if is_number and abs(value) < 10_000 else as_text(value)[:40] or "missing"
