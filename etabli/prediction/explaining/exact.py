"""Exact Shapley values of linear models and trees, computed from their fitted parameters.

They are computed for the encoded features, and then summed over the features of each column.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shap

from etabli.data.matrices import to_dense
from etabli.metrics.weighted import tally
from etabli.models.anatomy import (
    LEAF,
    Forest,
    Line,
    extract_forest,
    extract_linear_model,
    get_target_unit,
)
from etabli.models.fitted import Fitted, FittedClassifier, FittedOnLog
from etabli.models.several_targets import FittedPart, FittedToLabels, FittedToNumbers

MOST_NODES = 2**15 - 1  # shap numbers a tree's nodes in 16 bits


class Exact(ABC):
    """The base class of exact SHAP explainers for one fit."""

    bases: np.ndarray  # one for each class that may be explained, or one for a number

    def __init__(self, fitted: Fitted, columns: pd.Index) -> None:
        self.fitted = fitted
        self.summing = tally(columns.get_indexer(fitted.encoder.source_columns_), len(columns))

    @abstractmethod
    def contributions(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the Shapley values, with the shape (rows, columns, entries of `bases`)."""


class ExactLine(Exact):
    """An exact SHAP explainer for a linear regression."""

    def __init__(self, fitted: Fitted, line: Line, synthetic: pd.DataFrame) -> None:
        super().__init__(fitted, synthetic.columns)
        means = fitted.means  # a model of format 1 or 2 did not record them
        means = (
            to_dense(fitted.encode(synthetic)).mean(axis=0, dtype=float) if means is None else means
        )
        mean, unit = means.reshape(1, -1), get_target_unit(fitted)
        self.explainer = shap.LinearExplainer(
            (line.coefficients[:, 0] * unit, line.intercepts[0] * unit), mean
        )
        self.bases = np.atleast_1d(self.explainer.expected_value)

    def contributions(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the Shapley values, with the shape (rows, columns, 1)."""
        values = self.explainer.shap_values(to_dense(self.fitted.encode(rows)).astype(float))
        return np.asarray(values @ self.summing.T)[:, :, None]


class ExactForest(Exact):
    """An exact SHAP explainer for trees.

    shap compares values in single precision, so it gets the rank of each threshold instead of its
    value. `mixing` is the matrix that maps the values of a leaf to the outputs to explain.
    """

    def __init__(
        self, fitted: Fitted, forest: Forest, mixing: np.ndarray, background: pd.DataFrame
    ) -> None:
        super().__init__(fitted, background.columns)
        features, thresholds = (
            np.concatenate([getattr(tree, key)[tree.left != LEAF] for tree in forest.trees])
            for key in ("feature", "threshold")
        )
        self.used, self.dtype, self.cuts = np.unique(features), forest.dtype, np.unique(thresholds)
        trees = [
            {
                "children_left": tree.left,
                "children_right": tree.right,
                "children_default": tree.left,
                "features": np.where(tree.left == LEAF, LEAF, self.used.searchsorted(tree.feature)),
                "thresholds": self.cuts.searchsorted(tree.threshold) + 0.5,
                "values": tree.values @ mixing,
                "node_sample_weight": np.ones(len(tree.left)),
            }
            for tree in forest.trees
        ]
        is_logistic = forest.link == "logistic"
        model = {"trees": trees, "tree_output": "log_odds" if is_logistic else "raw_value"}
        model["base_offset"] = forest.offset * mixing[0]
        self.explainer = shap.TreeExplainer(
            model,
            self._rank_values(matrix := fitted.encode(background)),
            model_output="probability" if is_logistic else "raw",
            feature_perturbation="interventional",
        )
        self.bases = np.atleast_1d(self.explainer.expected_value)
        self.start = forest.start and forest.start.times(mixing[0, 0])
        if self.start:
            self.usual_terms = self.start.terms(matrix).mean(axis=0)
            self.bases = self.bases + self.usual_terms.sum() + self.start.intercept

    def _rank_values(self, matrix: Any) -> np.ndarray:
        """Return the features that the trees use, each value as its rank among the thresholds."""
        return self.cuts.searchsorted(to_dense(matrix[:, self.used]).astype(self.dtype)).astype(
            float
        )

    def contributions(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the Shapley values, including those of any linear model added to the trees."""
        matrix = self.fitted.encode(rows)
        values = self.explainer.shap_values(self._rank_values(matrix), check_additivity=False)
        by_class = values.reshape(len(rows), len(self.used), -1).transpose(2, 0, 1)
        summed = np.stack(
            [class_values @ self.summing[:, self.used].T for class_values in by_class], axis=2
        )
        if self.start:
            linear_contributions = self.start.terms(matrix) - self.usual_terms
            summed[:, :, 0] += linear_contributions @ self.summing[:, self.start.columns].T
        return summed


def make_exact_explainer(
    fitted: Fitted, classes: np.ndarray, background: pd.DataFrame, synthetic: pd.DataFrame
) -> Exact | None:
    """Return an exact SHAP explainer for a fit, or None if it has none.

    It has none if a step or a reducer combines its columns, if its output is a non-linear function
    that shap can't handle, or if it is neither a linear regression nor trees within shap's limits.
    """
    if None in fitted.encoder.source_columns_ or isinstance(fitted, FittedOnLog) or fitted.exposure:
        return None
    if isinstance(fitted, FittedPart):
        return _make_target_explainer(fitted, classes, background)
    if (line := extract_linear_model(fitted.estimator)) and line.link == "identity":
        return ExactLine(fitted, line, synthetic)
    forest = extract_forest(fitted.estimator)
    if not forest or forest.link in ("softmax", "log") or not _suits_shap(forest):
        return None
    mixing = np.array([[get_target_unit(fitted)]])
    if isinstance(fitted, FittedClassifier):
        mixing = (fitted.seen_classes[:, None] == classes).astype(float)
        if forest.link == "logistic":  # its one raw score is the log-odds of the second class
            if len(classes) > 1:
                return None
            mixing = mixing[1:] - mixing[:1]
    return ExactForest(fitted, forest, mixing, background)


def _make_target_explainer(
    part: FittedPart, classes: np.ndarray, background: pd.DataFrame
) -> Exact | None:
    """Return an exact explainer for one target of multi-output trees, or None for other models."""
    whole, index = part.whole, part.index
    if isinstance(whole, FittedToLabels):
        widest, seen = max(map(len, whole.seen_classes)), whole.seen_classes[index]
        mixing, offset = np.eye(widest, len(seen)) @ (seen[:, None] == classes), 0
    elif isinstance(whole, FittedToNumbers) and not whole.is_log:
        mixing, offset = whole.spans[[index], None], whole.origins[index] / whole.spans[index]
    else:
        return None
    if not (forest := extract_forest(whole.estimator, index)) or not _suits_shap(forest):
        return None
    return ExactForest(part, replace(forest, offset=offset), mixing, background)


def _suits_shap(forest: Forest) -> bool:
    """Tell whether the trees have at least one split, and few enough nodes for shap."""
    sizes = [len(tree.left) for tree in forest.trees]
    # Single precision represents ranks and half ranks exactly only below 2**23.
    return 1 < max(sizes) <= MOST_NODES and sum(sizes) // 2 < 2**23
