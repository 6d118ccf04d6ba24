"""Detection of a target that changes over time, under a split that mixes past and future.

Only training rows are read.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from etabli.data import column_names as names
from etabli.data.audit import probe
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.partition import sample_indices
from etabli.data.tables.columns.dates import YEARS
from etabli.settings.sections import ColumnType

FEWEST_ROWS, FEWEST_TIMES = 50, 5
# A column with fewer distinct values may be cyclic, like minutes or days of the month.
FEWEST_STEPS = 61
MOST_MISSING, PERIOD, FEWEST_EARLIER = 0.02, 0.2, 0.3  # All are shares of the rows.
MOST_MEASURED = 3
PACKED_DATES_OR_UNIX_TIMES = (190_001, 3e12)
STAMPS = frozenset({"date", "datetime", "epoch", "timestamp"})


def find_time_order_leak(
    train: pd.DataFrame, types: dict[str, ColumnType], target: str, suspects: Collection[str] = ()
) -> Finding | None:
    """Return a finding if a forest scores notably worse when it learns only from the past.

    Return None if no time column has that effect. `suspects` are the columns that look like leaks:
    for such a column, a smaller drop in the score is enough.
    """
    if len(train) < FEWEST_ROWS:
        return None
    candidates = []
    for name in list(_find_time_columns(train, target))[:MOST_MEASURED]:
        features = probe.sample_columns(types) | {
            feature: types[feature] for feature in types if feature == name
        }
        contrasts = _compare_random_and_forward_splits(
            train[train[name].notna()], features, name, target
        )
        drops = [
            contrast
            for contrast in contrasts
            if contrast.fall or (name in suspects and contrast.is_worse)
        ]
        candidates += [(contrast.fall, name, contrast) for contrast in drops[:1]]
    if not candidates:
        return None
    _, name, contrast = max(candidates, key=lambda candidate: candidate[0])
    lenient, strict = contrast.scores()
    message = (
        f"{target} changes with {name}, and the split lets a model learn from later rows. On the "
        f"latest rows a small forest has {lenient} with this split, but {strict} when trained on "
        "earlier rows only. If the model must predict the future, every score here is too "
        f"optimistic: set split.time: {name}. Otherwise, add time_order to evaluate.accept."
    )
    reason = f"{target} changes with {name}, and a random split would let a model see the future"
    return Finding("time_order", name, message, remedy=Remedy("split.time", name, reason))


def _find_time_columns(train: pd.DataFrame, target: str) -> Iterator[str]:
    """Yield the columns that may be times: dates, and numbers named and spaced like times.

    Ignored columns count too. Dates of birth do not.
    """
    for name in (str(name) for name in train if name != target):
        column = train[name]
        if column.dtype.kind not in "fM" or column.isna().mean() > MOST_MISSING:
            continue
        is_time = not names.has_any_word(name, names.BIRTH) and (
            column.dtype.kind == "M" or _is_numeric_time(name, column.dropna())
        )
        if is_time and column.nunique() >= FEWEST_TIMES:
            yield name


def _is_numeric_time(name: str, column: pd.Series) -> bool:
    """Return whether a numeric column is a time, judging by its name and its values."""
    if names.has_any_word(name, STAMPS) and column.between(*PACKED_DATES_OR_UNIX_TIMES).all():
        return True
    if not names.has_only_words(name, names.TIME | names.COUNTER) or not names.has_any_word(
        name, names.TIME
    ):
        return False
    if column.between(*YEARS).all() or column.between(*PACKED_DATES_OR_UNIX_TIMES).all():
        return True
    # A duration has a long tail, whereas time steps are evenly spaced and evenly filled.
    counts = column.value_counts().sort_index()
    steps = np.diff(counts.index)
    return len(counts) >= FEWEST_STEPS and bool(
        np.isclose(steps, steps.min()).mean() > 0.5
        and np.abs(column.median() - np.median(counts.index)) < 0.1 * np.ptp(counts.index)
        and column.std() > 0.25 * np.ptp(counts.index)
    )


def _compare_random_and_forward_splits(
    train: pd.DataFrame, types: dict[str, ColumnType], time: str, target: str
) -> list[probe.Contrast]:
    """Compare a forest's predictions under random folds and when trained only on the past.

    There is one comparison for the last period, and one for the last two, in case little changed in
    the last. The list is empty if there are too few earlier rows, or no features.
    """
    rows = train.sort_values(time, kind="stable")
    rows = rows.iloc[sample_indices(len(rows), probe.MOST_ROWS, 0)]
    times = rows[time].to_numpy()
    starts = times[[round((1 - n * PERIOD) * len(rows)) for n in (2, 1)]]
    period = np.searchsorted(starts, times, "right")
    matrix = probe.encode_features(rows, types, max_words=probe.MOST_WORDS)
    if (period == 0).mean() < FEWEST_EARLIER or not matrix.shape[1]:
        return []
    truth = probe.encode_probe_target(rows[target])
    lenient = probe.guesses(
        matrix, truth, probe.list_fold_splits(probe.assign_group_folds(np.arange(len(rows))))
    )
    forward = [
        (np.flatnonzero(period < n), np.flatnonzero(period == n)) for n in np.unique(period)[1:]
    ]
    strict = probe.guesses(matrix, truth, forward)
    scored = (np.flatnonzero(period >= n) for n in (2, 1))
    return [probe.Contrast(truth[late], lenient[late], strict[late], late) for late in scored]
