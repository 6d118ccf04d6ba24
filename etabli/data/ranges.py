"""The training range of each number and date, and warnings on new values far outside it."""

import pandas as pd

from etabli.core.errors import counted
from etabli.data.row_notes import note_rows
from etabli.data.tables.readers.table import as_text
from etabli.settings.sections import ColumnType

Ranges = dict[str, list[float] | list[str]]  # Each column's minimum and maximum. Dates are text.


def measure_ranges(rows: pd.DataFrame, types: dict[str, ColumnType]) -> Ranges:
    """Return the minimum and maximum of each number or date column that has any value."""
    ranges: Ranges = {}
    for name, type_ in types.items():
        if type_ in ("number", "date") and pd.notna(least := (column := rows[name]).min()):
            ends = least, column.max()
            ranges[name] = list(map(float, ends)) if type_ == "number" else list(map(as_text, ends))
    return ranges


def describe_far_values(rows: pd.DataFrame, ranges: Ranges) -> list[str]:
    """Return a warning for each column with values outside its range by more than its width."""
    notes: list[str] = []
    for name in (name for name in ranges if name in rows):
        column = rows[name]
        low, high = (
            pd.Timestamp(bound) if isinstance(bound, str) else bound for bound in ranges[name]
        )
        far = column[(low - column > high - low) | (column - high > high - low)]
        if len(far):
            where = f"far outside the training range, {as_text(low)} to {as_text(high)}"
            message = (
                f"{name}: {counted(len(far), 'row')} {where}, such as {as_text(far.iloc[0])}. "
                "Check the unit: no model has seen such values."
            )
            notes.append(note_rows(message, far.index, name, f"The value is {where}."))
    return notes
