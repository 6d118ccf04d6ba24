"""A target that is one of several classes."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.rows import Rows
from etabli.data.stored_table import StoredTable
from etabli.data.tables.columns.labels import find_class, native_labels
from etabli.engine.scoring import Arguments
from etabli.engine.selection import Choice
from etabli.metrics import curves
from etabli.metrics.calibration import Calibration, apply_calibration, fit_calibration
from etabli.metrics.classification import ClassScorer, compute_cross_entropies, decide_classes
from etabli.metrics.conformal import Conformal
from etabli.metrics.groups import GroupRates
from etabli.metrics.registry import measure
from etabli.metrics.thresholds import Sweep, choose_stable_f1_threshold, choose_threshold
from etabli.metrics.weighted import Scorer, Scores, round_counts, take_worst_scores
from etabli.models.capabilities import fit_takes, gives_margins, gives_probabilities
from etabli.models.fitted import Fitted, FittedClassifier
from etabli.settings.sections import OwnMetric
from etabli.tasks.supervised.target import Scored, Target

FEWEST_TRUSTED_CLASS_ROWS = 30
TYPED_STEPS = 1_000  # the number of steps from 0 to 1 for thresholds tried in the report
OUTCOMES = ("tp", "fp", "fn", "tn")
UNSEEN = "(not in training)"


class ClassTarget(Target):
    """A classification target. A model's outputs are one probability for each class."""

    @cached_property
    def positive(self) -> int | None:
        """The index of the positive class, or None if there are more than two classes."""
        column = self.column
        return None if column.positive is None else column.classes.index(column.positive)

    @cached_property
    def names(self) -> np.ndarray:
        """The classes' names by index, with a last one for classes not seen in training."""
        return np.array([*self.column.classes, UNSEEN], object)

    def truth(self, rows: Rows) -> np.ndarray:
        """Return each row's class index. Classes not seen in training share one extra index."""
        codes = pd.Index(self.column.classes).get_indexer(rows.targets[self.column.name])
        return np.where(codes < 0, len(self.column.classes), codes)

    def fit(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit a classifier that outputs a probability for every class of the plan.

        If the rows have a single class, a constant classifier is fitted. An estimator that gives
        only margins gets Platt scaling.
        """
        from sklearn.dummy import DummyClassifier

        from etabli.estimators import PlattCalibratedClassifier

        # A fold may lack a class, and some estimators need consecutive class numbers.
        seen_classes, codes = _renumber(self.truth(rows), isinstance(rows.features, StoredTable))
        estimator = unfitted.estimator
        if isinstance(weights := estimator.get_params().get("class_weight"), dict):
            weight_by_class = {
                find_class(label, self.column.classes, "class_weight"): weight
                for label, weight in weights.items()
            }
            weights = {
                code: weight_by_class.get(self.names[class_index], 1)
                for code, class_index in enumerate(seen_classes)
            }
            estimator.set_params(class_weight=weights)
        if len(seen_classes) == 1:
            estimator = DummyClassifier()
        elif gives_margins(estimator) and not gives_probabilities(estimator):
            estimator = PlattCalibratedClassifier(estimator, weights)
        model = FittedClassifier(
            unfitted.encoder,
            estimator,
            unfitted.needs_dense,
            seen_classes=seen_classes,
            classes=len(self.column.classes),
        )
        if len(unlabelled) and fit_takes(estimator, "unlabelled"):
            model.fit(rows, codes, unlabelled=model.encode(unlabelled))
        else:
            model.fit(rows, codes)
        return model

    def ideal(self, actual: np.ndarray) -> np.ndarray:
        """Return the true classes as one-hot probabilities."""
        return np.asarray(actual[:, None] == np.arange(len(self.column.classes)), float)

    def losses(self, actual: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return the log loss of each row."""
        return compute_cross_entropies(actual, outputs)

    def label_misfits(self, outputs: np.ndarray, threshold: float | None) -> np.ndarray:
        """Return the nonconformity score, 1 minus the probability, of every class in every row.

        The predicted class gets 0, so that no prediction set is empty.
        """
        misfits = 1 - outputs.clip(0, 1)
        misfits[np.arange(len(outputs)), decide_classes(outputs, self.positive, threshold)] = 0
        return np.asarray(misfits)

    def misfits(self, scored: Scored) -> np.ndarray:
        """Return the nonconformity score of each row's true class: infinite for an unseen class."""
        known = self.label_misfits(scored.outputs, scored.threshold)
        with_unseen = np.column_stack([known, np.full(len(known), np.inf)])
        return np.asarray(with_unseen[np.arange(len(known)), scored.actual])

    def widths(self, scored: Scored, conformal: Conformal, level: float) -> np.ndarray:
        """Return the number of classes in each row's prediction set."""
        misfits = self.label_misfits(scored.outputs, scored.threshold)
        return np.asarray((misfits <= conformal.bound(level)).sum(axis=1))

    def threshold(
        self, aim: float | str, scored: Scored, fold: np.ndarray
    ) -> tuple[float | None, bool]:
        """Return the decision threshold for `aim`, and whether it achieves that aim.

        `aim` is a number, a metric to optimise or a condition. With more than two classes the
        threshold is None.
        """
        if self.positive is None:
            return None, True
        scores, evaluate = scored.outputs[:, self.positive], self.asked
        if (pd.Series(scores).groupby(fold).nunique() == 1).all():
            # A constant model differs between folds by chance, and no threshold should use that.
            scores = np.full(len(scores), scores.mean())
        is_positive = scored.actual == self.positive
        if aim == "f1" and self.is_one_of_several:
            return choose_stable_f1_threshold(is_positive, scores, scored.weights), True
        return choose_threshold(
            aim, is_positive, scores, evaluate.beta, evaluate.costs, scored.weights
        )

    def calibration(self, scored: Scored) -> Calibration | None:
        """Fit the calibration named in evaluate.calibrate, or return None if that is not set."""
        if (method := self.asked.calibrate) is None:
            return None
        return fit_calibration(method, scored.actual, scored.outputs, self.positive, scored.weights)

    def calibrated(self, outputs: np.ndarray, calibration: Calibration | None) -> np.ndarray:
        """Return the probabilities after the calibration, or unchanged if it is None."""
        return apply_calibration(outputs, calibration, self.positive)

    def predicted(self, scored: Scored) -> np.ndarray:
        """Return the index of each row's predicted class, using the threshold if there is one."""
        return decide_classes(scored.outputs, self.positive, scored.threshold)

    def _class_scorer(self, scored: Scored) -> ClassScorer:
        """Return a scorer of the classification metrics, without the disparities between groups."""
        beta, costs, top = self.asked.beta, self.asked.costs, self.asked.top
        return ClassScorer(
            scored.actual, scored.outputs, self.positive, scored.threshold, beta, costs, top
        )

    def arguments(self, scored: Scored, metric: OwnMetric) -> Arguments:
        """Return the values that a user's custom metric is called with.

        A metric of predictions gets the labels as the user wrote them. A metric of probabilities
        gets the true classes as numbers: 0 and 1 for two classes, and otherwise their indices.
        """
        actual, predicted, positive = scored.actual, scored.outputs, None
        if metric.needs == "predictions":
            labels = np.array(native_labels(self.column.classes).tolist())
            if (actual == len(labels)).any():
                labels = np.append(labels, UNSEEN if labels.dtype.kind == "U" else labels.max() + 1)
            actual, predicted = labels[actual], labels[self.predicted(scored)]
            positive = None if self.positive is None else labels[self.positive].item()
        elif self.positive is not None:
            actual, predicted = (actual == self.positive).astype(int), predicted[:, self.positive]
        return Arguments(actual, predicted, positive)

    def _build_group_rates(self, scored: Scored, groups: pd.Series) -> GroupRates:
        """Return the calculator of each group's selection and error rates, for two classes."""
        selected = self.predicted(scored) == self.positive
        return GroupRates(groups, scored.actual == self.positive, selected)

    def built_in_scorer(self, scored: Scored) -> Scorer:
        """Return a scorer of the classification metrics.

        With two classes, it adds the worst disparities over the columns of evaluate.groups.
        """
        quality = self._class_scorer(scored)
        if self.positive is None or not scored.groups:
            return quality
        rates = [self._build_group_rates(scored, groups) for groups in scored.groups.values()]
        return lambda weights: (
            quality(weights)
            | take_worst_scores([group_rates.gaps(weights) for group_rates in rates])
        )

    def by_group(self, scored: Scored, groups: pd.Series) -> dict[str, Any]:
        """Return each group's accuracy or, with two classes, its rates and the disparities."""
        sizes, weights = groups.value_counts(), _get_row_weights(scored)
        if self.positive is None:
            both = {"right": weights * (self.predicted(scored) == scored.actual), "all": weights}
            sums = pd.DataFrame(both).groupby(groups.to_numpy()).sum()
            shares = (sums["right"] / sums["all"]).items()
            return {
                "values": {
                    group: {"size": sizes[group], "accuracy": accuracy}
                    for group, accuracy in shares
                }
            }
        rates, column = self._build_group_rates(scored, groups), weights[:, None]
        table = pd.DataFrame(
            {name: values[:, 0] for name, values in rates(column).items()}, rates.names
        )
        table = table.assign(**{name: round_counts(table[name].to_numpy()) for name in OUTCOMES})
        table.insert(0, "size", sizes)
        gaps = {name: gap[0] for name, gap in rates.gaps(column).items()}
        return gaps | {"values": table.to_dict("index")}

    def details(self, scored: Scored, choice: Choice) -> dict[str, Any]:
        """Return the confusion matrix, with the scores by class or the savings in cost.

        The matrix has a row for each predicted class, the positive one first. Scores by class are
        given for more than two classes, and savings if a cheapest threshold was chosen.
        """
        size = len(self.column.classes) + (scored.actual == len(self.column.classes)).any()
        order, weights = (
            sorted(range(size), key=lambda code: code != self.positive),
            _get_row_weights(scored),
        )
        cells = np.bincount(self.predicted(scored) * size + scored.actual, weights, size * size)
        matrix = round_counts(cells).reshape(size, size)[np.ix_(order, order)]
        details: dict[str, Any] = {"confusion": {"classes": self.names[order], "counts": matrix}}
        if self.positive is None:
            scorer, column = self._class_scorer(scored), weights[:, None]
            scores = measure(scorer.by_class(column))
            details["classes"] = {
                label: {
                    "size": int((scored.actual == code).sum()),
                    **{name: scores[name][code, 0] for name in ("precision", "recall", "f1")},
                    "roc_auc": measure(scorer.rankings[code](column))["roc_auc"][0],
                }
                for code, label in enumerate(self.column.classes)
            }
        elif choice.cheapest_threshold is not None:
            details["costs"] = self._compute_savings(scored, choice.cheapest_threshold)
        return details

    def _compute_savings(self, scored: Scored, threshold: float) -> dict[str, float]:
        """Compare the cost at this threshold with that of predicting no or all rows positive."""
        sweep = self._sweep_thresholds(np.array([threshold, np.inf, 0]), scored)
        cheapest, nobody, everybody = sweep.metrics(costs=self.asked.costs)["cost"]
        return {
            "cheapest": cheapest,
            "nobody": nobody,
            "everybody": everybody,
            "saving_against_nobody": nobody - cheapest,
            "saving_against_everybody": everybody - cheapest,
        }

    def _sweep_thresholds(self, thresholds: np.ndarray, scored: Scored) -> Sweep:
        """Count the true and false positives and negatives at each threshold."""
        is_positive, scores = scored.actual == self.positive, scored.outputs[:, self.positive]
        return Sweep.at(thresholds, is_positive, scores, scored.weights)

    def _list_one_vs_rest(self, scored: Scored) -> list[tuple[np.ndarray, np.ndarray]]:
        """List (is this class, its probability) arrays for the positive class, or for each class.

        A class is left out unless some weighted rows belong to it and some do not.
        """
        codes = range(len(self.column.classes)) if self.positive is None else [self.positive]
        pairs = [(scored.actual == code, scored.outputs[:, code]) for code in codes]
        has_weight = _get_row_weights(scored) > 0
        return [
            (is_class, scores) for is_class, scores in pairs if 0 < is_class[has_weight].mean() < 1
        ]

    def curve(self, scored: Scored, draw: Any) -> curves.Curve | None:
        """Return the curve that `draw` computes, such as ROC, macro-averaged over the classes.

        With two classes it is the positive class's curve. Returns None if no class has one.
        """
        class_curves = [draw(*pair, scored.weights) for pair in self._list_one_vs_rest(scored)]
        return (
            None
            if not class_curves
            else class_curves[0]
            if len(class_curves) == 1
            else curves.macro_average(class_curves)
        )

    def tables(self, scored: Scored, validated: Callable[[], Scored]) -> dict[str, Any]:
        """Return the data for the ROC, precision-recall, gains, calibration and threshold plots."""
        tables: dict[str, Any] = {}
        if roc := self.curve(scored, curves.roc):
            tables["roc"], tables["roc_by_percent"] = (
                roc,
                curves.interpolate_at_percents(roc, "fpr", "tpr"),
            )
            tables["precision_recall"] = self.curve(scored, curves.precision_recall)
            if self.asked.top:
                tables |= {"gains": self.curve(scored, curves.gains), "top": self.asked.top}
        if self.positive is None:
            is_right, confidence = (
                self.predicted(scored) == scored.actual,
                scored.outputs.max(axis=1),
            )
            return tables | {
                "calibration": curves.calibration(is_right, confidence, scored.weights)
            }
        grid = np.unique([*curves.PERCENTS.round(2), scored.threshold or 0])
        fine = np.unique([*np.arange(TYPED_STEPS + 1) / TYPED_STEPS, scored.threshold or 0])
        test, folds = (
            self._sweep_thresholds(fine, scored),
            self._sweep_thresholds(grid, validated()),
        )
        is_positive, scores = scored.actual == self.positive, scored.outputs[:, self.positive]

        def rounded(sweep: Sweep) -> Scores:
            """Return the metrics at each threshold, rounded to five decimals."""
            return {
                name: values.round(5)
                for name, values in sweep.metrics(costs=self.asked.costs).items()
            }

        return tables | {
            "calibration": curves.calibration(is_positive, scores, scored.weights),
            "positive_share": np.average(is_positive, weights=scored.weights),
            "test_thresholds": {"thresholds": fine}
            | {name: round_counts(vars(test)[name]) for name in OUTCOMES},
            "validation_thresholds": {"thresholds": grid} | rounded(folds),
        }

    def mistakes(self, scored: Scored) -> pd.DataFrame:
        """Return the misclassified rows, the most confident prediction first."""
        predicted = self.predicted(scored)
        confidence = scored.outputs[np.arange(len(predicted)), predicted]
        table = pd.DataFrame(
            {"actual": self.names[scored.actual], "predicted": self.names[predicted]}
        ).assign(probability=confidence.round(3))
        order = np.argsort(-confidence, kind="stable")
        return table.iloc[order[(predicted != scored.actual)[order]]]

    def plots(self, best: Scored) -> dict[str, list[dict[str, Any]]]:
        """Return the best model's true and predicted classes, for DVC's confusion matrix."""
        # DVC puts these labels inside a script element, which a tag in one could end.
        names = np.array([re.sub("<(?=[/!])", "＜", name) for name in self.names], object)
        pairs = zip(names[best.actual], names[self.predicted(best)], strict=True)
        return {"confusion/best": [{"actual": a, "predicted": p} for a, p in pairs]}

    def small_test_reason(self, actual: np.ndarray) -> str | None:
        """Return a phrase that names the rarest class if it has too few test rows, else None."""
        sizes = np.bincount(actual, minlength=len(self.column.classes))[: len(self.column.classes)]
        if sizes.min() >= FEWEST_TRUSTED_CLASS_ROWS:
            return None
        return f"{counted(sizes.min(), 'row')} of the class {self.names[sizes.argmin()]!r}"


def _renumber(truth: np.ndarray, is_long: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes that occur, and each row's place among them, compactly if `is_long`."""
    occurs = np.bincount(truth) > 0
    numbers = (np.cumsum(occurs) - 1).astype(
        np.min_scalar_type(-len(occurs) - 1) if is_long else int
    )
    return np.flatnonzero(occurs), numbers[truth]


def _get_row_weights(scored: Scored) -> np.ndarray:
    """Return the row weights, or ones if the rows have none."""
    return np.ones(len(scored.actual)) if scored.weights is None else scored.weights
