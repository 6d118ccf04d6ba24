"""The fitted parameters of linear models and trees, for explaining, drawing or exporting them.

A subclass may predict differently from its parent, so only the exact classes are recognised.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from etabli.models.fitted import Ensemble, Fitted, FittedInUnit, Model

if TYPE_CHECKING:
    from etabli.estimators.bounded_line import BoundedLine

Link = Literal["identity", "log", "logistic", "softmax"]  # turns raw scores into outputs
LEAF = -1


@dataclass
class Line:
    """The coefficients, intercepts and link function of a linear model."""

    coefficients: np.ndarray  # one column for each raw score
    intercepts: np.ndarray
    link: Link


@dataclass
class Tree:
    """A decision tree, as arrays with one entry for each node.

    A row goes left if its feature is at most the threshold.
    """

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    values: np.ndarray  # one column for each raw score


@dataclass
class Forest:
    """A model that adds up trees: a single tree, a forest or gradient boosting."""

    trees: list[Tree]  # the values of their leaves are added up
    link: Link
    offset: float = 0
    dtype: str = "float64"  # the precision in which features are compared with thresholds
    start: "BoundedLine | None" = None  # a linear model whose output is added to that of the trees


def list_weighted_fits(model: Model, weight: float = 1) -> list[tuple[Fitted, float]]:
    """List the individual fits of a model, each with its weight in the prediction.

    Ensembles and bagged models are flattened recursively.
    """
    if isinstance(model, Ensemble):
        pairs = zip(model.members, model.weights, strict=True)
        return [
            part
            for member, member_weight in pairs
            for part in list_weighted_fits(member, weight * member_weight)
        ]
    assert isinstance(model, Fitted)
    return [(model, weight)]


def get_target_unit(fitted: Fitted) -> float:
    """Return the number that a regressor's target was divided by, or 1 if it was not scaled."""
    return fitted.unit if isinstance(fitted, FittedInUnit) else 1.0


def extract_linear_model(estimator: Any) -> Line | None:
    """Return the parameters of a known linear model, or None for any other."""
    from sklearn import linear_model

    from etabli.estimators.linear import LinearClassifier, LinearRegressor
    from etabli.estimators.losses import get_tweedie_power

    if type(estimator) in (linear_model.LogisticRegression, LinearClassifier):
        link: Link = "logistic" if len(estimator.coef_) == 1 else "softmax"
    elif type(estimator) is LinearRegressor:
        link = "log" if get_tweedie_power(estimator) else "identity"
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
    """Tell whether the estimator is a single scikit-learn decision tree."""
    from sklearn import tree

    return type(estimator) in (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)


def extract_forest(estimator: Any, target: int = 0) -> Forest | None:
    """Return the trees of a known tree-based estimator, or None for any other.

    `target` chooses the output of a scikit-learn estimator that learned several targets.
    """
    from sklearn import ensemble

    from etabli.estimators.boosting import BoostingClassifier, BoostingRegressor
    from etabli.estimators.losses import get_tweedie_power

    if is_lone_tree(estimator):
        return Forest(
            [_convert_sklearn_tree(estimator.tree_, 1, target)], "identity", dtype="float32"
        )
    if type(estimator) in (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    ):
        share = 1 / len(estimator.estimators_)
        trees = [
            _convert_sklearn_tree(member.tree_, share, target) for member in estimator.estimators_
        ]
        return Forest(trees, "identity", dtype="float32")
    if type(estimator) is BoostingRegressor and get_tweedie_power(estimator):
        return Forest(
            _convert_lightgbm_trees(estimator.booster_, 1), "log", np.log(estimator.spread_)
        )
    if type(estimator) is BoostingRegressor:
        trees = _convert_lightgbm_trees(estimator.booster_, estimator.spread_)
        start = estimator.start_.times(estimator.spread_) if estimator.linear_start else None
        return Forest(trees, "identity", estimator.center_, start=start)
    if type(estimator) is BoostingClassifier:
        link: Link = "logistic" if len(estimator.classes_) == 2 else "softmax"
        return Forest(_convert_lightgbm_trees(estimator.booster_, 1), link)
    return None


def _convert_sklearn_tree(tree: Any, share: float, target: int) -> Tree:
    """Convert a scikit-learn tree to a `Tree` for one target, with its values times `share`."""
    values = tree.value[:, target] * share
    return Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, values)


def _convert_lightgbm_trees(booster: Any, factor: float) -> list[Tree]:
    """Convert a LightGBM booster to `Tree`s, with their values times `factor`.

    With more than two classes, consecutive trees belong to consecutive classes.
    """
    dumped = booster.dump_model()
    output_weights = factor * np.eye(dumped["num_tree_per_iteration"])
    trees = []
    for number, tree in enumerate(dumped["tree_info"]):
        nodes, left = [tree["tree_structure"]], []
        for node in nodes:  # the loop appends the children, so it visits the tree breadth first
            left.append(len(nodes) if "left_child" in node else LEAF)
            nodes += [node[side] for side in ("left_child", "right_child") if side in node]
        left_children = np.array(left)
        feature, threshold, values = (
            np.array([node.get(key, 0) for node in nodes])
            for key in ("split_feature", "threshold", "leaf_value")
        )
        right_children = np.where(left_children == LEAF, LEAF, left_children + 1)
        node_values = np.outer(values, output_weights[number % len(output_weights)])
        trees.append(
            Tree(left_children, right_children, feature, threshold.astype(float), node_values)
        )
    return trees
