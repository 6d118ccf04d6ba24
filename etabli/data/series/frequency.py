"""How often a series has a value: from times to step numbers, and back."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.core.errors import EtabliError, counted
from etabli.data.schema import Pickled

SECOND = 1_000_000  # times are counted in microseconds
MINUTE, HOUR, DAY, WEEK = (SECOND * n for n in (60, 3_600, 86_400, 604_800))
MONDAY = 4 * DAY  # the first of 1970
UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
ADJECTIVES = {"hour": "hourly", "day": "daily", "week": "weekly"}
MONTHS = {1: "monthly", 3: "quarterly", 12: "yearly"}
LONGEST_SEASON = 1_440
LEEWAY, LEAST_ON_STEP = 0.2, 0.9  # of a step; and the share of the gaps that must keep to it
FEWEST_WEEKS, LEAST_FILL = 3, 0.6  # to believe that some hours or days of a week are never open

DayOfMonth = int | Literal["last", "first business", "last business"]


class Frequency(Pickled, BaseModel):
    unit: Literal["number", "time", "month"]
    size: int | float  # of a step: in the column's numbers, in microseconds, or in months
    anchor: int | float = 0  # where step 0 lies, likewise
    slots: list[int] = []  # the steps of a week that exist, if some never do
    day: DayOfMonth = 1
    clock: int | None = None  # the time of day, where times are taken as days. -1 for any
    offset: int | None = None  # minutes east of UTC, where steps are counted in UTC

    def _raw(self, times: Any) -> np.ndarray:
        if self.unit == "number":
            return np.floor((np.asarray(times, float) - self.anchor) / self.size + 0.5).astype(int)
        moments = _on_days(_microseconds(times), self.clock)
        counts = _months(moments) if self.unit == "month" else moments
        return np.asarray((counts - self.anchor + self.size // 2) // self.size, np.int64)

    @property
    def _per_week(self) -> int:
        return int(WEEK // self.size)

    def is_open(self, times: Any) -> np.ndarray:
        """False for a Sunday among business days."""
        raw = self._raw(times)
        return np.isin(raw % self._per_week, self.slots) if self.slots else np.ones(len(raw), bool)

    def steps(self, times: Any) -> np.ndarray:
        """The nearest of each."""
        raw = self._raw(times)
        if not self.slots:
            return raw
        weeks, within = np.divmod(raw, self._per_week)
        return np.asarray(weeks * len(self.slots) + np.searchsorted(self.slots, within))

    def times(self, steps: Any) -> np.ndarray:
        steps = np.asarray(steps, np.int64)
        if self.slots:
            weeks, within = np.divmod(steps, len(self.slots))
            steps = weeks * self._per_week + np.array(self.slots)[within]
        counts = self.anchor + steps * self.size
        if self.unit == "number":
            return np.asarray(np.round(counts, 9), float)
        moments = _days_of(counts, self.day) if self.unit == "month" else counts
        return np.asarray((moments + max(self.clock or 0, 0)).astype("datetime64[us]"))

    def written(self, times: Any) -> Any:
        """For a person or a file: numbers, or text in ISO's form."""
        if self.unit == "number":
            is_whole = self.size % 1 == 0 and self.anchor % 1 == 0
            return np.asarray(times, np.int64 if is_whole else float)
        codes, moments = pd.factorize(self.dated(times))
        is_day = self.clock is not None and self.clock <= 0
        texts = [one.date().isoformat() if is_day else one.isoformat(" ") for one in moments]
        return pd.array(texts, dtype="str").take(codes)

    def dated(self, times: Any) -> pd.DatetimeIndex:
        moments = pd.DatetimeIndex(times)
        if self.offset is None:
            return moments
        hours, minutes = divmod(abs(self.offset), 60)
        sign = "-" if self.offset < 0 else "+"
        return moments.tz_localize("UTC").tz_convert(f"{sign}{hours:02}:{minutes:02}")

    @property
    def is_within_a_day(self) -> bool:
        return self.unit == "time" and self.size < DAY

    @property
    def season(self) -> int | None:
        """The steps of the shortest cycle of the calendar. None where there are no dates."""
        if self.unit == "number":
            return None
        if self.unit == "month":
            return int(12 // self.size) if 12 % self.size == 0 else 1
        if self.slots:
            days = pd.Series(self.slots).groupby(np.array(self.slots) * self.size // DAY).size()
            is_even = self.is_within_a_day and days.nunique() == 1
            return int(days.iloc[0]) if is_even else len(self.slots)
        cycles = (one // self.size for one in (DAY, HOUR, WEEK, 52 * WEEK) if one % self.size == 0)
        return int(next((steps for steps in cycles if 1 < steps <= LONGEST_SEASON), 1))

    @property
    def name(self) -> str:
        if self.unit == "number":
            return f"every {self.size:g}" if self.size != 1 else "by step number"
        if self.unit == "month":
            return MONTHS.get(int(self.size), f"every {self.size} months")
        if self.size == DAY and self.slots == list(range(5)):
            return "on business days"
        unit = next((name for name, size in UNITS.items() if self.size % size == 0), "second")
        count = self.size / UNITS[unit]
        said = f"every {count:g} {unit}s" if count != 1 else ADJECTIVES.get(unit, f"every {unit}")
        return said + (f", {counted(len(self.slots), 'step')} a week" if self.slots else "")


def are_days(times: Any, series: np.ndarray) -> bool:
    """Whether a series has about one time a day at most."""
    moments = _microseconds(times)
    gaps = _gaps(moments, series)
    return bool(not len(gaps) or np.quantile(gaps, 0.25) > DAY / 2)


def frequency_of(times: pd.Series, series: np.ndarray) -> Frequency:
    if times.dtype.kind != "M":
        numbers = times.to_numpy(float)
        gaps = _gaps(numbers, series)
        size = _size(np.round(gaps, 9))
        if size % 1:  # twelfths of a year are written with a few digits, whose error would add up
            size = gaps.sum() / np.round(gaps / size).sum()
        return Frequency(unit="number", size=float(size), anchor=float(_commonest(numbers)))
    moments, clock = _microseconds(times), None
    if are_days(times, series):
        usual = _commonest(moments % DAY)
        clock = int(usual) if (moments % DAY == usual).mean() >= 0.3 else -1
        moments = _on_days(moments, clock)
    gaps = _gaps(moments, series)
    if clock is not None and len(gaps) and _are_months(moments, gaps, series):
        size = _size(_gaps(months := _months(moments), series))
        first, day = int(_commonest(months % size)), _day_of_month(moments)
        return Frequency(unit="month", size=int(size), anchor=first, day=day, clock=clock)
    size = int(_size(gaps))
    anchor = MONDAY + int(_commonest((moments - MONDAY) % size))
    found = Frequency(unit="time", size=size, anchor=anchor, clock=clock)
    if size <= DAY and DAY % size == 0:
        found.slots = _open_slots(np.unique(found.steps(times)), WEEK // size)
    return found


def _microseconds(times: Any) -> np.ndarray:
    return np.asarray(times, "datetime64[us]").view(np.int64)


def _months(moments: np.ndarray) -> np.ndarray:
    return moments.astype("datetime64[us]").astype("datetime64[M]").view(np.int64)


def _on_days(moments: np.ndarray, clock: int | None) -> np.ndarray:
    """A change of clock turns midnight into 23:00 of the day before."""
    if clock is None:
        return moments
    return (moments if clock < 0 else moments - clock + DAY // 2) // DAY * DAY


def _commonest(values: np.ndarray) -> Any:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def _gaps(values: np.ndarray, series: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, series))
    gaps = np.diff(values[order])
    return np.asarray(gaps[(np.diff(series[order]) == 0) & (gaps > 0)])


def _size(gaps: np.ndarray) -> Any:
    """The longest step of which nearly all the gaps are multiples."""
    if not len(gaps):
        raise EtabliError("no series has two different times, so there is nothing to continue.")
    median, sizes = np.median(gaps), [_commonest(gaps), gaps.min()]
    if (gaps % 1 == 0).all():
        sizes.append(np.gcd.reduce(gaps.astype(np.int64)))
    if gaps.dtype.kind == "i":  # a sensor's clock is a little early or late each time
        unit = next((one for one in UNITS.values() if median >= (1 - LEEWAY) * one), 1)
        sizes.insert(0, round(median / unit) * unit)
    for size in sizes:
        steps = gaps / size
        if (np.abs(steps - np.maximum(steps.round(), 1)) <= LEEWAY).mean() >= LEAST_ON_STEP:
            return size
    return gaps.min()


def _are_months(moments: np.ndarray, gaps: np.ndarray, series: np.ndarray) -> bool:
    if np.median(gaps) < 28 * DAY or (gaps == 28 * DAY).mean() > LEAST_ON_STEP:
        return False
    return len(_gaps(_months(moments), series)) > 0.97 * len(gaps)


def _days_of(months: np.ndarray, day: DayOfMonth) -> np.ndarray:
    first, following = (
        (months + n).astype("datetime64[M]").astype("datetime64[D]") for n in (0, 1)
    )
    if isinstance(day, int):
        days = np.minimum(first + (day - 1), following - 1)
    elif day == "first business":
        days = np.busday_offset(first, 0, "forward")
    else:
        days = following - 1 if day == "last" else np.busday_offset(following - 1, 0, "backward")
    return _microseconds(days)


def _day_of_month(moments: np.ndarray) -> DayOfMonth:
    moments = np.unique(moments)
    usual = int(_commonest(pd.DatetimeIndex(moments.astype("datetime64[us]")).day))
    rules: list[DayOfMonth] = ["last", usual, "last business", "first business"]
    return max(rules, key=lambda day: (_days_of(_months(moments), day) == moments).sum())


def _open_slots(steps: np.ndarray, per_week: int) -> list[int]:
    slots, weeks = np.unique(steps % per_week), len(np.unique(steps // per_week))
    is_believed = weeks >= FEWEST_WEEKS and len(steps) >= LEAST_FILL * weeks * len(slots)
    return list(map(int, slots)) if is_believed and len(slots) < per_week else []
