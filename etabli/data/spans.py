"""Lengths of time as settings write them, such as `60 days`."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.settings.field_types import SPAN

DAY = pd.Timedelta(days=1)
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def split_span(span: str) -> tuple[int, str]:
    """Return the number and the unit of a span, such as 60 and "day"."""
    match = SPAN.fullmatch(span)
    assert match  # the settings have checked it
    return int(match[1]), match[2].lower()


def to_offset(span: str) -> pd.DateOffset:
    """Return the span as something to add to a time. Months are calendar months."""
    count, unit = split_span(span)
    return pd.DateOffset(
        **{"months": count * MONTHS_IN[unit]} if unit in MONTHS_IN else {f"{unit}s": count}
    )


def to_duration(span: str) -> pd.Timedelta:
    """Return about how long the span is, counting a month as 30.44 days."""
    count, unit = split_span(span)
    return count * (
        MONTHS_IN[unit] * 30.44 * DAY if unit in MONTHS_IN else pd.Timedelta(**{f"{unit}s": 1})
    )


def write_span(duration: pd.Timedelta) -> str:
    """Return a duration as a span, rounded up to whole days, or to hours if it is short."""
    unit = "day" if duration >= 2 * DAY or duration % DAY == pd.Timedelta(0) else "hour"
    return counted(max(int(np.ceil(duration / to_duration(f"1 {unit}"))), 1), unit).replace(",", "")


def add_span(times: Any, span: str | float) -> np.ndarray:
    """Return the times plus a span, or numeric times plus a number."""
    if isinstance(span, str):
        return np.asarray(pd.DatetimeIndex(times) + to_offset(span), "datetime64[us]")
    return np.asarray(times) + span
