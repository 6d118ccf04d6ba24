"""The range of each number and date in training, and later values that lie far outside it."""

import pandas as pd

from etabli.core.errors import counted
from etabli.data.tables.readers.table import as_text
from etabli.settings.sections import ColumnType

Ranges = dict[str, list[float] | list[str]]  # the least and the greatest; dates as text


def ranges_of(rows: pd.DataFrame, types: dict[str, ColumnType]) -> Ranges:
    ranges: Ranges = {}
    for name, type_ in types.items():
        if type_ in ("number", "date") and pd.notna(least := rows[name].min()):
            ends = least, rows[name].max()
            ranges[name] = list(map(float, ends)) if type_ == "number" else list(map(as_text, ends))
    return ranges


def far_values(rows: pd.DataFrame, ranges: Ranges) -> list[str]:
    """A sentence for each column with values that are further out than the range is wide."""
    notes = []
    for name in (name for name in ranges if name in rows):
        column = rows[name]
        low, high = (pd.Timestamp(one) if isinstance(one, str) else one for one in ranges[name])
        far = column[(low - column > high - low) | (column - high > high - low)]
        if len(far):
            notes.append(
                f"{name}: {counted(len(far), 'row')} far outside the training range, "
                f"{as_text(low)} to {as_text(high)}, such as {as_text(far.iloc[0])}. "
                "Check the unit: no model has seen such values."
            )
    return notes
