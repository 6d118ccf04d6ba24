"""The inputs that metrics are computed from. A metric needs one, and a task provides some.

Unless a class says otherwise, its arrays have one column for each weighting of the rows. A
weighting is a fold, a group or a bootstrap resample; see weighted.py.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from etabli.metrics.weighted import mean, ratio
from etabli.settings.sections import Costs

LIST_LENGTH = 10  # the places of a list of recommendations that are scored


@dataclass
class ClassCounts:
    """The confusion matrix of one class against the rest.

    The scorer reports the positive class or, without one, the mean over all classes.
    """

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray
    beta: float | None = None
    costs: Costs | None = None


class Confusion(ClassCounts):
    """The counts of all classes at once, with one row per class."""


@dataclass
class RankedCounts:
    """The counts of one class against the rest, down the ranking by score.

    There is one row for each distinct score of a positive, highest first, and a last row for all
    lower scores.
    """

    found: np.ndarray  # positives with this score
    tied: np.ndarray  # negatives with this score
    tp: np.ndarray  # positives with this score or a higher one
    fp: np.ndarray  # negatives with this score or a higher one
    top: float | None = None  # the share of the rows that are acted on


@dataclass
class _Weighted:
    """An input in which only `weights` has a column per weighting.

    The other arrays have one entry per row of the data.
    """

    weights: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted mean of the rows' values, under each weighting."""
        return mean(values, self.weights)


@dataclass
class Probabilities(_Weighted):
    """Each row's true class, predicted probabilities and losses."""

    actual: np.ndarray  # each row's class, as an index
    probabilities: np.ndarray
    cross_entropies: np.ndarray
    squared_errors: np.ndarray


@dataclass
class Residuals(_Weighted):
    """Each row's true value and the error of its prediction."""

    actual: np.ndarray
    errors: np.ndarray  # predicted minus actual

    @cached_property
    def mean_square(self) -> np.ndarray:
        """Return the mean squared error under each weighting."""
        return self.mean(self.errors**2)

    @cached_property
    def variance(self) -> np.ndarray:
        """Return the variance of the true values under each weighting."""
        centred = self.actual - self.actual.mean()
        power = self.mean(centred**2)
        variance = power - self.mean(centred) ** 2
        return np.where(variance <= 1e-12 * power, 0, variance)  # constant, apart from rounding


@dataclass
class Deviances(_Weighted):
    """Each row's Poisson, gamma and Tweedie deviance, which are NaN where they are undefined."""

    poisson: np.ndarray
    gamma: np.ndarray
    tweedie: np.ndarray


@dataclass
class Quantiles(_Weighted):
    """The pinball loss of each row's predicted quantile."""

    pinball_losses: np.ndarray


class Answers:
    """A marker for the user's metrics, which are called with true values and predictions."""


@dataclass
class Membership(_Weighted):
    """The losses of training rows against those of unseen rows, for a membership attack."""

    share_nearer: np.ndarray  # for each unseen row, the share of training rows with a lower loss
    # For each level of loss, lowest first: the share of training rows, and of unseen rows, whose
    # loss is at most that level.
    members_below: np.ndarray
    unseen_below: np.ndarray


@dataclass
class InferredGroups:
    """An attacker's ranking of the rows for each group of one column, against the other groups."""

    groups: list[RankedCounts]


@dataclass
class LabelCounts(_Weighted):
    """The right and wrong predictions of several labels at once."""

    f1s: np.ndarray  # a row for each label, with a column for each weighting
    pooled: ClassCounts  # summed over all the labels
    wrong: np.ndarray  # for each row, the number of labels that are predicted wrongly
    known: np.ndarray  # for each row, the number of labels whose true value is known


@dataclass
class Flags(_Weighted):
    """Whether each row is flagged as an anomaly."""

    is_flagged: np.ndarray


@dataclass
class RatesByGroup:
    """The selection, true positive and false positive rates, with one row per group."""

    selection_rate: np.ndarray
    tpr: np.ndarray
    fpr: np.ndarray


@dataclass
class PairCounts:
    """Counts of pairs of rows: sharing label and cluster, label, cluster, and all pairs."""

    both: np.ndarray
    same_label: np.ndarray
    same_cluster: np.ndarray
    every: np.ndarray


@dataclass
class Clusters:
    """Encoded rows and the cluster of each. Its metrics give one value per row."""

    matrix: Any
    clusters: np.ndarray


@dataclass
class Embedding:
    """Encoded rows, their components, and the reducer. Its metrics give one value per row."""

    matrix: Any
    codes: np.ndarray
    reducer: Any


@dataclass
class Synthetic:
    """The evidence about one generator's synthetic rows. Its metrics give one number."""

    detection: RankedCounts | None  # synthetic rows against real ones, if there are enough
    utility: float | None
    is_copy: np.ndarray


@dataclass
class Verdicts:
    """The number of association rules, and which of them hold. Its metrics give one number."""

    rules: int
    holds: np.ndarray  # whether each rule holds, for those that held-out baskets can judge


@dataclass
class PlayedEpisodes:
    """The return and the length of each episode, one per row. Its metrics give one number."""

    totals: np.ndarray


@dataclass
class Lists(_Weighted):
    """Each user's list of recommended items, and which of them the user then chose."""

    hits: np.ndarray  # a row for each user, and a column for each place in the list
    chosen: np.ndarray  # how many items each user chose
    shown: Any  # a sparse matrix of items by users, which marks the items of each list

    @property
    def tp(self) -> np.ndarray:
        """The mean share of a user's chosen items that the list has."""
        return self.mean(self.hits.sum(axis=1) / self.chosen)

    @property
    def fn(self) -> np.ndarray:
        """The mean share of a user's chosen items that the list lacks."""
        return 1 - self.tp


@dataclass
class Forecasts(_Weighted):
    """The errors of forecasts by run, where a run is one series' forecast from one origin.

    `run_weights`, `scaled_errors` and `relative_errors` have one row per run.
    """

    run_weights: np.ndarray
    scaled_errors: np.ndarray  # NaN for a series that has never changed
    relative_errors: np.ndarray
    is_covered: np.ndarray  # for each row of the data, whether it lies in its interval
    pinball_losses: np.ndarray  # for each row of the data, the mean loss of its quantiles
    actual: np.ndarray
    errors: np.ndarray  # predicted minus actual

    def share_of_actual(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of the rows' values, divided by the sum of the true values' sizes."""
        sizes = self.mean(np.abs(self.actual))
        return np.asarray(self.mean(values) / np.where(sizes > 0, sizes, np.nan))

    def mean_of_runs(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted mean of the runs' values, skipping NaN."""
        weights = self.run_weights * ~np.isnan(values)
        return ratio((np.nan_to_num(values) * weights).sum(axis=0), weights.sum(axis=0))

    def median_of_runs(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted median of the runs' values, skipping NaN."""
        order = np.argsort(values, axis=0)
        weights = np.take_along_axis(self.run_weights * ~np.isnan(values), order, 0).cumsum(axis=0)
        values, half = np.take_along_axis(values, order, 0), weights[-1] / 2
        middles = ((weights > half * (1 + tilt)).argmax(axis=0) for tilt in (-1e-9, 1e-9))
        medians = sum(values[middle, np.arange(len(half))] for middle in middles) / 2
        return np.where(half > 0, medians, np.nan)
