"""Predicting one of two or more classes."""

from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, choices
from etabli.data.audit.train_test import find_rare_classes
from etabli.data.plan import Plan, TargetColumn
from etabli.data.tables.columns.labels import (
    find_class,
    find_yes_class,
    native_labels,
    rarer_class,
    sorted_labels,
)
from etabli.engine.preparation import Preparation
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.engine.training_set import TrainingSet
from etabli.metrics import curves, inputs
from etabli.metrics.calibration import apply_calibration
from etabli.metrics.classification import decide_classes
from etabli.metrics.registry import list_metrics_for
from etabli.metrics.thresholds import TUNABLE
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Settings
from etabli.tasks.supervised.base import Known, Supervised
from etabli.tasks.supervised.class_target import ClassTarget

GAPS = list_metrics_for(inputs.RatesByGroup)


class Classification(Supervised):
    """The task of predicting one class for each row."""

    name = "classification"
    target_type = "category"
    target = ClassTarget
    usual_threshold: ClassVar[float | str] = 0.5
    ranked_by: ClassVar[tuple[type, ...]] = (
        inputs.RankedCounts,
        inputs.Confusion,
        inputs.ClassCounts,
        inputs.Probabilities,
    )
    also_scored_by = (inputs.RatesByGroup, inputs.Membership, inputs.InferredGroups)
    headline_metrics: ClassVar[tuple[str, ...]] = ("roc_auc", "f1", "accuracy")

    def ranking_metric(self, settings: Settings, plan: Plan) -> str:
        """Return validation.metric, or roc_auc for two classes and balanced_accuracy for more."""
        usual = "balanced_accuracy" if plan.target.positive is None else "roc_auc"
        return settings.validation.metric or usual

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        """Modify the proposed `params`, adding evaluate.threshold if a target has two classes."""
        super().propose(params, plan, rows)
        if any(target.positive for target in plan.targets):
            params["evaluate"] = {"threshold": self.usual_threshold} | params["evaluate"]

    def check_settings(self, settings: Settings) -> None:
        """Raise an error if the threshold can't be tuned as asked, or a metric lacks a setting."""
        evaluate = settings.evaluate
        named_metrics = {Criterion.parse(text).metric for text in evaluate.require}
        if isinstance(aim := evaluate.threshold, str):
            metric = aim if aim.isidentifier() else Criterion.parse(aim).metric
            named_metrics.add(metric)
            if metric not in TUNABLE:
                raise EtabliError(
                    f"evaluate.threshold: a threshold can't be tuned for {metric!r}. "
                    + choices(metric, TUNABLE)
                )
        if "f_beta" in named_metrics and not evaluate.beta:
            raise EtabliError(
                "evaluate.beta: the metric f_beta needs it. For example, 2 makes recall twice as "
                "important as precision."
            )
        if "cost" in named_metrics and not evaluate.costs:
            raise EtabliError("evaluate.costs: the metric cost needs it, such as {fp: 5, fn: 100}.")
        if named_metrics & set(GAPS) and not evaluate.groups:
            raise EtabliError(
                "evaluate.groups: a metric of the gap between groups needs it. "
                "Name the columns whose groups are to be compared."
            )
        super().check_settings(settings)

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Also raise an error if the model's class_weight names a class that does not exist."""
        super().check_model(name, settings, training)
        if isinstance(weights := settings.models[name].params.get("class_weight"), dict):
            for label, target in product(weights, training.plan.targets):
                find_class(label, target.classes, f"models.{name}.params.class_weight")

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        """Also raise an error if a setting for two classes is used on a target with more."""
        classes = training.plan.targets[0].classes
        if not any(target.positive for target in training.plan.targets):
            only_two = f"applies to two classes, and this target has {len(classes)}. Remove it."
            if settings.evaluate.threshold != 0.5:
                raise EtabliError(f"evaluate.threshold: a threshold {only_two}")
            if keys := [key for key in ("costs", "top") if getattr(settings.evaluate, key)]:
                raise EtabliError(f"evaluate.{keys[0]}: this {only_two}")
            if any(Criterion.parse(text).metric in GAPS for text in settings.evaluate.require):
                raise EtabliError(f"evaluate.require: a gap between groups {only_two}")
        super().check_evaluation(settings, training)

    def strata(self, labels: pd.DataFrame, settings: Settings) -> np.ndarray:
        """Return each row's class code, in one column for each target if there are several."""
        codes = [self._encode_classes(column, settings) for _, column in labels.items()]
        return np.column_stack(codes) if len(codes) > 1 else codes[0]

    def _encode_classes(self, labels: pd.Series, settings: Settings) -> np.ndarray:
        """Number the classes of a target column.

        Raises an error if there are too many classes, or if nearly every row has its own.
        """
        codes, classes = pd.factorize(labels, use_na_sentinel=False)
        count, limit = classes.notna().sum(), settings.data.limits.classes
        if count > limit:
            raise EtabliError(
                f"data.target: {labels.name!r} has {count:,} classes, over the limit of {limit:,}. "
                "For a quantity, write task: regression. Otherwise raise data.limits.classes."
            )
        if count > 10 and count > 0.9 * labels.count():
            raise EtabliError(
                f"data.target: nearly every row has its own {labels.name!r}, so there are no "
                "classes to learn. Name another column, or for a quantity write task: regression."
            )
        return np.asarray(codes, np.min_scalar_type(-len(classes)))

    def settle_target(self, preparation: Preparation, target: TargetColumn, known: Known) -> None:
        """Set the target's classes and positive class, and add findings about rare classes.

        Raises an error if the training rows have only one class.
        """
        target.classes = sorted_labels(known.train.unique())
        if len(target.classes) == 1:
            raise EtabliError(
                f"data.target: {target.name!r} has only one class in the training rows, "
                f"{target.classes[0]!r}. Classification needs at least two."
            )
        positive = self.positive_class(preparation, target)
        if len(target.classes) == 2:
            target.positive = positive or rarer_class(known.train)
        preparation.findings += find_rare_classes(*known)

    def positive_class(self, preparation: Preparation, target: TargetColumn) -> str | None:
        """Return the class in data.positive or, if that is not set, a class that means yes.

        Returns None if there is neither. The caller then uses the rarer of two classes.
        """
        if (stated := preparation.settings.data.positive) is None:
            return find_yes_class(target.classes)
        if (count := len(target.classes)) > 2:
            preparation.notes.append(f"data.positive is not used: there are {count} classes.")
        return find_class(stated, target.classes, "data.positive")

    def validation_roc(self, finished: Finished) -> list[float] | None:
        """Return the best model's out-of-fold true positive rate at each percent."""
        training = finished.training
        if training.plan.has_several_targets:
            return None
        choice, outputs = self.out_of_fold_outputs(finished, finished.selection.best)
        target = ClassTarget(training.plan.target)
        scored = target.as_chosen(
            choice, training.rows[training.validation.folds.number >= 0], outputs
        )
        roc = target.curve(scored, curves.roc)
        return (
            np.round(curves.interpolate_at_percents(roc, "fpr", "tpr"), 3).tolist() if roc else None
        )

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Return the columns of predicted classes and of each class's calibrated probability."""
        target = plan.target
        positive = ClassTarget(target).positive
        outputs = apply_calibration(outputs, choice.calibration, positive)
        predicted = decide_classes(outputs, positive, choice.threshold)
        probabilities = {
            f"probability_{label}": outputs[:, index] for index, label in enumerate(target.classes)
        }
        return {"prediction": native_labels(target.classes)[predicted]} | probabilities

    def intervals(
        self, plan: Plan, choice: Choice, outputs: np.ndarray, spreads: Any, level: float
    ) -> dict[str, Any]:
        """Return the column `prediction_set`: each row's conformal set of classes, joined by |."""
        assert choice.conformal
        target = ClassTarget(plan.target)
        misfits = target.label_misfits(
            target.calibrated(outputs, choice.calibration), choice.threshold
        )
        sets, set_of_row = np.unique(
            misfits <= choice.conformal.bound(level), axis=0, return_inverse=True
        )
        labels = np.array([label.replace("|", r"\|") for label in plan.target.classes], object)
        written = np.array(["|".join(labels[is_in]) for is_in in sets], object)
        return {"prediction_set": written[set_of_row]}
