"""Columns that all but give the target away, far beyond what the others do together.

An error here is the out-of-fold squared error as a share of a constant guess's: 0 for a perfect
answer, 1 for a useless one. Only training rows are looked at.
"""

import numpy as np
import pandas as pd

from etabli.data.audit.findings import Finding
from etabli.data.audit.probe import encoded
from etabli.settings.sections import ColumnType

MOST_ROWS, FEWEST_ROWS = 5_000, 30
FOLDS = 5
FINE_LEVEL = 6
# One honest column often explains nine tenths of a number, as a car's age does of its price.
SUSPECT_ERROR, SUSPECT_ERROR_OF_A_NUMBER = 0.2, 0.05
MOST_SUSPECTS = 8
TIMES_WORSE, LEAST_LEAD = 4, 0.05  # the other columns together, beside a leak
# Strong columns vouch for each other, unless one is flawless or the rest know next to nothing.
FLAWLESS, UNAIDED = 0.02, 0.6


def leaks(
    train: pd.DataFrame, types: dict[str, ColumnType], target: str, groups: np.ndarray | None
) -> list[Finding]:
    """With `groups` kept together, a column that only tells which of them a row is of is none."""
    if len(train) < FEWEST_ROWS or len(types) < 2:
        return []
    sample = np.random.default_rng(0).permutation(len(train))[:MOST_ROWS]
    rows, is_numeric = train.iloc[sample], train[target].dtype.kind == "f"
    units = np.arange(len(rows)) if groups is None else pd.factorize(groups[sample])[0]
    if units.max() + 1 < FOLDS:
        units = np.arange(len(rows))
    # Ranks, so that a few extreme targets don't decide.
    truth = rows[[target]].rank() if is_numeric else pd.get_dummies(rows[target])
    answers, fold = truth.to_numpy(float), units % FOLDS
    alone = {name: _error_alone(rows[name], type_, answers, fold) for name, type_ in types.items()}
    most = SUSPECT_ERROR_OF_A_NUMBER if is_numeric else SUSPECT_ERROR
    suspects = sorted((n for n in types if alone[n] <= most), key=alone.__getitem__)
    if not suspects:
        return []

    def error_without(names: list[str]) -> float:
        others = {name: type_ for name, type_ in types.items() if name not in names}
        return _error_together(rows, others, answers, fold) if others else 0.0

    # Two copies of a leak would vouch for each other, so suspects are also left out together.
    innocents = error_without(suspects)
    findings = []
    for name in suspects[:MOST_SUSPECTS]:
        error, others = alone[name], innocents
        if not _far_beyond(error, others):
            continue
        if len(suspects) > 1 and error > FLAWLESS and innocents - error < UNAIDED:
            others = error_without([name])
        if _far_beyond(error, others):
            message = (
                f"{name} alone explains {1 - error:.0%} of {target}, where the other columns "
                f"together explain {max(1 - others, 0):.0%}. If it is not known before {target} "
                f"is, every score here is too good: add it to data.ignore. If it is known in "
                f"time, add leak:{name} to evaluate.accept."
            )
            findings.append(Finding("leak", name, message))
    return findings


def _far_beyond(error: float, others: float) -> bool:
    return others >= TIMES_WORSE * error + LEAST_LEAD


def _relative_error(guesses: np.ndarray, answers: np.ndarray) -> float:
    spread = ((answers - answers.mean(axis=0)) ** 2).sum()
    return float(((guesses - answers) ** 2).sum() / spread) if spread else 1.0


def _error_alone(
    column: pd.Series, type_: ColumnType, answers: np.ndarray, fold: np.ndarray
) -> float:
    """The best of a coarse look at the column and a fine one, which a rare class needs."""
    sizes = (max(len(column) // 50, round(len(column) ** 0.5)), FINE_LEVEL)
    return min(_error_by_level(_levels(column, type_, size), answers, fold) for size in sizes)


def _levels(column: pd.Series, type_: ColumnType, size: int) -> np.ndarray:
    """A common value is a level. Rare ones go into bands, or all into one if they have no order."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    is_rare = (np.bincount(codes)[codes] < size) & column.notna().to_numpy()
    if type_ not in ("number", "date"):
        return np.where(is_rare & (np.bincount(codes)[codes] < 3), codes.max() + 1, codes)
    band = column[is_rare].rank().to_numpy() // size
    codes[is_rare] = codes.max() + 1 + band
    return np.asarray(codes)


def _error_by_level(level: np.ndarray, answers: np.ndarray, fold: np.ndarray) -> float:
    """Guess the mean answer of the other folds' rows of the same level."""
    level = pd.factorize(level)[0]
    guesses = np.empty_like(answers)
    for number in range(FOLDS):
        is_train = fold != number
        sums = np.tile(answers[is_train].mean(axis=0) * 1e-3, (level.max() + 1, 1))
        np.add.at(sums, level[is_train], answers[is_train])
        counts = np.bincount(level[is_train], minlength=len(sums)) + 1e-3
        guesses[~is_train] = (sums / counts[:, None])[level[~is_train]]
    return _relative_error(guesses, answers)


def _error_together(
    rows: pd.DataFrame, types: dict[str, ColumnType], answers: np.ndarray, fold: np.ndarray
) -> float:
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    matrix = encoded(rows, types, max_words=500)
    if not matrix.shape[1]:
        return 1.0
    forest = ExtraTreesRegressor(30, min_samples_leaf=2, max_features=0.5, random_state=0)
    flat = answers.ravel() if answers.shape[1] == 1 else answers
    guesses = cross_val_predict(forest, matrix, flat, cv=PredefinedSplit(fold % 3))
    return _relative_error(guesses.reshape(answers.shape), answers)
