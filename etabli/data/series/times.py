"""The parsing of times that are more than a date: periods, and offsets from UTC."""

import datetime
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.table import text_column

YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)(?:\.0)?"  # SQL writes a whole number with .0
MONTH = r"(?P<month>0[1-9]|1[0-2])"
WEEKS = rf"{YEAR}[ _-]?W(?P<week>\d\d?)(?:\.0)?"
PACKED_WEEKS = rf"{YEAR}(?P<week>[0-4]\d|5[0-3])"
EPIDEMIOLOGICAL = "epidemiological "
# The ways to write a period, in the order in which they are tried. A stored model names its own.
PERIODS = {
    "2024Q1": rf"{YEAR}[ ./:_-]?[QT](?P<quarter>[1-4])",
    "Q1 2024": rf"[QT](?P<quarter>[1-4])[ ./_-]?{YEAR}",
    "2024-W05": WEEKS,
    f"{EPIDEMIOLOGICAL}2024-W05": WEEKS,
    "2024M01": rf"{YEAR}[ _-]?M(?P<month>0?[1-9]|1[0-2])",
    "01/2024": rf"{MONTH}/{YEAR}",
    "Jan-24": r"(?P<short>[A-Za-z]{3}-\d\d)",
    # The last forms look like step numbers, but would jump at the end of each year or month.
    "202401": rf"{YEAR}{MONTH}(?P<day>[0-3]\d)?",
    "202453": PACKED_WEEKS,
    f"{EPIDEMIOLOGICAL}202453": PACKED_WEEKS,
    "45292": r"(?P<serial>[345]\d{4})",  # a month's first or last day, as a spreadsheet counts it
}
SPREADSHEET_ZERO = datetime.date(1899, 12, 30)
OFFSET = r"\d:\d\d[\d:.]* ?(?:Z|(?:GMT|UTC)?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)$"


class Periods(NamedTuple):
    """Cells that name periods: the form in which they are written, and each one's first day."""

    form: str
    days: np.ndarray


def parse_periods(cells: pd.Series, usual_form: str | None = None) -> Periods | None:
    """Parse cells that name periods, such as 2024Q1. `usual_form` is tried first.

    Return None unless all non-empty cells name a valid period in the same form. Weeks are those of
    ISO 8601, unless only epidemiological weeks are all valid, or follow each other without a gap.
    """
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = text_column(distinct)
    if usual_form and (days := _parse_form(texts, usual_form)) is not None:
        return Periods(usual_form, days[codes])
    for form in PERIODS:
        if (days := _parse_form(texts, form)) is None or not _is_plausible(form, days):
            continue
        other = _parse_form(texts, EPIDEMIOLOGICAL + form)
        if other is not None and _has_every_week(other) and not _has_every_week(days):
            form, days = EPIDEMIOLOGICAL + form, other
        return Periods(form, days[codes])
    return None


def refuse_unknown_weeks(cells: pd.Series) -> None:
    """Raise EtabliError for cells such as 202153, which are weeks but not of one known system."""
    texts = text_column(cells.dropna().unique())
    texts = texts[texts != ""]
    for form in ("2024-W05", "202453"):
        if len(texts) and texts.str.fullmatch(PERIODS[form], case=False).all():
            unknown = [text for text in texts if _parse_form([text], form) is None]
            raise EtabliError(
                f"split.time: {cells.name!r} seems to hold weeks, but {unknown[0]} is not a week "
                "of ISO 8601, and they are not all epidemiological weeks either. Correct it, or "
                "give each week's date."
            )


def _parse_form(texts: Iterable[str], form: str) -> np.ndarray | None:
    """Return the first day of each text in this form, or None if one is not such a period."""
    if form not in PERIODS:
        return None
    pattern, days = re.compile(PERIODS[form], re.IGNORECASE), []
    for text in texts:
        if not (match := pattern.fullmatch(text)) and text:
            return None
        try:
            days.append(match and _find_first_day(match, form.startswith(EPIDEMIOLOGICAL)))
        except ValueError:  # a week 54, or a 31 February
            return None
    return np.array(days, "datetime64[us]") if any(days) else None


def _is_plausible(form: str, days: np.ndarray) -> bool:
    """Return whether the days rule out the other meaning that this form can have."""
    dates = pd.DatetimeIndex(days).dropna()
    if form == "Jan-24":  # Jan-23 is a month if Feb-23 follows it, and a day if Jan-24 does.
        return len(dates) > 1 and bool((dates.month.diff() != 0).mean() > 0.9)
    if form == "45292":
        return len(dates) > 2 and bool(dates.is_month_start.all() or dates.is_month_end.all())
    return True


def _has_every_week(days: np.ndarray) -> bool:
    """Return whether these first days of weeks follow each other without a gap."""
    return bool((np.diff(np.unique(days[~np.isnat(days)])) == np.timedelta64(7, "D")).all())


def _find_first_day(match: re.Match[str], is_epidemiological: bool) -> datetime.date:
    """Return the first day of the matched period. Raise ValueError if there is no such period."""
    if short := match.groupdict().get("short"):
        return datetime.datetime.strptime(short, "%b-%y").date()
    parts = {name: int(text) for name, text in match.groupdict().items() if text}
    if "serial" in parts:
        return SPREADSHEET_ZERO + datetime.timedelta(parts["serial"])
    if "week" not in parts:
        month = parts.get("month") or 3 * parts["quarter"] - 2
        return datetime.date(parts["year"], month, parts.get("day", 1))
    if not is_epidemiological:
        return datetime.date.fromisocalendar(parts["year"], parts["week"], 1)
    # Such a week begins on a Sunday, and belongs to the year that its Wednesday is in.
    fourth = datetime.date(parts["year"], 1, 4)
    sunday = fourth + datetime.timedelta(7 * (parts["week"] - 1) - fourth.isoweekday() % 7)
    if (sunday + datetime.timedelta(3)).year != parts["year"]:
        raise ValueError(match[0])
    return sunday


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
