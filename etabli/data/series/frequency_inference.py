"""The choice of a calendar. One rule decides: it must fit nearly all the rows exactly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.series.frequency import (
    DAY,
    HOUR,
    MONDAY,
    DayOfMonth,
    Frequency,
    pick_days,
    to_microseconds,
    to_months,
)
from etabli.data.series.timetable import Timetable
from etabli.data.tables.readers.table import as_text

NEARLY_ALL = 0.95
# Any times lie on a fine enough grid. It is their calendar only if this share of the intervals
# between them is one step.
LEAST_ONE_STEP = 0.02
# The evidence needed to conclude that some hours or days of the week are closed: the number of
# weeks, and the share of the remaining steps that do have data.
FEWEST_WEEKS, LEAST_FILL = 3, 0.6
RARELY_OPEN = 0.2  # of the weeks
HALF_MONTHS = ((15, 31), (1, 15), (1, 16))
LONG_SILENCE = 5  # in units of an interval that is long already, such as a weekend
SHORTEST_JUMP = 10  # in usual intervals, for a time to be far from the others


def are_nearly_all(is_true: np.ndarray) -> bool:
    """Return whether a mask is true nearly everywhere. In ten or more, one exception is allowed."""
    exceptions = len(is_true) - int(np.sum(is_true))
    return bool(exceptions <= max(round((1 - NEARLY_ALL) * len(is_true), 9), len(is_true) >= 10))


def name_lines(times: pd.Series) -> str:
    """Name the first few of these times with their line numbers, for a message."""
    first = times[~times.index.duplicated()].sort_index()[:4]
    named = [f"line {line} ({as_text(time)!r})" for line, time in first[:3].items()]
    return ", ".join(named) + ", and more" if len(first) > 3 else listing(named)


def make_misfit_error(frequency: Frequency, misfits: pd.Series, rows: int) -> EtabliError:
    """Return the error that names the rows which a calendar does not fit, and asks what to do."""
    advice = (
        "If these are single events, or are dated loosely, say how to group them with data.period: "
        "hour, day, week, month, quarter or year. Otherwise correct those times."
    )
    if frequency.unit == "number":
        advice = "If these numbers stand for dates, give the column the type date in data.types."
    return EtabliError(
        f"{misfits.name!r} is not evenly spaced. If it runs {frequency.name}, {len(misfits):,} of "
        f"{counted(rows, 'row')} do not fit: {name_lines(misfits)}. {advice}"
    )


def infer_frequency(times: pd.Series, codes: np.ndarray, allow_strays: bool = True) -> Frequency:
    """Return the coarsest calendar that fits nearly all the times exactly, or raise EtabliError.

    `codes` gives the number of each time's series. The calendar may skip the hours or days of the
    week that have no data or, with `allow_strays`, hardly any.
    """
    # Several rows at one time are transactions, none of which may be left out as a stray.
    are_single = are_nearly_all(~pd.DataFrame({"a": codes, "b": times.array}).duplicated())
    first_error = None
    for frequency in _list_candidates(times, codes):
        _align_steps(frequency, times, codes)
        frequency.slots = find_open_slots(frequency, times, allow_strays and are_single)
        fits = Timetable.of(frequency, times, codes).fits(times, codes)
        strides = _compute_intervals(frequency.steps(times), codes)
        if not are_nearly_all(fits):
            first_error = first_error or make_misfit_error(frequency, times[~fits], len(times))
        elif len(strides) and (strides == 1).mean() >= LEAST_ONE_STEP:
            return frequency
    assert first_error  # the commonest interval is one step of its own calendar
    raise first_error


def _list_candidates(times: pd.Series, codes: np.ndarray) -> Iterator[Frequency]:
    """Yield the calendars that these times may follow, the likeliest first."""
    if times.dtype.kind != "M":
        intervals = np.round(_require_intervals(numbers := times.to_numpy(float), codes), 9)
        for size in _list_step_sizes(intervals):
            # The rounding of a fractional step would add up, so all the intervals are averaged.
            size = intervals.sum() / np.round(intervals / size).sum() if size % 1 else size
            offsets = np.round(numbers % size, 9)
            anchor = numbers.min() if size % 1 else numbers[offsets == _find_mode(offsets)].min()
            yield Frequency(unit="number", size=float(size), anchor=float(anchor))
        return
    clock = _infer_clock(moments := to_microseconds(times), codes)
    moments = Frequency(unit="time", size=DAY, clock=clock).moments(times)
    intervals, months = _require_intervals(moments, codes), to_months(moments)
    usual = _find_mode(intervals)
    if clock is not None and usual >= 28 * DAY and not are_nearly_all(intervals % (28 * DAY) == 0):
        day = _infer_day_of_month(moments)
        for size in _list_step_sizes(_compute_intervals(months, codes)):
            anchor = int(_find_mode(months % size))
            yield Frequency(unit="month", size=int(size), anchor=anchor, day=day, clock=clock)
    if 13 * DAY <= usual <= 17 * DAY and not are_nearly_all(intervals % usual == 0):
        for first, second in HALF_MONTHS:
            yield Frequency(unit="month", size=1, day=first, second_day=second, clock=clock)
    for size in _list_step_sizes(intervals):
        anchor = MONDAY + int(_find_mode((moments - MONDAY) % size))
        yield Frequency(unit="time", size=int(size), anchor=anchor, clock=clock)


def _list_step_sizes(intervals: np.ndarray) -> list[Any]:
    """List the commonest interval, the shortest one, and their greatest common divisor."""
    sizes = [_find_mode(intervals), intervals.min()] if len(intervals) else []
    if sizes and (intervals % 1 == 0).all():
        sizes.append(np.gcd.reduce(intervals.astype(np.int64)))
    return list(dict.fromkeys(sizes))


def _infer_clock(moments: np.ndarray, codes: np.ndarray) -> int | None:
    """Return the usual time of day of daily or rarer times, -1 if it varies, or else None."""
    if not are_nearly_all(_require_intervals(moments, codes) > DAY / 2):
        return None
    usual = int(_find_mode(moments % DAY))
    return usual if np.isin((moments - usual) % DAY, [0, HOUR, DAY - HOUR]).all() else -1


def _align_steps(frequency: Frequency, times: pd.Series, codes: np.ndarray) -> None:
    """If the series report at different times, let a step begin with the earliest of them.

    The Monday and the Friday of one week are then the same step.
    """
    if Timetable.of(frequency, times, codes).shifts.any():
        start = MONDAY if frequency.unit == "time" else 0
        frequency.lead = int(frequency.anchor - start)


def find_open_slots(frequency: Frequency, times: pd.Series, allow_strays: bool) -> list[int]:
    """Return the steps of the week that have data, or an empty list if any step may have it.

    With `allow_strays`, a step that has data in only a few weeks counts as closed.
    """
    if frequency.unit != "time" or DAY % frequency.size:
        return []
    steps = frequency.steps(times)
    weeks, within = np.divmod(np.unique(steps), frequency.per_week)
    slots, counts = np.unique(within, return_counts=True)
    is_usual = counts > RARELY_OPEN * counts.max()
    if allow_strays and are_nearly_all(np.isin(steps % frequency.per_week, slots[is_usual])):
        slots, counts = slots[is_usual], counts[is_usual]
    week_count = len(np.unique(weeks))
    has_evidence = week_count >= FEWEST_WEEKS and counts.mean() >= LEAST_FILL * week_count
    return list(map(int, slots)) if has_evidence and len(slots) < frequency.per_week else []


def refuse_far_times(times: pd.Series) -> None:
    """Raise EtabliError if a few times lie far from all the others, as a mistyped year does.

    A late one would become the whole test, so it counts as far sooner than an early one.
    """
    values = to_microseconds(times) if times.dtype.kind == "M" else times.to_numpy(float)
    if len(distinct := np.unique(values)) < SHORTEST_JUMP:
        return
    jumps = np.diff(distinct)
    is_after = values > distinct[jumps.argmax()]
    is_late = is_after.mean() < 0.5
    is_far = is_after if is_late else ~is_after
    span = np.ptp(values[~is_far]) / (4 if is_late else 1)
    is_few = is_far.sum() <= max(2, 0.001 * len(values))
    if is_few and jumps.max() > max(span, SHORTEST_JUMP * np.median(jumps)):
        first, last = (as_text(time) for time in times[~is_far].agg(["min", "max"]))
        raise EtabliError(
            f"{times.name!r} runs from {first} to {last}, except on {name_lines(times[is_far])}. "
            "Correct that time, or leave the row out with data.where."
        )


def refuse_lone_events(times: pd.Series, frequency: Frequency) -> None:
    """Raise EtabliError if a few events lie after a long silence, or before one.

    One pre-order would otherwise turn the weeks until its date into weeks with no sales.
    """
    days = to_microseconds(times) // DAY
    distinct, counts = np.unique(days, return_counts=True)
    jumps, before = np.diff(distinct), counts.cumsum()[:-1]
    is_edge = np.minimum(before, len(days) - before) <= max(2, 0.002 * len(days))
    if (~is_edge).sum() < SHORTEST_JUMP or not is_edge.any():
        return
    place = np.flatnonzero(is_edge)[jumps[is_edge].argmax()]
    steps = frequency.steps((distinct[place : place + 2] * DAY).astype("datetime64[us]"))
    if jumps[place] > LONG_SILENCE * np.quantile(jumps[~is_edge], 0.95) and np.ptp(steps) > 1:
        is_lone = (days > distinct[place]) == (2 * before[place] > len(days))
        raise EtabliError(
            f"{jumps[place]:,} days with no row lie between the other rows and "
            f"{name_lines(times[is_lone])}. Those days would count as empty periods. "
            "Correct that time, or leave the row out."
        )


def _find_mode(values: np.ndarray) -> Any:
    """Return the most frequent value, or the smallest of them if there is a tie."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def _compute_intervals(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the intervals between consecutive distinct times within each series."""
    order = np.lexsort((values, codes))
    intervals = np.diff(values[order])
    return np.asarray(intervals[(np.diff(codes[order]) == 0) & (intervals > 0)])


def _require_intervals(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the intervals within the series, or raise EtabliError if there is none."""
    if not len(intervals := _compute_intervals(values, codes)):
        raise EtabliError(
            "no series has two different times, so there is nothing to forecast from. "
            "Check that split.time and data.series name the right columns."
        )
    return intervals


def _infer_day_of_month(moments: np.ndarray) -> DayOfMonth:
    """Return the rule for the day of the month that matches the most times."""
    moments = np.unique(moments)
    usual = int(_find_mode(pd.DatetimeIndex(moments.astype("datetime64[us]")).day))
    rules: list[DayOfMonth] = ["last", usual, "last business", "first business"]
    return max(rules, key=lambda day: (pick_days(to_months(moments), day) == moments).sum())
