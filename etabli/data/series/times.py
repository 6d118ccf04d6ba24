"""What the time column's cells say beyond a date: quarters, weeks, and offsets from UTC."""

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
        rf"{YEAR}{MONTH}(?P<day>[0-3]\d)?",  # as step numbers, these two would leap each year
        rf"{YEAR}(?P<week>[0-5]\d)",
    )
]
SHORT_MONTH = r"[A-Za-z]{3}-\d\d"  # as a spreadsheet shows one
OFFSET = r"\d:\d\d[\d:.]* ?(?:Z|(?:GMT|UTC)?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)$"


def periods_in(cells: pd.Series) -> np.ndarray | None:
    """The first day of each, if every cell that has a value names a period in one form."""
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
                days = [_first_day(form.fullmatch(text)) for text in texts]
            except ValueError:  # a week 54, or a 31 February
                return None
            return np.asarray(np.array(days, "datetime64[us]")[codes])
    return None


def _first_day(match: re.Match[str] | None) -> datetime.date | None:
    if not match:
        return None
    parts = {name: int(text) for name, text in match.groupdict().items() if text}
    if "week" in parts:
        return datetime.date.fromisocalendar(parts["year"], parts["week"], 1)
    month = parts.get("month") or 3 * parts["quarter"] - 2
    return datetime.date(parts["year"], month, parts.get("day", 1))


def offsets_in(cells: pd.Series) -> np.ndarray:
    """In minutes east of UTC; NaN for a cell that states none."""
    if cells.dtype.kind in "iuf":
        return np.full(len(cells), np.nan)
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(distinct, dtype="str")
    parts = texts.str.extract(f"(?P<whole>{OFFSET})")
    minutes = 60 * parts.hours.astype(float).fillna(0) + parts.minutes.astype(float).fillna(0)
    return np.asarray(minutes.mask(parts.sign == "-", -minutes).where(parts.whole.notna()))[codes]


def shifted(times: pd.Series, minutes: np.ndarray) -> pd.Series:
    return times + np.nan_to_num(minutes).astype("timedelta64[m]")


def are_clock_changes(times: np.ndarray) -> np.ndarray:
    """Where a local clock may skip or repeat: a weekend's small hours, in spring or in autumn."""
    moments = pd.DatetimeIndex(times)
    is_in_season = moments.month.isin([3, 4, 9, 10, 11])
    return np.asarray(is_in_season & (moments.day_of_week == 6) & (moments.hour <= 3))
