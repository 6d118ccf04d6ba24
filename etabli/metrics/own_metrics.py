"""The user's functions as scorers, which get folds, groups and intervals like any metric."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from etabli.core.custom_code import describe_error, import_object
from etabli.core.errors import EtabliError, prefix_errors
from etabli.metrics.weighted import Scorer
from etabli.settings.sections import OwnMetric

# A function with such a parameter wants scores. Given predicted classes, it would return a
# misleading number without any error.
SCORE_ARGUMENTS = ("y_score", "y_prob", "y_proba")
MOST_REPEATED_ROWS = 5_000_000


def import_metric_function(name: str, metric: OwnMetric) -> Callable[..., Any]:
    """Import the function of a user's metric.

    Raise EtabliError if it is not a function, or if it takes scores but would get predictions.
    """
    with prefix_errors(f"evaluate.metrics.{name}.function"):
        function = import_object(metric.function)
        if not callable(function) or inspect.isclass(function):
            raise EtabliError(f"{metric.function} is not a function of (actual, predicted).")
    if metric.needs == "predictions" and any(
        _has_parameter(function, parameter) for parameter in SCORE_ARGUMENTS
    ):
        raise EtabliError(
            f"evaluate.metrics.{name}: {metric.function} takes scores, not predicted classes. "
            "Add `needs: probabilities` to this metric's settings."
        )
    return function


def _has_parameter(function: Callable[..., Any], name: str) -> bool:
    """Return whether the function has a parameter of this name."""
    with suppress(ValueError):  # a compiled function may have no signature
        return name in inspect.signature(function).parameters
    return False


def check_weights(name: str, metric: OwnMetric, weights: np.ndarray | None) -> None:
    """Raise EtabliError if the user's metric can't be given these row weights.

    A function without `sample_weight` gets each row repeated by its weight, which works only for
    small whole numbers.
    """
    if weights is None or _has_parameter(import_metric_function(name, metric), "sample_weight"):
        return
    if (weights % 1).any() or weights.sum() > MOST_REPEATED_ROWS:
        raise EtabliError(
            f"evaluate.metrics.{name}: {metric.function} takes no sample_weight. The rows can't be "
            "repeated instead, because the weights in data.weight are not small whole numbers. "
            "Add a sample_weight parameter to the function."
        )


def make_user_scorer(
    name: str,
    metric: OwnMetric,
    actual: np.ndarray,
    predicted: np.ndarray,
    own_weights: np.ndarray | None,
    positive: object = None,
) -> Scorer:
    """Return a scorer that calls the user's function once per weighting.

    The function is first tried on all the rows, where any failure raises EtabliError. In a fold or
    a resample, a ValueError or a ZeroDivisionError only makes the score undefined.
    """
    function, params = import_metric_function(name, metric), dict(metric.params)
    check_weights(name, metric, own_weights)
    if positive is not None and _has_parameter(function, "pos_label"):
        params.setdefault("pos_label", positive)
    is_weighed = own_weights is not None and _has_parameter(function, "sample_weight")

    def call(weights: np.ndarray, may_be_undefined: bool) -> float:
        """Call the function under one weighting, and return its score, or NaN if undefined."""
        rows, weight_arguments = np.flatnonzero(weights), {}
        if is_weighed:
            weight_arguments["sample_weight"] = weights[rows]
        else:
            rows = np.repeat(rows, weights[rows].round().astype(int))
        try:
            with warnings.catch_warnings(action="ignore" if may_be_undefined else "once"):
                score = function(actual[rows], predicted[rows], **params, **weight_arguments)
        except (Exception, SystemExit) as error:  # the user's code may fail in any way
            if may_be_undefined and isinstance(error, ValueError | ZeroDivisionError):
                return np.nan
            raise EtabliError(f"evaluate.metrics.{name}: {describe_error(error)}") from None
        if np.ndim(score) or np.asarray(score).dtype.kind not in "biuf":
            raise EtabliError(
                f"evaluate.metrics.{name}: {metric.function} must return one number, "
                f"not {type(score).__name__}."
            )
        return float(score) if np.isfinite(score) else np.nan

    call(np.ones(len(actual)) if own_weights is None else own_weights, may_be_undefined=False)
    return lambda weights: {name: np.array([call(column, True) for column in weights.T])}
