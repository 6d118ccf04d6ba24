"""The test rows that a streamed study resamples, since a bootstrap of them all would take hours."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.data.stored_table import StoredTable, choose_sample
from etabli.engine.measurements import FEWEST_TRUSTED_ROWS
from etabli.metrics.weighted import Scorer

MOST_SAMPLES = 5  # for a rare class, the sample grows to at most this many times its usual size


class ResampledRows(NamedTuple):
    """The positions of some test rows and, if their chances differed, how many each stands for."""

    positions: np.ndarray | slice
    counts: np.ndarray | None = None
    spreads: np.ndarray | None = None  # how much each count varies from one resample to the next

    def stand_in(self, scorer: Scorer) -> Scorer:
        """Return a scorer of these rows whose resamples vary as those of the whole test would."""
        if self.counts is None or self.spreads is None:
            return scorer
        counts, spreads = self.counts[:, None], self.spreads[:, None]
        return lambda draws: scorer(counts + spreads * (draws - 1))


def choose_resampled_rows(test: Rows, errors: Iterable[np.ndarray] = ()) -> ResampledRows:
    """Return all the test rows, or a sample in a streamed study. Small groups are kept whole.

    The sample is larger if it would have few rows of a class. Given each model's `errors`, it
    favours the rows with large ones, since a few of those can make up most of a score.
    """
    if not isinstance(rows := test.features, StoredTable):
        return ResampledRows(slice(None))
    size, labels = rows.sample_rows, test.targets.iloc[:, 0]
    if labels.dtype == "str":
        needed = FEWEST_TRUSTED_ROWS * len(test) // labels.value_counts().min()
        size = int(np.clip(needed, size, MOST_SAMPLES * size))
    if size >= len(test):
        return ResampledRows(np.arange(len(test)))
    units, is_by_group = np.arange(len(test)), False
    if test.groups is not None:
        codes, groups = pd.factorize(test.groups)
        if is_by_group := len(groups) * size / len(test) >= FEWEST_TRUSTED_ROWS:
            units = codes
    draws = np.random.default_rng(0).random(units.max() + 1)
    if (shares := _share_out(errors, test.weights)) is None:
        if is_by_group:
            return ResampledRows(np.flatnonzero(draws[units] < size / len(test)))
        return ResampledRows(choose_sample(rows, size))
    # Half of the sample is spread evenly, and half by the rows' shares of the squared error.
    chances = size * (1 / len(test) + np.bincount(units, shares) / np.bincount(units)) / 2
    positions = np.flatnonzero((draws < chances)[units])
    counts = 1 / chances[units[positions]].clip(max=1)
    # A row stands for independent others, unless they are resampled with it, as in one period.
    is_independent = is_by_group or (test.groups is None and test.times is None)
    return ResampledRows(positions, counts, np.sqrt(counts) if is_independent else counts)


def _share_out(errors: Iterable[np.ndarray], weights: np.ndarray | None) -> np.ndarray | None:
    """Return each row's share of the squared error, averaged over the models that have any."""
    total, models = np.zeros(1), 0
    for squares in (one**2 * (1 if weights is None else weights) for one in errors):
        if 0 < (whole := squares.sum()) < np.inf:
            total, models = total + squares / whole, models + 1
    return total / models if models else None
