"""Conversion of typed values back to the text that a file would hold."""

import pandas as pd

from etabli.data.schema import Schema
from etabli.data.tables.columns import durations
from etabli.data.tables.columns.tags import JOINER


def format_durations_and_tags(rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Return a copy of the rows with durations as h:mm:ss and tags with their own separator."""
    rows = rows.copy()
    for name, column in ((name, column) for name, column in schema.columns.items() if name in rows):
        if column.type == "duration":
            rows[name] = rows[name].map(durations.format_clock_duration, "ignore").astype("str")
        elif column.type == "tags":
            rows[name] = rows[name].astype("str").str.replace(JOINER, column.separator or JOINER)
    return rows
