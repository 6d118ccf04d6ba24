"""From a family's own scorer to the study's: with the user's metrics, and with row weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from etabli.metrics.own_metrics import own_scorer
from etabli.metrics.weighted import Scorer, Scores, with_weights
from etabli.settings.sections import Evaluate, OwnMetric


class Arguments(NamedTuple):
    """What a user's metric is called with."""

    actual: Any
    predicted: np.ndarray
    positive: object = None  # for its pos_label
    is_known: np.ndarray | None = None  # a mask of the rows that count, if not all do


def study_scorer(
    built_in: Scorer,
    arguments_for: Callable[[OwnMetric], Arguments],
    weights: np.ndarray | None,
    asked: Evaluate,
) -> Scorer:
    own = [_own(name, one, arguments_for(one), weights) for name, one in asked.metrics.items()]

    def score(weightings: np.ndarray) -> Scores:
        return {name: one for part in (built_in, *own) for name, one in part(weightings).items()}

    return with_weights(score, weights)


def _own(name: str, metric: OwnMetric, given: Arguments, weights: np.ndarray | None) -> Scorer:
    actual, predicted, positive, is_known = given
    if is_known is None:
        return own_scorer(name, metric, actual, predicted, weights, positive)
    weights = None if weights is None else weights[is_known]
    scorer = own_scorer(name, metric, actual[is_known], predicted[is_known], weights, positive)
    return lambda weightings: scorer(weightings[is_known])


def only(metric: str | None, asked: Evaluate) -> Evaluate:
    """Leave out the user's other functions, for where one metric is wanted many times."""
    own = {name: one for name, one in asked.metrics.items() if name == metric}
    return asked.model_copy(update={"metrics": own})


def scores_by(labels: np.ndarray | pd.Series, scorer: Scorer) -> pd.DataFrame:
    """Score the rows of each label apart. The table has a row for each, with its size."""
    rows = {}
    for label in np.unique(labels := np.asarray(labels)).tolist():
        is_own = (labels == label)[:, None] * 1.0
        rows[label] = {"size": int(is_own.sum())} | {k: v[0] for k, v in scorer(is_own).items()}
    return pd.DataFrame.from_dict(rows, orient="index")
