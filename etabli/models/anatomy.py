"""The numbers inside linear models and trees, to explain, draw or export them.

A subclass may answer otherwise than its parent, so only the very classes are opened.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from etabli.models.fitted import Ensemble, Fitted, FittedInUnit, Model

if TYPE_CHECKING:
    from etabli.estimators.bounded_line import BoundedLine

Link = Literal["identity", "logistic", "softmax"]  # from sums to what the estimator answers
LEAF = -1


@dataclass
class Line:
    coefficients: np.ndarray  # a column for each sum
    intercepts: np.ndarray
    link: Link


@dataclass
class Tree:
    """An entry for each node. A row goes left if its feature is at most the threshold."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    values: np.ndarray  # a column for each sum


@dataclass
class Forest:
    trees: list[Tree]  # whose leaves are added up
    link: Link
    offset: float = 0
    dtype: str = "float64"  # in which it compares
    start: "BoundedLine | None" = None  # which is added to them


def fitted_parts(model: Model, weight: float = 1) -> list[tuple[Fitted, float]]:
    """The members of an ensemble, and of those the bagged fits, each with its share."""
    if isinstance(model, Ensemble):
        pairs = zip(model.members, model.weights, strict=True)
        return [part for member, own in pairs for part in fitted_parts(member, weight * own)]
    assert isinstance(model, Fitted)
    return [(model, weight)]


def unit_of(fitted: Fitted) -> float:
    return fitted.unit if isinstance(fitted, FittedInUnit) else 1.0


def line_of(estimator: Any) -> Line | None:
    from sklearn import linear_model

    if type(estimator) is linear_model.LogisticRegression:
        link: Link = "logistic" if len(estimator.coef_) == 1 else "softmax"
    elif type(estimator) in (
        linear_model.Ridge,
        linear_model.LinearRegression,
        linear_model.Lasso,
        linear_model.ElasticNet,
    ):
        link = "identity"
    else:
        return None
    coefficients = np.atleast_2d(estimator.coef_).T.astype(float)
    return Line(coefficients, np.atleast_1d(estimator.intercept_).astype(float), link)


def is_lone_tree(estimator: Any) -> bool:
    from sklearn import tree

    return type(estimator) in (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)


def forest_of(estimator: Any, target: int = 0) -> Forest | None:
    from sklearn import ensemble

    from etabli.estimators.boosting import BoostingClassifier, BoostingRegressor

    if is_lone_tree(estimator):
        return Forest([_grown(estimator.tree_, 1, target)], "identity", dtype="float32")
    if type(estimator) in (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    ):
        share = 1 / len(estimator.estimators_)
        trees = [_grown(one.tree_, share, target) for one in estimator.estimators_]
        return Forest(trees, "identity", dtype="float32")
    if type(estimator) is BoostingRegressor:
        trees = _boosted(estimator.booster_, estimator.spread_)
        start = estimator.start_.times(estimator.spread_) if estimator.linear_start else None
        return Forest(trees, "identity", estimator.center_, start=start)
    if type(estimator) is BoostingClassifier:
        link: Link = "logistic" if len(estimator.classes_) == 2 else "softmax"
        return Forest(_boosted(estimator.booster_, 1), link)
    return None


def _grown(tree: Any, share: float, target: int) -> Tree:
    values = tree.value[:, target] * share
    return Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, values)


def _boosted(booster: Any, factor: float) -> list[Tree]:
    """With several classes, the trees take turns."""
    dumped = booster.dump_model()
    sums = factor * np.eye(dumped["num_tree_per_iteration"])
    trees = []
    for number, tree in enumerate(dumped["tree_info"]):
        nodes, left = [tree["tree_structure"]], []
        for node in nodes:  # which grows as it is read
            left.append(len(nodes) if "left_child" in node else LEAF)
            nodes += [node[side] for side in ("left_child", "right_child") if side in node]
        first = np.array(left)
        feature, threshold, values = (
            np.array([node.get(key, 0) for node in nodes])
            for key in ("split_feature", "threshold", "leaf_value")
        )
        second = np.where(first == LEAF, LEAF, first + 1)
        own = np.outer(values, sums[number % len(sums)])
        trees.append(Tree(first, second, feature, threshold.astype(float), own))
    return trees
