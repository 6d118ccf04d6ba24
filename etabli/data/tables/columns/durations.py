"""Parsing of durations to seconds: 28:20:00, 2 days 06:56:00, 1h 30m, PT1H30M."""

import re

import numpy as np
import pandas as pd

from etabli.data.column_names import DURATION, has_any_word

SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
AMOUNT = r"[0-9]{1,9}(?:[.,][0-9]{1,9})?"
UNIT = r"w(?:ks?|eeks?)?|d(?:ays?)?|h(?:rs?|ours?)?|m(?:ins?|inutes?|n)?|s(?:ecs?|econds?)?"
PART = re.compile(rf"({AMOUNT}) ?({UNIT})", re.I | re.A)
IN_WORDS = re.compile(rf"(?:{AMOUNT} ?(?:{UNIT})(?:,? (?:and )?)?){{1,5}}", re.I | re.A)
HOURS_AND_MINUTES = re.compile(r"([0-9]{1,6}) ?h ?([0-5][0-9])", re.I | re.A)
ISO = re.compile(rf"P(?=.*[0-9])(?:{AMOUNT}[WD]){{0,2}}(?:T(?:{AMOUNT}[HMS]){{1,3}})?")
CLOCK = re.compile(
    r"(?:(?P<days>-?[0-9]{1,6}) days?,? \+?|(?P<dotted>[0-9]{1,6})\.(?=\d\d:\d\d:))?"
    r"(?P<first>[0-9]{1,6}):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?"
    r"(?P<fraction>[.,][0-9]{1,9})?",
)
TIME_OF_DAY = r"([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00(:00)?"
LONE_LETTER = rf"{AMOUNT} ?[wdmsWDHMS]"  # 5m may be metres, and 1990s may be a decade.
RATIOS = frozenset({"odds", "ratio", "score", "verse"})
EARLY_HOURS = 6 * 3_600


def read_durations(cells: pd.Index, first_part: str | None) -> np.ndarray:
    """Return each cell's duration in seconds, or NaN if it is not a duration.

    `first_part` is the unit of the 1 in 1:30: "min", or otherwise hours.
    """
    return np.array([_parse_duration(cell, first_part == "min") for cell in cells], float)


def holds_durations(name: str, values: pd.Index, least_share: float) -> bool:
    """Return whether a column holds durations. At least `least_share` must parse as such.

    Values such as 14:30 are times of day, unless the column's name suggests a duration or most are
    before six o'clock.
    """
    seconds = read_durations(values, None)
    if (is_read := ~np.isnan(seconds)).mean() < least_share:
        return False
    letters = set(re.findall(r"[0-9] ?([wdhms])\b", " ".join(values).lower()))
    if has_any_word(name, RATIOS) or (
        "m" in letters and letters & {"w", "d"} and "h" not in letters
    ):
        return False  # 31:24 is a score here, and 6M beside 1W means months.
    if has_any_word(name, DURATION):
        return True
    if values[is_read].str.fullmatch(TIME_OF_DAY).all():
        return bool(np.median(seconds[is_read]) < EARLY_HOURS)
    return not values[is_read].str.fullmatch(LONE_LETTER).all()


def infer_leading_unit(values: pd.Index) -> str | None:
    """Return the unit of the 59 in cells such as 59:30: "min" or "h". None if there are none.

    It is minutes if other cells have seconds or fractions, such as 1:02:10 or 58:10.5.
    """
    pairs = values[values.str.fullmatch(r"-?[0-9]+:[0-9]{2}")]
    if pairs.empty:
        return None
    has_seconds = values.str.contains(r":[0-9]{2}[:.,]").any()
    return "min" if has_seconds and pairs.str.match(r"-?[0-9]{1,2}:").all() else "h"


def format_clock_duration(seconds: float) -> str:
    """Format seconds as h:mm:ss, with a fraction if there is one."""
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    last = f"{rest:09.6f}".rstrip("0").removesuffix(".")
    return f"{'-' * bool(seconds < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{last}"


def _parse_duration(cell: str, pairs_are_minutes: bool) -> float:
    """Return one cell's duration in seconds, or NaN if it is not a duration."""
    if len(cell) > 60:
        return np.nan
    # pandas writes minus one hour as -1 days +23:00:00, so that sign applies only to the days.
    if match := CLOCK.fullmatch(cell):
        return _parse_clock_duration(match, pairs_are_minutes)
    sign, cell = (-1, cell[1:]) if cell.startswith(("-", "−")) else (1, cell)
    if match := CLOCK.fullmatch(cell):
        return sign * _parse_clock_duration(match, pairs_are_minutes)
    if match := HOURS_AND_MINUTES.fullmatch(cell):
        return sign * (int(match[1]) * 3_600 + int(match[2]) * 60)
    if not IN_WORDS.fullmatch(cell) and not ISO.fullmatch(cell):
        return np.nan
    parts = PART.findall(cell)
    return sign * sum(
        float(amount.replace(",", ".")) * SECONDS[unit.casefold()[0]] for amount, unit in parts
    )


def _parse_clock_duration(match: re.Match[str], pairs_are_minutes: bool) -> float:
    """Return the seconds in a matched duration such as 1:30, 1:30:15 or 2 days 06:56:00."""
    days, fraction = match["days"] or match["dotted"], (match["fraction"] or "").replace(",", ".")
    total = int(match["first"]) * 60 + int(match["second"])
    if match["third"] or days or not (fraction or pairs_are_minutes):
        total = total * 60 + int(match["third"] or 0)
    return int(days or 0) * SECONDS["d"] + total + float(f"0{fraction}")
