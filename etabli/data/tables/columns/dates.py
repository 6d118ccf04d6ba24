"""Parsing of dates, with one order of day and month for a whole column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from etabli.settings.sections import DateOrder

YEARS = (1500, 2100)  # A whole number in this range may be a year.
UNIX_DAY_NUMBER = 25_569  # 1 January 1970, as a spreadsheet's day number
ISO = r"[0-9]{4}-(0[1-9]|1[0-2])-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?"
TIME = r"(?:[T ,]+(?P<time>\d{1,2}:\d\d.*))?"
YEAR_FIRST = re.compile(r"(?P<year>\d{4})[-/.](?P<a>\d\d?)[-/.](?P<b>\d\d?)" + TIME)
TWO_DIGIT_YEAR = r"\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d\d\b"
LAST_YEAR = 2049  # the latest year that a two-digit year means, unless data.last_year is set
YEAR_MONTH = re.compile(r"(?:1[89]|20)\d\d[-/](?:0[1-9]|1[0-2])")
YEAR_LAST = re.compile(r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)\2(?P<year>\d{4}|\d\d)" + TIME)
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DAY = r"\d\d?(?:st|nd|rd|th)?"
NAMED_MONTH = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{DAY}[ -]{MONTH},?[ -](?:\d\d){{1,2}}|{MONTH} (?:{DAY},? )?\d{{4}})"
    + TIME,
    re.IGNORECASE,
)
PACKED = re.compile(
    rf"(?P<day>\d\d)?(?P<month>{MONTH})-?(?P<year>\d{{4}})", re.I
)  # 01JAN2020, Dec-2011
YEAR_THEN_MONTH = re.compile(
    rf"(?P<year>\d{{4}})(?:, ?|[ /-])(?P<month>{MONTH})(?:(?:, ?|[ /-])(?P<day>\d\d?))?", re.I
)  # 1987, February
MONTH_THEN_YEAR = re.compile(rf"(?P<day>)(?P<month>{MONTH})(?:, ?|/)(?P<year>\d{{4}})", re.I)
WITH_A_MONTH = (PACKED, YEAR_THEN_MONTH, MONTH_THEN_YEAR)
STAMP = re.compile(rf"[a-z]{{3}} {MONTH} +\d\d? \d\d:\d\d:\d\d( [-+]\d{{4}})? \d{{4}}", re.I)
NAMED_OFFSET = re.compile(r"(?:GMT|UTC?|Z) ?([-+−]) ?(\d\d??):?(\d\d)?\b(?: \(.*\))?", re.I)
END_OF_DAY = re.compile(r"(?<=[T ])24:00(?!:0?[1-9])")  # the midnight that begins the next day
CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?( ?[ap]m)?", re.I)


@dataclass
class Dates:
    """Distinct cells parsed twice as UTC datetimes: day first, and month first.

    A value is NaT where its cell cannot be read in that order.
    """

    cells: pd.Index
    day_first: np.ndarray
    month_first: np.ndarray

    def values(self, order: DateOrder) -> np.ndarray:
        """Return the datetimes as parsed in this order."""
        return self.day_first if order == "day_first" else self.month_first

    @property
    def readable(self) -> np.ndarray:
        """Return a mask of the cells that are dates in at least one of the orders."""
        return ~(np.isnat(self.day_first) & np.isnat(self.month_first))

    def only_with(self, order: DateOrder) -> pd.Index:
        """Return the cells that are dates only in this order, and so prove it."""
        other = self.values("month_first" if order == "day_first" else "day_first")
        return self.cells[self.readable & np.isnat(other)]

    @property
    def doubtful(self) -> pd.Index:
        """Return the cells, such as 02/03/2024, whose date depends on the order."""
        both = ~np.isnat(self.day_first) & ~np.isnat(self.month_first)
        return self.cells[both & (self.day_first != self.month_first)]


def read_dates(cells: pd.Index, from_numbers: bool = False) -> Dates:
    """Parse cells as dates, both day first and month first.

    `from_numbers` also accepts numbers such as 20240131. Use it for a column that is known to hold
    dates.
    """
    day_first = cells.to_numpy(object, copy=True)
    month_first, rest = day_first.copy(), np.flatnonzero(~cells.str.fullmatch(ISO))
    for index in rest:
        cell = _expand_numeric_date(day_first[index]) if from_numbers else day_first[index]
        day_first[index], month_first[index] = _rewrite_in_both_orders(cell)
    moments, is_same = _parse_datetimes(day_first), (day_first[rest] == month_first[rest]).all()
    return Dates(cells, moments, moments if is_same else _parse_datetimes(month_first))


def parse_date_codes(codes: Sequence[str]) -> np.ndarray:
    """Return the datetimes that missing-value codes stand for, except ambiguous ones."""
    dates = read_dates(pd.Index(codes, dtype="str"))
    moments = np.where(np.isnat(dates.day_first), dates.month_first, dates.day_first)
    return np.asarray(moments[~dates.cells.isin(dates.doubtful)])


def shift_two_digit_years(moments: np.ndarray, cells: pd.Index, last_year: int) -> np.ndarray:
    """Return the datetimes with two-digit years moved into the century that ends in `last_year`."""
    dates, moved = pd.DatetimeIndex(moments), moments.copy()
    centuries = np.where(cells.str.match(TWO_DIGIT_YEAR), (last_year - dates.year) // 100, 0)
    for count in set(np.nan_to_num(centuries).astype(int).tolist()) - {0}:
        moved[centuries == count] = dates[centuries == count] + pd.DateOffset(years=100 * count)
    return moved


def _expand_numeric_date(cell: str) -> str:
    """Rewrite a number that stands for a date as that date. Other cells are unchanged.

    The number may be a year, 20240131, a spreadsheet's day number, or Unix time in seconds or
    milliseconds.
    """
    if re.fullmatch(r"(1[6-9]|2[01])\d\d([01]\d[0-3]\d)?", cell):
        return f"{cell[:4]}-{cell[4:6] or 1}-{cell[6:] or 1}"
    if not (match := re.fullmatch(r"(\d{5}|\d{9,10}|\d{12,13})([.,]\d+)?", cell)):
        return cell
    number, digits = float(cell.replace(",", ".")), len(match[1])
    seconds = (
        (number - UNIX_DAY_NUMBER) * 86_400
        if digits == 5
        else number / (1000 if digits > 10 else 1)
    )
    return str(np.datetime64(round(seconds), "s"))


def _rewrite_in_both_orders(cell: str) -> tuple[str | None, str | None]:
    """Rewrite a cell in an unambiguous form, twice: as read day first, and as read month first.

    Either result is None if the cell does not have the form of a date in that order.
    """
    if match := YEAR_FIRST.fullmatch(cell):
        return (_format_iso(match["year"], match["a"], match["b"], match["time"]),) * 2
    if match := YEAR_LAST.fullmatch(cell):
        year, a, b, time = match.group("year", "a", "b", "time")
        if len(year) == 2:
            if match["mark"] == "." and (len(a), len(b)) != (2, 2):
                return None, None  # 1.2.10 is a version number.
            year = ("19" if year >= "50" else "20") + year
        return _format_iso(year, b, a, time), _format_iso(year, a, b, time)
    if YEAR_MONTH.fullmatch(cell):
        return (_format_iso(cell[:4], cell[5:], "1", None),) * 2
    # A time of day that was stored as a duration has this prefix.
    if CLOCK.fullmatch(time := cell.removeprefix("0 days ")):
        return (f"1970-01-01 {time}",) * 2
    if match := next(filter(None, (form.fullmatch(cell) for form in WITH_A_MONTH)), None):
        return (f"{match['day'] or 1} {match['month']} {match['year']}",) * 2
    return (cell, cell) if STAMP.fullmatch(cell) or NAMED_MONTH.fullmatch(cell) else (None, None)


def _format_iso(year: str, month: str, day: str, time: str | None) -> str | None:
    """Join the parts of a date in ISO order, or return None if the month is over 12."""
    return f"{year}-{month:0>2}-{day:0>2} {time or ''}".strip() if int(month) <= 12 else None


def _format_offset(match: re.Match[str]) -> str:
    """Rewrite a matched time zone such as GMT+2 as +02:00."""
    return f"{match[1].replace('−', '-')}{match[2]:0>2}:{match[3] or '00'}"


def _parse_datetimes(spellings: np.ndarray) -> np.ndarray:
    """Parse unambiguous date texts as UTC datetimes in microseconds, with NaT for failures."""
    texts = pd.Series(spellings, dtype="str")
    # The parser reverses the sign of GMT+2, as POSIX does, so such offsets are rewritten.
    # Nanoseconds are cut off: one cell with them would limit all cells to the years 1677 to 2262.
    if texts.str.contains(r"(?i)(?:GMT|UTC?|Z) ?[-+−]|\.\d{7}").any():
        texts = texts.str.replace(NAMED_OFFSET, _format_offset, regex=True)
        texts = texts.str.replace(r"(\.\d{6})\d+", r"\1", regex=True)
    if (ends_a_day := texts.str.contains(END_OF_DAY).to_numpy()).any():
        texts = texts.str.replace(END_OF_DAY, "00:00", regex=True)
    moments = pd.DatetimeIndex(pd.to_datetime(texts, format="mixed", utc=True, errors="coerce"))
    return moments.tz_localize(None).as_unit("us").to_numpy() + ends_a_day * np.timedelta64(1, "D")
