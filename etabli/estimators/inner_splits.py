"""Splits that an estimator makes of its own rows. Like a study's, they keep to groups and times."""

import math
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_consistent_length, check_random_state

from etabli.data.partition import SplitConstraints, choose_test, even_folds, forward_folds
from etabli.data.rows import group_codes

Sides = tuple[np.ndarray, np.ndarray]  # the indices to train on, and those to validate on


def constraints_of(strata: np.ndarray, groups: Any, times: Any) -> SplitConstraints | None:
    """None where any split would do: no group has two rows, and no row is later than another."""
    check_consistent_length(strata, groups, times)
    codes = np.arange(len(strata)) if groups is None else group_codes(pd.Series(groups))
    if times is not None and pd.Series(times).nunique() > 1:
        return SplitConstraints(strata.astype(int), codes, np.asarray(times))
    if groups is not None and pd.Series(codes).duplicated().any():
        return SplitConstraints(strata.astype(int), codes)
    return None


def hold_out(
    strata: np.ndarray, share: float, seed: Any, groups: Any = None, times: Any = None
) -> Sides:
    """Rows to learn from, and rows to stop on: the latest, whole groups, or some of each class."""
    rng, is_validation = check_random_state(seed), np.zeros(len(strata), bool)
    constraints = constraints_of(strata, groups, times)
    if constraints and constraints.times is not None:
        is_late = _latest(constraints.times, share, rng)
        # A class that begins late would only tell the model to stop before it has learned.
        is_scored = is_late & np.isin(strata, strata[~is_late])
        return np.flatnonzero(~is_late), np.flatnonzero(is_scored)
    if constraints:
        is_validation = choose_test(constraints, share, rng.randint(2**31 - 1))
        if is_validation.all():  # there is only one group
            is_validation = ~is_validation
    else:
        order = rng.permutation(len(strata))
        for stratum in np.unique(strata):
            members = order[strata[order] == stratum]
            is_validation[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return np.flatnonzero(~is_validation), np.flatnonzero(is_validation)


def _latest(times: np.ndarray, share: float, rng: np.random.RandomState) -> np.ndarray:
    """A mask. Rows of one time stay together, unless that would hold out most of the rows."""
    wanted = min(math.ceil(share * len(times)), len(times) - 1)
    last = np.lexsort((rng.permutation(len(times)), times))[len(times) - wanted :]
    if wanted and (whole := times >= times[last[0]]).sum() <= len(times) / 2:
        return np.asarray(whole)
    return np.isin(np.arange(len(times)), last)


def folds_with_every_class(
    codes: np.ndarray, count: int, groups: Any = None, times: Any = None
) -> list[Sides]:
    """Up to `count` folds that each train on every class. There are none if a class is too rare."""
    constraints, classes = constraints_of(codes, groups, times), codes.max() + 1
    if constraints is None:
        if np.bincount(codes).min() < count:
            return []
        # Shuffled, because in a sorted file each stretch is a different problem.
        return list(StratifiedKFold(count, shuffle=True, random_state=0).split(codes, codes))
    if constraints.times is not None:
        folds = forward_folds(constraints.times, min(count, len(np.unique(times)) - 1), 1)
    else:
        count = min(count, len(np.unique(constraints.groups)))
        folds = even_folds(constraints, count, np.random.default_rng(0))
    every = (folds.rows(fold) for fold in range(len(folds)))
    usable = [sides for sides in every if len(np.unique(codes[sides[0]])) == classes]
    scored = {code for _, validation in usable for code in np.unique(codes[validation])}
    return usable if len(scored) == classes else []
