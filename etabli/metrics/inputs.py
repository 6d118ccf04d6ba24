"""What a metric is computed from. A metric needs one of these, and a task gives some of them.

Unless a class says otherwise, its arrays have one column for each weighting of the rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from etabli.metrics.weighted import mean, ratio
from etabli.settings.sections import Costs


@dataclass
class ClassCounts:
    """One class against the rest. The scorer takes the positive class, or the mean over all."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray
    beta: float | None = None
    costs: Costs | None = None


class Confusion(ClassCounts):
    """All classes at once, one in each row."""


@dataclass
class RankedCounts:
    """One class against the rest, with a row for each score that a positive has, the best first."""

    found: np.ndarray  # positives with this score
    tied: np.ndarray  # negatives with this score
    tp: np.ndarray  # positives with this score or a higher one
    fp: np.ndarray
    top: float | None = None  # the share of the rows that are acted on


@dataclass
class _Weighted:
    """Only `weights` has columns. The other arrays have one entry for each row of the data."""

    weights: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        return mean(values, self.weights)


@dataclass
class Probabilities(_Weighted):
    actual: np.ndarray  # each row's class, as an index
    probabilities: np.ndarray
    cross_entropies: np.ndarray
    squared_errors: np.ndarray


@dataclass
class Residuals(_Weighted):
    actual: np.ndarray
    errors: np.ndarray  # predicted less actual

    @cached_property
    def mean_square(self) -> np.ndarray:
        return self.mean(self.errors**2)

    @cached_property
    def variance(self) -> np.ndarray:
        centred = self.actual - self.actual.mean()
        power = self.mean(centred**2)
        variance = power - self.mean(centred) ** 2
        return np.where(variance <= 1e-12 * power, 0, variance)  # one value, up to rounding


class Answers:
    """The truth and a model's answers, which the functions of evaluate.metrics are called with."""


@dataclass
class Membership(_Weighted):
    share_nearer: np.ndarray  # for each unseen row, the training rows that the model fits better
    # A row for each loss, from the lowest: the share of the rows that have it or a lower one.
    members_below: np.ndarray
    unseen_below: np.ndarray


@dataclass
class InferredGroups:
    """An attacker's guesses of each group of one column, against its other groups."""

    groups: list[RankedCounts]


@dataclass
class LabelCounts(_Weighted):
    """Several labels at once."""

    f1s: np.ndarray  # a row for each label, with a column for each weighting
    pooled: ClassCounts
    wrong: np.ndarray  # for each row, how many of its answers are
    known: np.ndarray  # and how many labels it has to be judged by


@dataclass
class Flags(_Weighted):
    is_flagged: np.ndarray


@dataclass
class RatesByGroup:
    """A row for each group."""

    selection_rate: np.ndarray
    tpr: np.ndarray
    fpr: np.ndarray


@dataclass
class PairCounts:
    """Pairs of rows: with one label and in one cluster, with either, and all."""

    both: np.ndarray
    same_label: np.ndarray
    same_cluster: np.ndarray
    every: np.ndarray


@dataclass
class Clusters:
    """Encoded rows, and each one's cluster. Its metrics give a value for each row."""

    matrix: Any
    clusters: np.ndarray


@dataclass
class Embedding:
    """Encoded rows, and what a reducer makes of them. Its metrics give a value for each row."""

    matrix: Any
    codes: np.ndarray
    reducer: Any


@dataclass
class Synthetic:
    """What a judge found of one generator's rows. Its metrics give one number."""

    detection: RankedCounts | None  # synthetic rows against real ones, if there are enough
    utility: float | None
    is_copy: np.ndarray


@dataclass
class Verdicts:
    """The rules of one miner. Its metrics give one number."""

    rules: int
    holds: np.ndarray  # for each rule that held-out baskets can judge


@dataclass
class PlayedEpisodes:
    """A row for each episode: its return and its length. Its metrics give one number."""

    totals: np.ndarray


@dataclass
class Forecasts(_Weighted):
    """A run is one series' forecast from one origin. These three have a row for each."""

    run_weights: np.ndarray
    scaled_errors: np.ndarray  # NaN for a series that has never changed
    relative_errors: np.ndarray
    is_covered: np.ndarray  # for each row

    def mean_of_runs(self, values: np.ndarray) -> np.ndarray:
        weights = self.run_weights * ~np.isnan(values)
        return ratio((np.nan_to_num(values) * weights).sum(axis=0), weights.sum(axis=0))

    def median_of_runs(self, values: np.ndarray) -> np.ndarray:
        order = np.argsort(values, axis=0)
        weights = np.take_along_axis(self.run_weights * ~np.isnan(values), order, 0).cumsum(axis=0)
        values, half = np.take_along_axis(values, order, 0), weights[-1] / 2
        middles = ((weights > half * (1 + tilt)).argmax(axis=0) for tilt in (-1e-9, 1e-9))
        found = sum(values[middle, np.arange(len(half))] for middle in middles) / 2
        return np.where(half > 0, found, np.nan)
