"""Scoring models that have no target."""

import numpy as np
import pandas as pd

from etabli.metrics.inputs import PairCounts
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer, ratio, tally


def mean_scorer(values: dict[str, np.ndarray]) -> Scorer:
    """The weighted mean of each row's value, where it has one."""
    return lambda weights: {
        name: ratio(np.nan_to_num(one) @ weights, ~np.isnan(one) @ weights)
        for name, one in values.items()
    }


def agreement_scorer(labels: pd.Series, clusters: np.ndarray) -> Scorer:
    """How far clusters and labels agree on which pairs of rows belong together."""
    known = labels.notna().to_numpy(float)
    a, b = (pd.factorize(one, use_na_sentinel=False)[0] for one in (labels, clusters))
    tables = [
        tally(c, c.max() + 1, known) for c in (pd.factorize(a * (b.max() + 1) + b)[0], a, b, 0 * a)
    ]

    def score(weights: np.ndarray) -> dict[str, np.ndarray]:
        sizes = (table @ weights for table in tables)
        return measure(PairCounts(*((n * (n - 1) / 2).sum(axis=0) for n in sizes)))

    return score
