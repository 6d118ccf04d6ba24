"""The ONNX nodes of fitted estimators, in double precision."""

from typing import Any

import numpy as np
from onnx import numpy_helper
from sklearn.dummy import DummyClassifier, DummyRegressor

from etabli.estimators import losses
from etabli.estimators.gaussian_process import (
    FARTHEST,
    GaussianProcessClassifier,
    GaussianProcessRegressor,
)
from etabli.estimators.losses import get_tweedie_power
from etabli.estimators.networks.mlp import MLPClassifier, MLPRegressor
from etabli.estimators.networks.private import PrivateClassifier, PrivateRegressor
from etabli.models.anatomy import (
    LEAF,
    Forest,
    Link,
    extract_forest,
    extract_linear_model,
    get_target_unit,
)
from etabli.models.fitted import LARGEST_LOG, Fitted, FittedClassifier, FittedOnLog
from etabli.prediction.export.graph import ML, Graph, Value


def add_fitted_model(graph: Graph, fitted: Fitted, matrix: Value) -> Value | None:
    """Add a fit to the graph and return its outputs, or None if its estimator is unsupported.

    The outputs have one column for each of the study's classes, or one column for a number.
    """
    if (outputs := _add_estimator(graph, fitted.estimator, matrix, fitted.encoder.width)) is None:
        return None
    if isinstance(fitted, FittedClassifier):
        return graph("MatMul", outputs, np.eye(fitted.classes)[fitted.seen_classes])
    if isinstance(fitted, FittedOnLog):
        return graph("Sub", graph("Exp", graph.clip(outputs, 0, LARGEST_LOG)), 1.0)
    return graph("Mul", outputs, get_target_unit(fitted))


def _add_estimator(graph: Graph, estimator: Any, matrix: Value, width: int) -> Value | None:
    """Add an estimator to the graph and return its outputs, or None if it is unsupported."""
    if linear_model := extract_linear_model(estimator):
        return _apply_link(
            graph,
            graph.affine(matrix, linear_model.coefficients, linear_model.intercepts),
            linear_model.link,
        )
    if forest := extract_forest(estimator):
        if forest.dtype == "float32":
            matrix = graph.double(graph.single(matrix))
        sums = graph("Add", graph.double(_add_trees(graph, forest, matrix)), float(forest.offset))
        if (start := forest.start) and len(start.columns):
            values = graph("Gather", matrix, start.columns, axis=1)
            values = graph.clip(values, start.lowest, start.highest)
            sums = graph("Add", sums, graph.affine(values, start.slopes[:, None], start.intercept))
        return _apply_link(graph, sums, forest.link)
    if type(estimator) in (MLPClassifier, MLPRegressor, PrivateClassifier, PrivateRegressor):
        signal = _add_mlp(graph, estimator, matrix)
        if isinstance(estimator, MLPClassifier):
            return _apply_link(graph, signal, "softmax")
        signal = _apply_link(graph, signal, "log" if get_tweedie_power(estimator) else "identity")
        return graph.affine(signal, [[estimator.spread_]], estimator.center_)
    if type(estimator) in (GaussianProcessClassifier, GaussianProcessRegressor):
        is_classifier = type(estimator) is GaussianProcessClassifier
        return _apply_link(
            graph,
            _add_surface(graph, estimator, matrix),
            "softmax" if is_classifier else "identity",
        )
    if type(estimator) in (DummyClassifier, DummyRegressor):
        predict = (
            estimator.predict_proba if type(estimator) is DummyClassifier else estimator.predict
        )
        constant = predict(np.zeros((1, width))).ravel()
        return graph.affine(matrix, np.zeros((width, len(constant))), constant)
    return None


def _add_surface(graph: Graph, estimator: Any, matrix: Value) -> Value:
    """Add the random features of a Gaussian process, and return its raw scores."""
    surface, means, scales = estimator.surface_, estimator.means_, estimator.scales_
    rows = graph("Div", graph("Sub", matrix, means.astype(float)), scales.astype(float))
    rows = graph.clip(rows, -FARTHEST, FARTHEST)
    # Runtimes have the sine in double precision, but not the cosine.
    waves = graph("Sin", graph.affine(rows, surface.frequencies, surface.phases + np.pi / 2))
    linear_part = graph.affine(rows, surface.slopes, surface.intercepts)
    return graph("Add", graph("MatMul", waves, surface.amplitudes), linear_part)


def _add_mlp(graph: Graph, estimator: Any, matrix: Value) -> Value:
    """Add the layers of an MLP, with any periodic embeddings, and return the last one's output."""
    (first, bias, *rest), waves = estimator.layers()
    signal = graph.affine(matrix, first.T, bias)
    if waves and len(waves.columns):
        numbers = graph("Gather", matrix, waves.columns.repeat(estimator.waves), axis=1)
        angles = graph(
            "Add", graph("Mul", numbers, waves.frequencies.ravel()), waves.phases.ravel()
        )
        signal = graph("Add", signal, graph("MatMul", graph("Sin", angles), waves.matrix))
    for weights, bias in zip(rest[::2], rest[1::2], strict=True):
        if estimator.activation == "silu":  # runtimes fuse x·Sigmoid(x), in single precision only
            signal = graph("Div", signal, graph("Add", graph("Exp", graph("Neg", signal)), 1.0))
        else:
            signal = graph("Max", signal, 0.0)
        signal = graph.affine(signal, weights.T, bias)
    return signal


def _apply_link(graph: Graph, sums: Value, link: Link) -> Value:
    """Apply the link function to raw scores."""
    if link == "log":
        return graph("Exp", graph.clip(sums, -losses.LARGEST_LOG, losses.LARGEST_LOG))
    if link == "logistic":  # this is a softmax in which the first class has a raw score of 0
        sums = graph("MatMul", sums, np.array([[0.0, 1.0]]))
    return sums if link == "identity" else graph("Softmax", sums, axis=1)


def _add_trees(graph: Graph, forest: Forest, matrix: Value) -> Value:
    """Add one node for all the trees, and return the sum of their leaf values."""

    def joined(key: str) -> np.ndarray:
        """Concatenate one of the node arrays over all the trees."""
        return np.concatenate([getattr(tree, key) for tree in forest.trees])

    sizes, is_leaf = [len(tree.left) for tree in forest.trees], joined("left") == LEAF
    tree = np.repeat(np.arange(len(sizes)), sizes)
    node, values = np.concatenate(list(map(np.arange, sizes))), joined("values")
    is_stated = is_leaf[:, None] & ((values != 0) | (np.arange(values.shape[1]) == 0))
    leaves, sums = np.nonzero(is_stated)
    return graph(
        "TreeEnsembleRegressor",
        matrix,
        n_targets=values.shape[1],
        nodes_treeids=tree.tolist(),
        nodes_nodeids=node.tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=joined("feature").clip(0).tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(joined("threshold")),
        nodes_truenodeids=joined("left").clip(0).tolist(),
        nodes_falsenodeids=joined("right").clip(0).tolist(),
        target_treeids=tree[leaves].tolist(),
        target_nodeids=node[leaves].tolist(),
        target_ids=sums.tolist(),
        target_weights_as_tensor=numpy_helper.from_array(values[is_stated]),
        domain=ML,
    )
