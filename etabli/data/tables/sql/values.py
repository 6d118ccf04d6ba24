"""Conversion of typed columns for SQL, so that it sees later rows as it saw training rows."""

import numpy as np
import pandas as pd
import pyarrow

from etabli.data.column_names import is_identifier
from etabli.data.schema import Column, Schema
from etabli.data.tables.columns.labels import (
    TRUTH,
    label_key,
    map_later_spellings,
    respell,
    usual_spellings,
)
from etabli.settings.sections import Case

MOST_LABELS = 1_000  # A column with more holds keys, which are compared exactly as written.
LARGEST_EXACT = 2**53


def are_whole(values: pd.Series) -> np.ndarray:
    """Return a mask of the values that are missing, or are integers that a float holds exactly."""
    return np.asarray(values.isna() | ((values % 1 == 0) & (values.abs() < LARGEST_EXACT)))


def _get_case_rule(column: Column, schema: Schema) -> Case:
    """Return how letter case is treated in this column. Booleans always ignore it."""
    return "merge" if column.type == "boolean" else schema.case


def record_sql_format(name: str, values: pd.Series, schema: Schema) -> None:
    """Record in the schema what SQL needs to see a column in the same way later.

    That is whether it holds integers, the length of its zero-padded codes, and its categories.
    """
    column = schema.columns[name]
    column.is_whole = column.type == "number" and bool(are_whole(values).all())
    if column.type in ("category", "text") and values.dtype == "str":
        codes = values.dropna()
        if (
            codes.str.isdigit().all()
            and codes.str.len().nunique() == 1
            and codes.str.startswith("0").any()
        ):
            column.digits = len(codes.iloc[0])
    has_labels = column.type in ("category", "boolean") and not is_identifier(name)
    if has_labels and values.nunique() <= MOST_LABELS:
        column.labels = sorted(usual_spellings(values, _get_case_rule(column, schema)).values())


def convert_for_sql(name: str, values: pd.Series, schema: Schema) -> pyarrow.Array:
    """Return a column as an Arrow array, with the type and the spellings it had in training."""
    column = schema.columns[name]
    if column.held_as == "number":
        # Integers must stay integers: as floats, 7 // 2 would not be 3, and 7 would print as 7.0.
        is_whole = column.is_whole and are_whole(values).all()
        return pyarrow.array(values, from_pandas=True).cast("int64" if is_whole else "float64")
    if column.type == "date":
        return pyarrow.array(values, from_pandas=True).cast(pyarrow.timestamp("us"))
    values, case = values.astype("str"), _get_case_rule(column, schema)
    usual = {label_key(label, case): label for label in column.labels}
    if usual:
        values, _ = respell(values, map_later_spellings(usual), case)
    if column.digits:
        values = values.mask(values.str.isdigit(), values.str.zfill(column.digits))
    if column.type == "boolean" and set(usual) <= {"true", "false"}:
        truth = values.str.lower().map({word: meaning == "true" for word, meaning in TRUTH.items()})
        return pyarrow.array(truth, pyarrow.bool_(), from_pandas=True)
    return pyarrow.array(values, pyarrow.large_string(), from_pandas=True)
