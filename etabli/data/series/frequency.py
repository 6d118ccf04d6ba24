"""The frequency of time series, and the conversion between times and step numbers."""

import re
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.core.errors import counted
from etabli.data.schema import Pickled

SECOND = 1_000_000  # times are counted in microseconds
MINUTE, HOUR, DAY, WEEK = (SECOND * n for n in (60, 3_600, 86_400, 604_800))
MONDAY = 4 * DAY  # the first Monday of 1970
UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
ADJECTIVES = {"hour": "hourly", "day": "daily", "week": "weekly"}
MONTHS = {1: "monthly", 3: "quarterly", 12: "yearly"}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
LONGEST_SEASON = 1_440

DayOfMonth = int | Literal["last", "first business", "last business"]
# The rules as numbers, so that an array can hold one for each series.
DAY_CODES = {"first business": 0, "last": 31, "last business": 32}


class Frequency(Pickled, BaseModel):
    """An evenly spaced grid of times, which may skip some hours or days of each week."""

    unit: Literal["number", "time", "month"]
    size: int | float  # of one step: in the column's numbers, in microseconds, or in months
    anchor: int | float = 0  # the position of step 0, in the same unit
    lead: int | None = None  # how long before its time a step begins; by default half a step
    slots: list[int] = []  # the steps of the week that can have data; empty if all can
    day: DayOfMonth = 1
    second_day: int | None = None  # for two steps a month, the day of the second
    clock: int | None = None  # the time of day, if times are treated as days; -1 if it varies
    offset: int | None = None  # minutes east of UTC, if steps are counted in UTC
    local_offset: int | None = None  # the same, if steps are counted on the local clock

    @classmethod
    def of_period(cls, period: str) -> Self:
        """Return the grid of a `data.period`. Each step has the time at which it begins."""
        if period in MONTHS_IN:
            return cls(unit="month", size=MONTHS_IN[period], lead=0, clock=-1)
        minutes = re.fullmatch(r"(\d+) minutes", period)
        size = int(minutes[1]) * MINUTE if minutes else UNITS[period]
        return cls(unit="time", size=size, anchor=MONDAY, lead=0, clock=None if size < DAY else -1)

    def moments(self, times: Any) -> np.ndarray:
        """Return times in microseconds since 1970, or only their days if the steps are days.

        With a usual time of day, the nearest day is taken, because daylight saving can turn
        midnight into 23:00 of the day before.
        """
        moments = to_microseconds(times)
        if self.clock is None:
            return moments
        return (moments if self.clock < 0 else moments - self.clock + DAY // 2) // DAY * DAY

    def _count_raw_steps(self, times: Any) -> np.ndarray:
        """Return each time's step number, counting the skipped steps of a week too."""
        if self.unit == "number":
            return np.floor((np.asarray(times, float) - self.anchor) / self.size + 0.5).astype(int)
        moments = self.moments(times)
        counts = to_months(moments) if self.unit == "month" else moments
        if self.second_day:
            middle = (pick_days(counts, self.day) + pick_days(counts, self.second_day)) // 2
            return np.asarray(2 * counts + (moments > middle))
        lead = self.size // 2 if self.lead is None else self.lead
        return np.asarray((counts - self.anchor + lead) // self.size, np.int64)

    @property
    def per_week(self) -> int:
        """Return the number of steps in a week, including the skipped ones."""
        return int(WEEK // self.size)

    def is_open(self, times: Any) -> np.ndarray:
        """Return a mask that is False at skipped times, such as a Sunday among business days."""
        raw = self._count_raw_steps(times)
        return np.isin(raw % self.per_week, self.slots) if self.slots else np.ones(len(raw), bool)

    def steps(self, times: Any) -> np.ndarray:
        """Return the number of the step that each time falls in."""
        raw = self._count_raw_steps(times)
        if not self.slots:
            return raw
        weeks, within = np.divmod(raw, self.per_week)
        return np.asarray(weeks * len(self.slots) + np.searchsorted(self.slots, within))

    def times(self, steps: Any, shifts: Any = 0, days: Any = None) -> np.ndarray:
        """Return the time of each step number.

        For series that differ from the usual pattern, `shifts` moves the times in the unit of
        `size`, and `days` gives the day of the month.
        """
        steps = np.asarray(steps, np.int64)
        if self.slots:
            weeks, within = np.divmod(steps, len(self.slots))
            steps = weeks * self.per_week + np.array(self.slots)[within]
        counts = self.anchor + steps * self.size + shifts
        if self.unit == "number":
            return np.asarray(np.round(counts, 9), float)
        if self.second_day:
            counts, days = steps // 2, np.where(steps % 2, self.second_day, self.day)
        if self.unit == "month":
            counts = pick_days(counts, self.day if days is None else days)
        return np.asarray((counts + max(self.clock or 0, 0)).astype("datetime64[us]"))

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
        if (offset := self.local_offset if self.offset is None else self.offset) is None:
            return moments
        hours, minutes = divmod(abs(offset), 60)
        zone = f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"
        return moments.tz_localize(zone if self.offset is None else "UTC").tz_convert(zone)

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
        if self.second_day:
            return 24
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
        if self.second_day:
            return "twice a month"
        if self.unit == "month":
            return MONTHS.get(int(self.size), f"every {self.size} months")
        if self.size == DAY and self.slots == list(range(5)):
            return "on business days"
        unit = next((name for name, size in UNITS.items() if self.size % size == 0), "second")
        count = self.size / UNITS[unit]
        phrase = f"every {count:g} {unit}s" if count != 1 else ADJECTIVES.get(unit, f"every {unit}")
        return phrase + (f", {counted(len(self.slots), 'step')} a week" if self.slots else "")


def to_microseconds(times: Any) -> np.ndarray:
    """Convert times to microseconds since 1970."""
    return np.asarray(times, "datetime64[us]").view(np.int64)


def to_months(moments: np.ndarray) -> np.ndarray:
    """Convert microseconds since 1970 to months since 1970."""
    return moments.astype("datetime64[us]").astype("datetime64[M]").view(np.int64)


def pick_days(months: np.ndarray, days: Any) -> np.ndarray:
    """Return the given day of each month, in microseconds since 1970.

    `days` is one `DayOfMonth`, or an array of days and of the numbers in DAY_CODES.
    """
    days = DAY_CODES[days] if isinstance(days, str) else days
    first, following = (
        (months + n).astype("datetime64[M]").astype("datetime64[D]") for n in (0, 1)
    )
    picked = np.minimum(first + (days - 1), following - 1)
    picked = np.where(days == 0, np.busday_offset(first, 0, "forward"), picked)
    return to_microseconds(
        np.where(days == 32, np.busday_offset(following - 1, 0, "backward"), picked)
    )
