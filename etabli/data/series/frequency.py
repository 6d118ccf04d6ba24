"""The frequency of time series, and the conversion between times and step numbers."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.core.errors import EtabliError, counted
from etabli.data.schema import Pickled

SECOND = 1_000_000  # times are counted in microseconds
MINUTE, HOUR, DAY, WEEK = (SECOND * n for n in (60, 3_600, 86_400, 604_800))
MONDAY = 4 * DAY  # the first Monday of 1970
UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
ADJECTIVES = {"hour": "hourly", "day": "daily", "week": "weekly"}
MONTHS = {1: "monthly", 3: "quarterly", 12: "yearly"}
LONGEST_SEASON = 1_440
# An interval between two times may be off the grid by LEEWAY of a step. A step size is accepted if
# a share LEAST_ON_STEP of the intervals are that close.
LEEWAY, LEAST_ON_STEP = 0.2, 0.9
# The evidence needed to conclude that some hours or days of the week never have data: the number of
# weeks, and the share of the remaining steps that do have data.
FEWEST_WEEKS, LEAST_FILL = 3, 0.6

DayOfMonth = int | Literal["last", "first business", "last business"]


class Frequency(Pickled, BaseModel):
    """An evenly spaced grid of times, which may skip some hours or days of each week."""

    unit: Literal["number", "time", "month"]
    size: int | float  # of one step: in the column's numbers, in microseconds, or in months
    anchor: int | float = 0  # the position of step 0, in the same unit
    slots: list[int] = []  # the steps of the week that can have data; empty if all can
    day: DayOfMonth = 1
    clock: int | None = None  # the time of day, if times are treated as days; -1 if it varies
    offset: int | None = None  # minutes east of UTC, if steps are counted in UTC

    def _count_raw_steps(self, times: Any) -> np.ndarray:
        """Return each time's nearest step number, counting the skipped steps of a week too."""
        if self.unit == "number":
            return np.floor((np.asarray(times, float) - self.anchor) / self.size + 0.5).astype(int)
        moments = _round_to_days(_to_microseconds(times), self.clock)
        counts = _to_months(moments) if self.unit == "month" else moments
        return np.asarray((counts - self.anchor + self.size // 2) // self.size, np.int64)

    @property
    def _per_week(self) -> int:
        """Return the number of steps in a week, including the skipped ones."""
        return int(WEEK // self.size)

    def is_open(self, times: Any) -> np.ndarray:
        """Return a mask that is False at skipped times, such as a Sunday among business days."""
        raw = self._count_raw_steps(times)
        return np.isin(raw % self._per_week, self.slots) if self.slots else np.ones(len(raw), bool)

    def steps(self, times: Any) -> np.ndarray:
        """Return the number of the step that is nearest to each time."""
        raw = self._count_raw_steps(times)
        if not self.slots:
            return raw
        weeks, within = np.divmod(raw, self._per_week)
        return np.asarray(weeks * len(self.slots) + np.searchsorted(self.slots, within))

    def times(self, steps: Any) -> np.ndarray:
        """Return the time of each step number."""
        steps = np.asarray(steps, np.int64)
        if self.slots:
            weeks, within = np.divmod(steps, len(self.slots))
            steps = weeks * self._per_week + np.array(self.slots)[within]
        counts = self.anchor + steps * self.size
        if self.unit == "number":
            return np.asarray(np.round(counts, 9), float)
        moments = _pick_days(counts, self.day) if self.unit == "month" else counts
        return np.asarray((moments + max(self.clock or 0, 0)).astype("datetime64[us]"))

    def written(self, times: Any) -> Any:
        """Format times for a person or a file: as numbers, or as ISO 8601 text."""
        if self.unit == "number":
            is_whole = self.size % 1 == 0 and self.anchor % 1 == 0
            return np.asarray(times, np.int64 if is_whole else float)
        codes, moments = pd.factorize(self.dated(times))
        is_day = self.clock is not None and self.clock <= 0
        texts = [
            moment.date().isoformat() if is_day else moment.isoformat(" ") for moment in moments
        ]
        return pd.array(texts, dtype="str").take(codes)

    def dated(self, times: Any) -> pd.DatetimeIndex:
        """Return the times as a DatetimeIndex, at the series' UTC offset if they have one."""
        moments = pd.DatetimeIndex(times)
        if self.offset is None:
            return moments
        hours, minutes = divmod(abs(self.offset), 60)
        sign = "-" if self.offset < 0 else "+"
        return moments.tz_localize("UTC").tz_convert(f"{sign}{hours:02}:{minutes:02}")

    @property
    def is_within_a_day(self) -> bool:
        """Return whether a step is shorter than a day."""
        return self.unit == "time" and self.size < DAY

    @property
    def season(self) -> int | None:
        """Return the number of steps in the calendar's natural cycle, such as 7 for days.

        Return 1 if no cycle fits, and None if the times are step numbers.
        """
        if self.unit == "number":
            return None
        if self.unit == "month":
            return int(12 // self.size) if 12 % self.size == 0 else 1
        if self.slots:
            days = pd.Series(self.slots).groupby(np.array(self.slots) * self.size // DAY).size()
            is_even = self.is_within_a_day and days.nunique() == 1
            return int(days.iloc[0]) if is_even else len(self.slots)
        cycles = (
            cycle // self.size for cycle in (DAY, HOUR, WEEK, 52 * WEEK) if cycle % self.size == 0
        )
        return int(next((steps for steps in cycles if 1 < steps <= LONGEST_SEASON), 1))

    @property
    def name(self) -> str:
        """Return the frequency in words, such as "daily" or "every 15 minutes"."""
        if self.unit == "number":
            return f"every {self.size:g}" if self.size != 1 else "by step number"
        if self.unit == "month":
            return MONTHS.get(int(self.size), f"every {self.size} months")
        if self.size == DAY and self.slots == list(range(5)):
            return "on business days"
        unit = next((name for name, size in UNITS.items() if self.size % size == 0), "second")
        count = self.size / UNITS[unit]
        phrase = f"every {count:g} {unit}s" if count != 1 else ADJECTIVES.get(unit, f"every {unit}")
        return phrase + (f", {counted(len(self.slots), 'step')} a week" if self.slots else "")


def are_days(times: Any, series: np.ndarray) -> bool:
    """Return whether the series have at most about one time per day."""
    moments = _to_microseconds(times)
    intervals = _compute_intervals(moments, series)
    return bool(not len(intervals) or np.quantile(intervals, 0.25) > DAY / 2)


def infer_frequency(times: pd.Series, series: np.ndarray) -> Frequency:
    """Infer the frequency of these times. `series` gives the number of each time's series."""
    if times.dtype.kind != "M":
        numbers = times.to_numpy(float)
        intervals = _compute_intervals(numbers, series)
        size = _infer_step_size(np.round(intervals, 9))
        # A fractional step, such as a twelfth of a year, is written rounded. The rounding error
        # would add up, so the step is averaged over all the intervals.
        if size % 1:
            size = intervals.sum() / np.round(intervals / size).sum()
        return Frequency(unit="number", size=float(size), anchor=float(_find_mode(numbers)))
    moments, clock = _to_microseconds(times), None
    if are_days(times, series):
        usual = _find_mode(moments % DAY)
        clock = int(usual) if (moments % DAY == usual).mean() >= 0.3 else -1
        moments = _round_to_days(moments, clock)
    intervals = _compute_intervals(moments, series)
    if clock is not None and len(intervals) and _are_months(moments, intervals, series):
        size = _infer_step_size(_compute_intervals(months := _to_months(moments), series))
        first, day = int(_find_mode(months % size)), _infer_day_of_month(moments)
        return Frequency(unit="month", size=int(size), anchor=first, day=day, clock=clock)
    size = int(_infer_step_size(intervals))
    anchor = MONDAY + int(_find_mode((moments - MONDAY) % size))
    frequency = Frequency(unit="time", size=size, anchor=anchor, clock=clock)
    if size <= DAY and DAY % size == 0:
        frequency.slots = _find_open_slots(np.unique(frequency.steps(times)), WEEK // size)
    return frequency


def _to_microseconds(times: Any) -> np.ndarray:
    """Convert times to microseconds since 1970."""
    return np.asarray(times, "datetime64[us]").view(np.int64)


def _to_months(moments: np.ndarray) -> np.ndarray:
    """Convert microseconds since 1970 to months since 1970."""
    return moments.astype("datetime64[us]").astype("datetime64[M]").view(np.int64)


def _round_to_days(moments: np.ndarray, clock: int | None) -> np.ndarray:
    """Round times to the start of their day, unless `clock` is None.

    With a usual time of day, the nearest day is taken, because daylight saving can turn midnight
    into 23:00 of the day before.
    """
    if clock is None:
        return moments
    return (moments if clock < 0 else moments - clock + DAY // 2) // DAY * DAY


def _find_mode(values: np.ndarray) -> Any:
    """Return the most frequent value, or the smallest of them if there is a tie."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def _compute_intervals(values: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Return the intervals between consecutive distinct times within each series."""
    order = np.lexsort((values, series))
    intervals = np.diff(values[order])
    return np.asarray(intervals[(np.diff(series[order]) == 0) & (intervals > 0)])


def _infer_step_size(intervals: np.ndarray) -> Any:
    """Return the longest step of which nearly all the intervals are multiples.

    If no candidate fits, return the shortest interval. Raise EtabliError if there is none.
    """
    if not len(intervals):
        raise EtabliError(
            "no series has two different times, so there is nothing to forecast from. "
            "Check that split.time and data.series name the right columns."
        )
    median, sizes = np.median(intervals), [_find_mode(intervals), intervals.min()]
    if (intervals % 1 == 0).all():
        sizes.append(np.gcd.reduce(intervals.astype(np.int64)))
    if intervals.dtype.kind == "i":  # try a round size first, since a sensor's clock jitters
        unit = next((length for length in UNITS.values() if median >= (1 - LEEWAY) * length), 1)
        sizes.insert(0, round(median / unit) * unit)
    for size in sizes:
        steps = intervals / size
        if (np.abs(steps - np.maximum(steps.round(), 1)) <= LEEWAY).mean() >= LEAST_ON_STEP:
            return size
    return intervals.min()


def _are_months(moments: np.ndarray, intervals: np.ndarray, series: np.ndarray) -> bool:
    """Return whether the times are calendar months apart, not a fixed number of days."""
    if np.median(intervals) < 28 * DAY or (intervals == 28 * DAY).mean() > LEAST_ON_STEP:
        return False
    return len(_compute_intervals(_to_months(moments), series)) > 0.97 * len(intervals)


def _pick_days(months: np.ndarray, day: DayOfMonth) -> np.ndarray:
    """Return the given day of each month, in microseconds since 1970."""
    first, following = (
        (months + n).astype("datetime64[M]").astype("datetime64[D]") for n in (0, 1)
    )
    if isinstance(day, int):
        days = np.minimum(first + (day - 1), following - 1)
    elif day == "first business":
        days = np.busday_offset(first, 0, "forward")
    else:
        days = following - 1 if day == "last" else np.busday_offset(following - 1, 0, "backward")
    return _to_microseconds(days)


def _infer_day_of_month(moments: np.ndarray) -> DayOfMonth:
    """Return the rule for the day of the month that matches the most times."""
    moments = np.unique(moments)
    usual = int(_find_mode(pd.DatetimeIndex(moments.astype("datetime64[us]")).day))
    rules: list[DayOfMonth] = ["last", usual, "last business", "first business"]
    return max(rules, key=lambda day: (_pick_days(_to_months(moments), day) == moments).sum())


def _find_open_slots(steps: np.ndarray, per_week: int) -> list[int]:
    """Return the steps of the week that have data, or an empty list if any step may have it."""
    slots, weeks = np.unique(steps % per_week), len(np.unique(steps // per_week))
    has_evidence = weeks >= FEWEST_WEEKS and len(steps) >= LEAST_FILL * weeks * len(slots)
    return list(map(int, slots)) if has_evidence and len(slots) < per_week else []
