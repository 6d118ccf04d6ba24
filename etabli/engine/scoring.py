"""Adding the user's custom metrics and the row weights to a task's built-in scorer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from etabli.metrics.own_metrics import make_user_scorer
from etabli.metrics.weighted import Scorer, Scores, with_weights
from etabli.settings.sections import Evaluate, OwnMetric


class Arguments(NamedTuple):
    """The values that a user's custom metric is called with."""

    actual: Any
    predicted: np.ndarray
    positive: object = None  # the positive class, passed as pos_label
    is_known: np.ndarray | None = None  # a mask of the rows that count, if not all do


def build_study_scorer(
    built_in: Scorer,
    arguments_for: Callable[[OwnMetric], Arguments],
    weights: np.ndarray | None,
    evaluate: Evaluate,
) -> Scorer:
    """Return a scorer of the built-in and the custom metrics, which applies the row weights."""
    custom_scorers = [
        _build_custom_scorer(name, metric, arguments_for(metric), weights)
        for name, metric in evaluate.metrics.items()
    ]

    def score(weightings: np.ndarray) -> Scores:
        """Compute every metric for each column of row weights."""
        return {
            name: values
            for scorer in (built_in, *custom_scorers)
            for name, values in scorer(weightings).items()
        }

    return with_weights(score, weights)


def _build_custom_scorer(
    name: str, metric: OwnMetric, arguments: Arguments, weights: np.ndarray | None
) -> Scorer:
    """Return a scorer for one custom metric, limited to the rows in `is_known` if that is given."""
    actual, predicted, positive, is_known = arguments
    if is_known is None:
        return make_user_scorer(name, metric, actual, predicted, weights, positive)
    weights = None if weights is None else weights[is_known]
    scorer = make_user_scorer(
        name, metric, actual[is_known], predicted[is_known], weights, positive
    )
    return lambda weightings: scorer(weightings[is_known])


def keep_only_metric(metric: str | None, evaluate: Evaluate) -> Evaluate:
    """Return the `evaluate` settings without any custom metric other than `metric`.

    This saves time where a single metric is computed many times.
    """
    kept_metrics = {
        name: definition for name, definition in evaluate.metrics.items() if name == metric
    }
    return evaluate.model_copy(update={"metrics": kept_metrics})


def score_by_label(labels: np.ndarray | pd.Series, scorer: Scorer) -> pd.DataFrame:
    """Score the rows of each label separately, and return each label's size and scores as a row."""
    rows = {}
    for label in np.unique(labels := np.asarray(labels)).tolist():
        membership = (labels == label)[:, None] * 1.0
        rows[label] = {"size": int(membership.sum())} | {
            metric: values[0] for metric, values in scorer(membership).items()
        }
    return pd.DataFrame.from_dict(rows, orient="index")
