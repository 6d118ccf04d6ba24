"""Scorers for unsupervised models."""

import numpy as np
import pandas as pd

from etabli.metrics.inputs import PairCounts
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer, ratio, tally


def make_mean_scorer(values: dict[str, np.ndarray]) -> Scorer:
    """Return a scorer that averages each metric's values over the rows, skipping NaN."""
    return lambda weights: {
        name: ratio(np.nan_to_num(row_values) @ weights, ~np.isnan(row_values) @ weights)
        for name, row_values in values.items()
    }


def make_agreement_scorer(labels: pd.Series, clusters: np.ndarray) -> Scorer:
    """Return a scorer of how well clusters and labels agree on which rows belong together.

    Rows without a label are left out.
    """
    known = labels.notna().to_numpy(float)
    label_codes, cluster_codes = (
        pd.factorize(column, use_na_sentinel=False)[0] for column in (labels, clusters)
    )
    tables = [
        tally(codes, codes.max() + 1, known)
        for codes in (
            pd.factorize(label_codes * (cluster_codes.max() + 1) + cluster_codes)[0],
            label_codes,
            cluster_codes,
            0 * label_codes,
        )
    ]

    def score(weights: np.ndarray) -> dict[str, np.ndarray]:
        """Count the pairs of rows under each weighting, and compute their metrics."""
        sizes = (table @ weights for table in tables)
        return measure(PairCounts(*((n * (n - 1) / 2).sum(axis=0) for n in sizes)))

    return score
