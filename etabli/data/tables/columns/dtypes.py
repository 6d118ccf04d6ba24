"""Conversion between pandas dtypes and column types, for columns that are already typed."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.tables.columns.inference import Cells, holds_text
from etabli.data.tables.readers.table import text_column
from etabli.settings.sections import ColumnType

WORDS = ("category", "boolean", "tags", "text", "graph", "tree", "molecule")
TYPE_OF_KIND: dict[str, ColumnType] = dict.fromkeys("iufm", "number")
TYPE_OF_KIND |= {"b": "boolean", "M": "date"}


def infer_type_from_dtype(column: pd.Series, before: ColumnType | None) -> ColumnType:
    """Return the column type that a Series' dtype implies.

    `before` is the type that a column of this name had earlier. A column of strings keeps it, if it
    is a type that is stored as strings.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column.dtype.kind in TYPE_OF_KIND:
        return TYPE_OF_KIND[column.dtype.kind]
    if before in WORDS:
        return before
    cells = Cells(text_column(column), ())
    is_text = len(cells.values) and holds_text(cells.values, cells.counts[cells.present].sum())
    return "text" if is_text else "category"


def cast_to_type(column: pd.Series, type_: ColumnType) -> pd.Series:
    """Return the column in the dtype that the readers use for this type.

    Raises an error if it cannot be converted.
    """
    if type_ in WORDS:
        labels = column if column.dtype == "str" else text_column(column).set_axis(column.index)
        return labels.where(labels != "")
    try:
        if type_ == "date":
            return pd.to_datetime(column, utc=True).dt.tz_localize(None).dt.as_unit("us")
        values = column.dt.total_seconds() if column.dtype.kind == "m" else column.astype(float)
    except (TypeError, ValueError) as error:
        raise EtabliError(f"{column.name!r} held a {type_} in training: {error}") from None
    return values.where(np.isfinite(values))
