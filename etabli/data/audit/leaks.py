"""Detection of target leakage: a column that predicts far better than all the others together.

In this module, an error is the out-of-fold squared error divided by that of a constant prediction:
0 is perfect, and 1 is useless. Only training rows are read.
"""

import numpy as np
import pandas as pd

from etabli.data.audit.findings import Finding
from etabli.data.audit.probe import encode_features
from etabli.settings.sections import ColumnType

MOST_ROWS, FEWEST_ROWS = 5_000, 30
FOLDS = 5
FINE_LEVEL = 6
# The limit is stricter for regression: one legitimate column often explains 90% of a numeric
# target, as a car's age does of its price.
SUSPECT_ERROR, SUSPECT_ERROR_OF_A_NUMBER = 0.2, 0.05
MOST_SUSPECTS = 8
# For a leak, the error of the other columns together is this many times its own, plus a margin.
TIMES_WORSE, LEAST_LEAD = 4, 0.05
# Several strong columns clear each other of suspicion, unless one is almost perfect or the
# remaining columns predict almost nothing.
FLAWLESS, UNAIDED = 0.02, 0.6


def find_leaking_columns(
    train: pd.DataFrame, types: dict[str, ColumnType], target: str, groups: np.ndarray | None
) -> list[Finding]:
    """Return a finding for each column that alone predicts the target suspiciously well.

    The folds keep `groups` together, so a column that only identifies a row's group is not a leak.
    """
    if len(train) < FEWEST_ROWS or len(types) < 2:
        return []
    sample = np.random.default_rng(0).permutation(len(train))[:MOST_ROWS]
    rows, is_numeric = train.iloc[sample], train[target].dtype.kind == "f"
    units = np.arange(len(rows)) if groups is None else pd.factorize(groups[sample])[0]
    if units.max() + 1 < FOLDS:
        units = np.arange(len(rows))
    # Use ranks, so that a few extreme targets don't dominate the error.
    encoded_target = rows[[target]].rank() if is_numeric else pd.get_dummies(rows[target])
    truth, fold = encoded_target.to_numpy(float), units % FOLDS
    single_errors = {
        name: _measure_column_error(rows[name], type_, truth, fold) for name, type_ in types.items()
    }
    suspect_limit = SUSPECT_ERROR_OF_A_NUMBER if is_numeric else SUSPECT_ERROR
    suspects = sorted(
        (name for name in types if single_errors[name] <= suspect_limit),
        key=single_errors.__getitem__,
    )
    if not suspects:
        return []

    def measure_error_without(names: list[str]) -> float:
        """Return the error of all the columns except these, or 0 if no column is left."""
        other_types = {name: type_ for name, type_ in types.items() if name not in names}
        return _measure_forest_error(rows, other_types, truth, fold) if other_types else 0.0

    # Two copies of a leak would each hide the other, so all the suspects are also left out at once.
    error_without_suspects = measure_error_without(suspects)
    findings = []
    for name in suspects[:MOST_SUSPECTS]:
        error, others_error = single_errors[name], error_without_suspects
        if not _is_far_better(error, others_error):
            continue
        if len(suspects) > 1 and error > FLAWLESS and error_without_suspects - error < UNAIDED:
            others_error = measure_error_without([name])
        if _is_far_better(error, others_error):
            message = (
                f"{name} alone explains {1 - error:.0%} of {target}, while the other columns "
                f"together explain {max(1 - others_error, 0):.0%}. If it is not known before "
                f"{target} is, this is leakage and every score here is too optimistic: add it to "
                f"data.ignore. If it is known in time, add leak:{name} to evaluate.accept."
            )
            findings.append(Finding("leak", name, message))
    return findings


def _is_far_better(error: float, others_error: float) -> bool:
    """Return whether a column's error is far lower than that of the other columns together."""
    return others_error >= TIMES_WORSE * error + LEAST_LEAD


def _compute_relative_error(predictions: np.ndarray, truth: np.ndarray) -> float:
    """Return the squared error divided by that of predicting the mean, or 1 if that is 0."""
    spread = ((truth - truth.mean(axis=0)) ** 2).sum()
    return float(((predictions - truth) ** 2).sum() / spread) if spread else 1.0


def _measure_column_error(
    column: pd.Series, type_: ColumnType, truth: np.ndarray, fold: np.ndarray
) -> float:
    """Return the error of predicting the target from this column alone.

    It is the better of a coarse binning and a fine one, which a rare class needs.
    """
    sizes = (max(len(column) // 50, round(len(column) ** 0.5)), FINE_LEVEL)
    return min(
        _measure_binned_error(_bin_column(column, type_, size), truth, fold) for size in sizes
    )


def _bin_column(column: pd.Series, type_: ColumnType, size: int) -> np.ndarray:
    """Return a bin number for each cell. A value with at least `size` rows has its own bin.

    Rarer numbers and dates are binned by rank, about `size` rows to a bin. In a column with no
    order, the values with fewer than 3 rows share one bin.
    """
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    is_rare = (np.bincount(codes)[codes] < size) & column.notna().to_numpy()
    if type_ not in ("number", "date"):
        return np.where(is_rare & (np.bincount(codes)[codes] < 3), codes.max() + 1, codes)
    band = column[is_rare].rank().to_numpy() // size
    codes[is_rare] = codes.max() + 1 + band
    return np.asarray(codes)


def _measure_binned_error(level: np.ndarray, truth: np.ndarray, fold: np.ndarray) -> float:
    """Return the error of predicting each row by its bin's mean target in the other folds."""
    level = pd.factorize(level)[0]
    predictions = np.empty_like(truth)
    for number in range(FOLDS):
        is_train = fold != number
        sums = np.tile(truth[is_train].mean(axis=0) * 1e-3, (level.max() + 1, 1))
        np.add.at(sums, level[is_train], truth[is_train])
        counts = np.bincount(level[is_train], minlength=len(sums)) + 1e-3
        predictions[~is_train] = (sums / counts[:, None])[level[~is_train]]
    return _compute_relative_error(predictions, truth)


def _measure_forest_error(
    rows: pd.DataFrame, types: dict[str, ColumnType], truth: np.ndarray, fold: np.ndarray
) -> float:
    """Return the cross-validated error of a small forest that is trained on these columns."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    matrix = encode_features(rows, types, max_words=500)
    if not matrix.shape[1]:
        return 1.0
    forest = ExtraTreesRegressor(30, min_samples_leaf=2, max_features=0.5, random_state=0)
    flat = truth.ravel() if truth.shape[1] == 1 else truth
    predictions = cross_val_predict(forest, matrix, flat, cv=PredefinedSplit(fold % 3))
    return _compute_relative_error(predictions.reshape(truth.shape), truth)
