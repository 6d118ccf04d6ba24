"""The user's functions as scorers, so that they get folds, groups and intervals like any metric."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from etabli.core.custom_code import described, imported
from etabli.core.errors import EtabliError, located
from etabli.metrics.weighted import Scorer
from etabli.settings.sections import OwnMetric

SCORE_ARGUMENTS = ("y_score", "y_prob", "y_proba")  # given 0 and 1, it would answer all the same
MOST_REPEATED_ROWS = 5_000_000


def function_of(name: str, metric: OwnMetric) -> Callable[..., Any]:
    with located(f"evaluate.metrics.{name}.function"):
        function = imported(metric.function)
        if not callable(function) or inspect.isclass(function):
            raise EtabliError(f"{metric.function} is not a function of (actual, predicted).")
    if metric.needs == "predictions" and any(_takes(function, one) for one in SCORE_ARGUMENTS):
        raise EtabliError(
            f"evaluate.metrics.{name}: {metric.function} takes scores. Add needs: probabilities."
        )
    return function


def _takes(function: Callable[..., Any], name: str) -> bool:
    with suppress(ValueError):  # a compiled function may have no signature
        return name in inspect.signature(function).parameters
    return False


def check_weights(name: str, metric: OwnMetric, weights: np.ndarray | None) -> None:
    """A function that takes no weights gets each row as many times as it weighs."""
    if weights is None or _takes(function_of(name, metric), "sample_weight"):
        return
    if (weights % 1).any() or weights.sum() > MOST_REPEATED_ROWS:
        raise EtabliError(
            f"evaluate.metrics.{name}: {metric.function} takes no sample_weight, and data.weight "
            "holds no small whole numbers to repeat the rows by. Give it that argument."
        )


def own_scorer(
    name: str,
    metric: OwnMetric,
    actual: np.ndarray,
    predicted: np.ndarray,
    own_weights: np.ndarray | None,
    positive: object = None,
) -> Scorer:
    """It must work on all the rows. In a fold or a resample, a ValueError means undefined."""
    function, params = function_of(name, metric), dict(metric.params)
    check_weights(name, metric, own_weights)
    if positive is not None and _takes(function, "pos_label"):
        params.setdefault("pos_label", positive)
    is_weighed = own_weights is not None and _takes(function, "sample_weight")

    def call(weights: np.ndarray, may_be_undefined: bool) -> float:
        rows, more = np.flatnonzero(weights), {}
        if is_weighed:
            more["sample_weight"] = weights[rows]
        else:
            rows = np.repeat(rows, weights[rows].round().astype(int))
        try:
            with warnings.catch_warnings(action="ignore" if may_be_undefined else "once"):
                score = function(actual[rows], predicted[rows], **params, **more)
        except (Exception, SystemExit) as error:  # it is anyone's, and may fail in any way
            if may_be_undefined and isinstance(error, ValueError | ZeroDivisionError):
                return np.nan
            raise EtabliError(f"evaluate.metrics.{name}: {described(error)}") from None
        if np.ndim(score) or np.asarray(score).dtype.kind not in "biuf":
            raise EtabliError(
                f"evaluate.metrics.{name}: {metric.function} must return one number, "
                f"not {type(score).__name__}."
            )
        return float(score) if np.isfinite(score) else np.nan

    call(np.ones(len(actual)) if own_weights is None else own_weights, may_be_undefined=False)
    return lambda weights: {name: np.array([call(column, True) for column in weights.T])}
