"""The arrangement of typed rows as time series: in long form, sorted, one row per step."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.data.audit.findings import Finding
from etabli.data.series.description import LEFT, Series
from etabli.data.series.times import are_clock_changes
from etabli.data.tables.columns.labels import sorted_labels
from etabli.data.tables.readers.table import as_text
from etabli.settings.sections import Limits

# At least this share of the steps must have a row, and of the intervals must be one step long.
LEAST_FILL = 0.02
FEWEST_GAPS = 10  # the number of intervals needed to conclude that the times are uneven


def melt_to_long_form(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Melt a wide table into one row per series and time. Return a long table unchanged."""
    if not (wide := [name for name in series.wide if name in rows]):
        return rows
    others = [name for name in rows if name not in wide]
    long = rows.melt(others, wide, series.keys[-1], series.target, ignore_index=False)
    return long.astype({series.keys[-1]: "str"})


def arrange_rows(
    rows: pd.DataFrame, series: Series, limits: Limits
) -> tuple[pd.DataFrame, list[Finding], list[str]]:
    """Sort rows in long form onto the time grid, and return them with findings and notes.

    Times move to the nearest step, rows of the same step are averaged, and the column LEFT is
    added. Rows without a time or a key, outside the calendar, or before their series' first value
    are dropped. Raise EtabliError if no row is left or the times are too uneven.
    """
    findings, notes, frequency = [], [], series.frequency
    is_placed = rows[[series.time, *series.keys]].notna().all(axis=1).to_numpy()
    if not is_placed.all():
        required = " or no ".join([series.time, *series.keys])
        message = f"Left out {counted((~is_placed).sum(), 'row')} with no {required}, "
        message += f"first on line {rows.index[~is_placed][0]}."
        findings.append(Finding("gap", series.time, message, int((~is_placed).sum())))
    rows = rows[is_placed]
    if not (is_open := frequency.is_open(rows[series.time])).all():
        closed = counted((~is_open).sum(), "row")
        notes.append(f"Left out {closed} at times outside the series' calendar ({frequency.name}).")
    if (rows := rows[is_open]).empty:
        raise EtabliError(
            f"no row has a {series.time} that is in the series' calendar ({frequency.name}). "
            "Check the values of that column."
        )
    steps = series.steps(rows)
    on_steps = frequency.times(steps)
    if (moved := on_steps != rows[series.time].to_numpy()).any() and frequency.size % 1 == 0:
        first = rows[moved].iloc[0]
        notes.append(
            f"In {counted(moved.sum(), 'row')}, {series.time} is moved to the nearest step, "
            f"because forecasts need evenly spaced times. For example, on line {first.name} it "
            f"moves from {as_text(first[series.time])!r} to "
            f"{str(frequency.written(on_steps[moved][:1])[0])!r}."
        )
    ranks = [_rank_labels(rows[key]) for key in reversed(series.keys)]
    rows = rows.assign(**{series.time: on_steps}).iloc[np.lexsort((steps, *ranks))]
    rows = _add_steps_left(_merge_repeated_times(rows, series, findings, notes), series)
    if rows.empty:
        raise EtabliError(f"{series.target!r} is missing in every row.")
    _refuse_uneven_times(rows, series, limits)
    return rows, findings, notes


def _rank_labels(labels: pd.Series) -> np.ndarray:
    """Return each label's position in the natural order of the labels."""
    return np.asarray(pd.Index(sorted_labels(labels.unique())).get_indexer(labels))


def _merge_repeated_times(
    rows: pd.DataFrame, series: Series, findings: list[Finding], notes: list[str]
) -> pd.DataFrame:
    """Merge the rows that have the same series and time, averaging their numbers.

    It reports any merge by appending to `findings` or `notes`.
    """
    identity = [*series.keys, series.time]
    if not (is_repeat := rows.duplicated(identity).to_numpy()).any():
        return rows
    repeats, frequency = rows[is_repeat], series.frequency
    if frequency.is_within_a_day and frequency.offset is None:
        is_clock = are_clock_changes(repeats[series.time].to_numpy())
        if is_clock.all():
            notes.append("An hour occurs twice when the clocks go back. Its values are averaged.")
            repeats = repeats[:0]
    if len(repeats):
        message = (
            f"{counted(len(repeats), 'row')} with a time that the series already "
            f"has, first on line {repeats.index[0]} ({series.place_of(repeats.iloc[0])!r}). "
            "Their numbers are averaged. If they are other series, name the columns that tell "
            "them apart in data.series; to add them up, use data.query."
        )
        findings.append(Finding("repeated_time", series.time, message, len(repeats)))
    groups = rows.groupby(np.cumsum(~is_repeat))
    numbers = [name for name in rows.select_dtypes("number") if name not in identity]
    merged = groups.first().assign(**groups[numbers].mean())
    return merged.set_axis(rows.index[~is_repeat])


def _add_steps_left(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Add the column LEFT, and drop the rows before each series' first value."""
    steps, codes = series.steps(rows), series.codes(rows)
    observed_steps = pd.Series(steps).where(rows[series.target].notna().to_numpy()).groupby(codes)
    is_kept = steps >= observed_steps.transform("min").to_numpy()
    left = (observed_steps.transform("max").to_numpy() - steps)[is_kept].astype(int)
    return rows[is_kept].assign(**{LEFT: left})


def _refuse_uneven_times(rows: pd.DataFrame, series: Series, limits: Limits) -> None:
    """Raise EtabliError if the times are uneven, or if too many steps have no row."""
    past = rows[rows[LEFT] >= 0]
    cells = int((past[LEFT].groupby(series.codes(past)).max() + 1).sum())
    intervals = series.strides(past)
    is_even = (intervals > 0).sum() < FEWEST_GAPS or (intervals == 1).sum() >= LEAST_FILL * (
        intervals > 0
    ).sum()
    if is_even and len(past) >= LEAST_FILL * cells and cells - len(past) <= limits.empty_cells:
        return
    before, after = (past.iloc[intervals.argmax() + n] for n in (0, 1))
    raise EtabliError(
        f"{series.time!r} is not evenly spaced: if the series run {series.frequency.name}, only "
        f"{len(past):,} of {cells:,} steps have a row. The longest missing period is from "
        f"{series.place_of(before)} (line {before.name}) to {series.place_of(after)} (line "
        f"{after.name}). Correct a wrong time, or sum the rows by period in data.query."
    )
