"""Comparisons of the training rows with the test rows. They never change a model."""

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.audit.findings import Finding
from etabli.data.free_form import measure_cell_sizes
from etabli.data.stored_table import AnyRows, map_batches
from etabli.settings.sections import ColumnType

NOTABLE_SHIFT = 0.15
FEW_ROWS = 10
FAR_SMALLER = 50  # A class is rare if the average class has this many times more rows.
KS_ONE_IN_A_THOUSAND = 1.95  # The 99.9th percentile of the Kolmogorov distribution.


def hash_row_values(rows: AnyRows) -> np.ndarray:
    """Return a hash of each row's values, which is equal for identical rows."""
    return map_batches(lambda part: pd.util.hash_pandas_object(part, index=False).to_numpy(), rows)


def find_rare_classes(train: pd.Series, test: pd.Series, fold: np.ndarray) -> list[Finding]:
    """Return a finding for each class that is rare, or is absent from a fold or the test."""
    train_counts, test_counts = train.value_counts(), test.value_counts()
    scored = fold >= 0
    folds_with = pd.Series(fold[scored]).groupby(train.array[scored]).nunique()
    findings = []
    for label in sorted({*train_counts.index, *test_counts.index}):
        count = int(train_counts.get(label, 0))
        absent_from = []
        if folds_with.get(label, 0) <= fold.max() and count:
            absent_from.append("some validation folds")
        if label not in test_counts:
            absent_from.append("the test")
        if count < FEW_ROWS or absent_from or count < len(train) / len(train_counts) / FAR_SMALLER:
            absence = f" and is absent from {' and from '.join(absent_from)}" if absent_from else ""
            outcome = "Its scores are uncertain." if count else "No model can predict it."
            message = (
                f"The class {label!r} has {counted(count, 'training row')}{absence}. {outcome}"
            )
            findings.append(Finding("rare_class", str(train.name), message, count))
    return findings


def find_train_test_drift(
    train: pd.DataFrame, test: pd.DataFrame, types: dict[str, ColumnType]
) -> list[Finding]:
    """Return a finding for each column that is distributed differently in the test rows.

    The difference must be beyond chance, and large enough to matter.
    """
    findings = []
    for name, type_ in types.items():
        if type_ == "array":
            continue
        before, after = (
            measure_cell_sizes(train[name], type_),
            measure_cell_sizes(test[name], type_),
        )
        if type_ in ("category", "boolean", "tags"):
            shift, chance = _measure_category_shift(before, after)
        else:
            shift, chance = max(
                _measure_ordered_shift(before.dropna(), after.dropna()),
                _measure_category_shift(before.isna(), after.isna()),
                key=lambda pair: pair[0] - pair[1],
            )
        if shift > max(NOTABLE_SHIFT, chance):
            message = (
                f"{name} is distributed differently in the test file (a distance of {shift:.2f}, "
                "from 0 to 1). Test scores may differ from validation for that reason."
            )
            findings.append(Finding("drift", name, message))
    return findings


def _measure_ordered_shift(before: pd.Series, after: pd.Series) -> tuple[float, float]:
    """Return the Kolmogorov-Smirnov distance, and the level that chance reaches once in 1,000."""
    if before.empty or after.empty:
        return 0.0, 1.0
    a, b = np.sort(before.to_numpy()), np.sort(after.to_numpy())
    points = np.concatenate([a, b])
    difference = np.searchsorted(a, points, "right") / len(a) - np.searchsorted(
        b, points, "right"
    ) / len(b)
    return float(np.abs(difference).max()), KS_ONE_IN_A_THOUSAND * (1 / len(a) + 1 / len(b)) ** 0.5


def _measure_category_shift(before: pd.Series, after: pd.Series) -> tuple[float, float]:
    """Return the total variation distance, and a generous bound on what chance can reach."""
    a, b = (side.value_counts(normalize=True, dropna=False) for side in (before, after))
    noise = (1 / len(before) + 1 / len(after)) ** 0.5
    expected = 0.4 * float(np.sqrt(a.add(b, fill_value=0) / 2).sum())
    return float(a.sub(b, fill_value=0).abs().sum() / 2), (expected + 1.5) * noise
