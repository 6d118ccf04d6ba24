"""Series that are not plain, each with how it is treated; and a future that tells too much."""

import numpy as np
import pandas as pd

from etabli.core.errors import counted, listing
from etabli.data.audit.findings import Finding, FindingKind
from etabli.data.series.description import LEFT, Series
from etabli.data.series.times import are_clock_changes

TOO_ALIKE, FEWEST_CHANGES = 0.99, 20


def series_findings(rows: pd.DataFrame, series: Series) -> tuple[list[Finding], list[str]]:
    """And notes. Of the test rows, only the times and the gaps are read."""
    codes, is_train = series.codes(rows), (rows[LEFT] >= series.horizon).to_numpy()
    firsts = rows.iloc[np.unique(codes, return_index=True)[1]]
    lengths = firsts[LEFT].to_numpy() + 1 - series.horizon
    values = rows[series.target].where(is_train)
    ends = series.steps(firsts) + firsts[LEFT].to_numpy()
    findings, notes = _gaps(rows, series)

    def add(kind: FindingKind, chosen: np.ndarray, what: str, treatment: str) -> None:
        if chosen.any():
            names = listing((repr(series.name_of(row)) for _, row in firsts[chosen][:3].iterrows()))
            names += ", …" * bool(chosen.sum() > 3)
            who = f"In {counted(chosen.sum(), 'series', 'series')} ({names}), " * bool(series.keys)
            message = (who or "In this series, ") + what
            findings.append(Finding(kind, series.target, f"{message}. {treatment}"))

    strides = (-rows[LEFT].groupby(codes).diff()).groupby(codes)
    add(
        "gap",
        ((strides.min() > 1) & (strides.count() > 2)).to_numpy(),
        "no two rows are one step apart",
        f"All are forecast {series.frequency.name}: one of another frequency needs its own study.",
    )
    add(
        "short_series",
        lengths <= 0,
        "no step comes before the test",
        "Such a series is neither learned from nor scored, but `etabli forecast` continues it.",
    )
    add(
        "short_series",
        (lengths > 0) & (lengths < max(2 * series.season, 7)),
        f"under {max(2 * series.season, 7)} steps come before the test",
        "A model that can't fit so few repeats the last season, or the last value.",
    )
    is_constant = (values.groupby(codes).nunique() == 1).to_numpy() & (lengths > 1)
    add(
        "constant_series",
        is_constant,
        f"{series.target} never changes before the test",
        "It is forecast to stay so, and is left out of MASE, which would divide by 0.",
    )
    zeros = (values == 0).groupby(codes).sum() / values.groupby(codes).count()
    add(
        "mostly_zeros",
        (zeros > 0.5).to_numpy() & ~is_constant,
        "most values are 0",
        "MASE then favours a forecast of 0: if totals matter, write validation.metric: rmse.",
    )
    if series.frequency.unit != "number" or np.mean(ends == ends.max()) > 0.5:
        add(
            "ended_series",
            ends < ends.max(),
            "the last value is earlier than in others",
            "Each is tested on its own last steps, and continued from there. A model across "
            "series may then have seen those dates in the others.",
        )
    return findings + _leaks(rows[is_train], series), notes


def _gaps(rows: pd.DataFrame, series: Series) -> tuple[list[Finding], list[str]]:
    there, frequency = rows[rows[series.target].notna()], series.frequency
    sizes = np.maximum(series.strides(there) - 1, 0)
    starts, notes = frequency.times(series.steps(there)[:-1] + 1), []
    if frequency.is_within_a_day and frequency.offset is None:
        is_hour = sizes * np.timedelta64(int(frequency.size), "us") == np.timedelta64(1, "h")
        if (is_clock := is_hour & are_clock_changes(starts)).any():
            notes.append("An hour is missing where the clocks went forward, and is filled.")
            sizes = sizes * ~is_clock
    if not sizes.any():
        return [], notes
    first = there.iloc[(sizes > 0).argmax()]
    message = (
        f"{series.target} has no value in {counted(sizes.sum(), 'step')}, first after "
        f"{series.place_of(first)!r}. They are filled from their neighbours for a model to read, "
        "and are never scored. If a missing row means 0, add it."
    )
    return [Finding("gap", series.target, message, int(sizes.sum()))], notes


def _leaks(train: pd.DataFrame, series: Series) -> list[Finding]:
    numbers = train[[series.target, *series.known]].select_dtypes("number")
    changes = numbers.groupby(codes := series.codes(train)).diff()
    changes = changes / changes.abs().groupby(codes).transform("mean")
    ties = changes.corr(min_periods=FEWEST_CHANGES)[series.target].drop(series.target).abs()
    return [
        Finding(
            "leak",
            name,
            f"{name} moves with {series.target} step for step, and is taken as known in advance. "
            "If it is not, take it off data.known.",
        )
        for name in ties.index[ties > TOO_ALIKE]
    ]
