"""Splits that an estimator makes of its training rows, for early stopping or calibration.

Like a study's splits, they respect groups and the order of time.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_consistent_length, check_random_state

from etabli.data.partition import (
    SplitConstraints,
    choose_test,
    make_forward_folds,
    make_stratified_folds,
)
from etabli.data.rows import encode_groups

Sides = tuple[np.ndarray, np.ndarray]  # The training indices and the validation indices.


def find_split_constraints(strata: np.ndarray, groups: Any, times: Any) -> SplitConstraints | None:
    """Return the groups and times that a split must respect, or None if any split would do.

    Any split would do if no group has two rows and no row is later than another.
    """
    check_consistent_length(strata, groups, times)
    if groups is None and times is None:
        return None
    codes = np.arange(len(strata)) if groups is None else encode_groups(pd.Series(groups))
    if times is not None and pd.Series(times).nunique() > 1:
        return SplitConstraints(strata.astype(int), codes, np.asarray(times))
    if groups is not None and pd.Series(codes).duplicated().any():
        return SplitConstraints(strata.astype(int), codes)
    return None


def hold_out(
    strata: np.ndarray, share: float, seed: Any, groups: Any = None, times: Any = None
) -> Sides:
    """Return the training indices and the validation indices for early stopping.

    The validation rows are the latest rows if there are times, whole groups if there are groups,
    and otherwise a random share of each stratum. There may be none.
    """
    rng, is_validation = check_random_state(seed), np.zeros(len(strata), bool)
    constraints = find_split_constraints(strata, groups, times)
    if constraints and constraints.times is not None:
        is_late = _mark_latest_rows(constraints.times, share, rng)
        # A class that first appears in the held-out rows cannot be learned. Scoring it would only
        # make training stop too early.
        is_scored = is_late & np.isin(strata, strata[~is_late])
        return np.flatnonzero(~is_late), np.flatnonzero(is_scored)
    if constraints:
        is_validation = choose_test(constraints, share, rng.randint(2**31 - 1))
        if is_validation.all():  # There is only one group, so nothing can be held out.
            is_validation = ~is_validation
    else:
        order = rng.permutation(len(strata))
        for stratum in np.unique(strata):
            members = order[strata[order] == stratum]
            is_validation[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return np.flatnonzero(~is_validation), np.flatnonzero(is_validation)


def _mark_latest_rows(times: np.ndarray, share: float, rng: np.random.RandomState) -> np.ndarray:
    """Return a mask of the latest `share` of the rows.

    Rows with the same time stay together, unless that would hold out more than half of the rows.
    """
    count = min(math.ceil(share * len(times)), len(times) - 1)
    latest_rows = np.lexsort((rng.permutation(len(times)), times))[len(times) - count :]
    if count and (with_ties := times >= times[latest_rows[0]]).sum() <= len(times) / 2:
        return np.asarray(with_ties)
    return np.isin(np.arange(len(times)), latest_rows)


def make_folds_with_every_class(
    codes: np.ndarray, count: int, groups: Any = None, times: Any = None
) -> list[Sides]:
    """Return up to `count` cross-validation folds that each train on every class.

    The list is empty if a class is too rare for that.
    """
    constraints, class_count = find_split_constraints(codes, groups, times), codes.max() + 1
    if constraints is None:
        if np.bincount(codes).min() < count:
            return []
        # The rows are shuffled, because the folds of a sorted file would differ systematically.
        return list(StratifiedKFold(count, shuffle=True, random_state=0).split(codes, codes))
    if constraints.times is not None:
        folds = make_forward_folds(constraints.times, min(count, len(np.unique(times)) - 1), 1)
    else:
        count = min(count, len(np.unique(constraints.groups)))
        folds = make_stratified_folds(constraints, count, np.random.default_rng(0))
    all_splits = (folds.rows(fold) for fold in range(len(folds)))
    usable = [sides for sides in all_splits if len(np.unique(codes[sides[0]])) == class_count]
    scored_classes = {code for _, validation in usable for code in np.unique(codes[validation])}
    return usable if len(scored_classes) == class_count else []
