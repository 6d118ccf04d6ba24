"""Typed values, spelt again as their file had them."""

import pandas as pd

from etabli.data.schema import Schema
from etabli.data.tables.columns import durations
from etabli.data.tables.columns.tags import JOINER


def as_written(rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    rows = rows.copy()
    for name, column in ((name, one) for name, one in schema.columns.items() if name in rows):
        if column.type == "duration":
            rows[name] = rows[name].map(durations.written, "ignore").astype("str")
        elif column.type == "tags":
            rows[name] = rows[name].astype("str").str.replace(JOINER, column.separator or JOINER)
    return rows
