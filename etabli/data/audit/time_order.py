"""A target that moves with time, under a split that mixes past and future. Only training rows."""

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
FEWEST_STEPS = 61  # fewer whole numbers may be a clock's or a calendar's, which come round again
MOST_MISSING, PERIOD, FEWEST_EARLIER = 0.02, 0.2, 0.3  # shares of the rows
MOST_MEASURED = 3
PACKED_DATES_OR_UNIX_TIMES = (190_001, 3e12)
STAMPS = frozenset({"date", "datetime", "epoch", "timestamp"})


def time_order(
    train: pd.DataFrame, types: dict[str, ColumnType], target: str, suspects: Collection[str] = ()
) -> Finding | None:
    """`suspects` all but give the target away. Of a time, it is enough that the future is worse."""
    if len(train) < FEWEST_ROWS:
        return None
    found = []
    for name in list(_candidates(train, target))[:MOST_MEASURED]:
        features = probe.some_columns(types) | {n: types[n] for n in types if n == name}
        contrasts = _contrasts(train[train[name].notna()], features, name, target)
        telling = [one for one in contrasts if one.fall or (name in suspects and one.is_worse)]
        found += [(one.fall, name, one) for one in telling[:1]]
    if not found:
        return None
    _, name, contrast = max(found, key=lambda one: one[0])
    lenient, strict = contrast.scores()
    message = (
        f"{target} changes with {name}, and the split lets a model learn from later rows. On the "
        f"latest rows a small forest has {lenient} that way, and {strict} from earlier rows "
        "alone. If it is to predict the future, every score here is too good: "
        f"set split.time: {name}. If it is not, add time_order to evaluate.accept."
    )
    reason = f"{target} changes with {name}, and a random split would let a model see the future"
    return Finding("time_order", name, message, remedy=Remedy("split.time", name, reason))


def _candidates(train: pd.DataFrame, target: str) -> Iterator[str]:
    """Dates, ignored ones too, and numbers that are named and spaced like times."""
    for name in (str(name) for name in train if name != target):
        column = train[name]
        if column.dtype.kind not in "fM" or column.isna().mean() > MOST_MISSING:
            continue
        is_time = not names.says(name, names.BIRTH) and (
            column.dtype.kind == "M" or _numbers_time(name, column.dropna())
        )
        if is_time and column.nunique() >= FEWEST_TIMES:
            yield name


def _numbers_time(name: str, column: pd.Series) -> bool:
    if names.says(name, STAMPS) and column.between(*PACKED_DATES_OR_UNIX_TIMES).all():
        return True
    if not names.says_only(name, names.TIME | names.COUNTER) or not names.says(name, names.TIME):
        return False
    if column.between(*YEARS).all() or column.between(*PACKED_DATES_OR_UNIX_TIMES).all():
        return True
    # A duration has a tail, where the steps of a series are all filled alike.
    counts = column.value_counts().sort_index()
    steps = np.diff(counts.index)
    return len(counts) >= FEWEST_STEPS and bool(
        np.isclose(steps, steps.min()).mean() > 0.5
        and np.abs(column.median() - np.median(counts.index)) < 0.1 * np.ptp(counts.index)
        and column.std() > 0.25 * np.ptp(counts.index)
    )


def _contrasts(
    train: pd.DataFrame, types: dict[str, ColumnType], time: str, target: str
) -> list[probe.Contrast]:
    """On the last period, and on the last two, in case the last was a calm one."""
    rows = train.sort_values(time, kind="stable")
    rows = rows.iloc[sample_indices(len(rows), probe.MOST_ROWS, 0)]
    times = rows[time].to_numpy()
    starts = times[[round((1 - n * PERIOD) * len(rows)) for n in (2, 1)]]
    period = np.searchsorted(starts, times, "right")
    matrix = probe.encoded(rows, types, max_words=probe.MOST_WORDS)
    if (period == 0).mean() < FEWEST_EARLIER or not matrix.shape[1]:
        return []
    answers = probe.answers_of(rows[target])
    lenient = probe.guesses(matrix, answers, probe.sides_of(probe.folds_of(np.arange(len(rows)))))
    forward = [
        (np.flatnonzero(period < n), np.flatnonzero(period == n)) for n in np.unique(period)[1:]
    ]
    strict = probe.guesses(matrix, answers, forward)
    scored = (np.flatnonzero(period >= n) for n in (2, 1))
    return [probe.Contrast(answers[late], lenient[late], strict[late], late) for late in scored]
