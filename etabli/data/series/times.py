"""The parsing of times that are more than a date: periods, and offsets from UTC."""

import datetime
import re

import numpy as np
import pandas as pd

from etabli.data.tables.readers.table import text_column

YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
MONTH = r"(?P<month>0[1-9]|1[0-2])"
PERIODS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{YEAR}[ ./:_-]?[QT](?P<quarter>[1-4])",
        rf"[QT](?P<quarter>[1-4])[ ./_-]?{YEAR}",
        rf"{YEAR}[ _-]?W(?P<week>\d\d?)",
        rf"{YEAR}[ _-]?M(?P<month>0?[1-9]|1[0-2])",
        rf"{MONTH}/{YEAR}",
        # The last two forms look like step numbers, but would jump at the end of each year.
        rf"{YEAR}{MONTH}(?P<day>[0-3]\d)?",
        rf"{YEAR}(?P<week>[0-5]\d)",
    )
]
SHORT_MONTH = r"[A-Za-z]{3}-\d\d"  # a month as a spreadsheet shows it, such as Jan-24
OFFSET = r"\d:\d\d[\d:.]* ?(?:Z|(?:GMT|UTC)?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)$"


def parse_periods(cells: pd.Series) -> np.ndarray | None:
    """Parse cells that name periods, such as 2024Q1, and return each period's first day.

    Return None unless all non-empty cells name a valid period in the same form.
    """
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = text_column(distinct)
    if len(texts) > 1 and texts[texts != ""].str.fullmatch(SHORT_MONTH).all():
        # Jan-23 is a month if Feb-23 follows it, and a day if Jan-24 does.
        months = pd.to_datetime(texts, format="%b-%y", errors="coerce")
        if (months.dt.month.diff() != 0).mean() > 0.9 and months.notna().any():
            return np.asarray(months.to_numpy("datetime64[us]")[codes])
    for form in PERIODS:
        if (texts != "").any() and all(not text or form.fullmatch(text) for text in texts):
            try:
                days = [_find_first_day(form.fullmatch(text)) for text in texts]
            except ValueError:  # a week 54, or a 31 February
                return None
            return np.asarray(np.array(days, "datetime64[us]")[codes])
    return None


def _find_first_day(match: re.Match[str] | None) -> datetime.date | None:
    """Return the first day of the matched period, or None if there is no match."""
    if not match:
        return None
    parts = {name: int(text) for name, text in match.groupdict().items() if text}
    if "week" in parts:
        return datetime.date.fromisocalendar(parts["year"], parts["week"], 1)
    month = parts.get("month") or 3 * parts["quarter"] - 2
    return datetime.date(parts["year"], month, parts.get("day", 1))


def parse_utc_offsets(cells: pd.Series) -> np.ndarray:
    """Return each cell's offset in minutes east of UTC, with NaN where it states none."""
    if cells.dtype.kind in "iuf":
        return np.full(len(cells), np.nan)
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(distinct, dtype="str")
    parts = texts.str.extract(f"(?P<whole>{OFFSET})")
    minutes = 60 * parts.hours.astype(float).fillna(0) + parts.minutes.astype(float).fillna(0)
    return np.asarray(minutes.mask(parts.sign == "-", -minutes).where(parts.whole.notna()))[codes]


def shift_times(times: pd.Series, minutes: np.ndarray) -> pd.Series:
    """Add the minutes to the times, counting NaN as 0."""
    return times + np.nan_to_num(minutes).astype("timedelta64[m]")


def are_clock_changes(times: np.ndarray) -> np.ndarray:
    """Return a mask of the times at which daylight saving may skip or repeat an hour.

    These are the times before 04:00 on a Sunday in March, April, or September to November.
    """
    moments = pd.DatetimeIndex(times)
    is_in_season = moments.month.isin([3, 4, 9, 10, 11])
    return np.asarray(is_in_season & (moments.day_of_week == 6) & (moments.hour <= 3))
