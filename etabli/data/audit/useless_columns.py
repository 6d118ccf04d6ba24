"""Columns that are left out because nothing general can be learned from them."""

import re

import numpy as np
import pandas as pd

from etabli.data.audit.findings import Finding
from etabli.settings.sections import ColumnType

THINGS = (
    "customer|cust|client|user|patient|employee|student|member|order|account|record|case|sample|row"
)
IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|pid|uid)$|^id[\W_]|^(index|idx|row|rownames?|#)$"
    rf"|({THINGS})[\W_]?(id|no|nr|num|number|code|key)\.?$)|[a-z]I[dD]$"
)
YEARS = (1500, 2100)
FEWEST_ROWS = 20  # in fewer, any column may be all different by chance


def useless_columns(
    train: pd.DataFrame, types: dict[str, ColumnType], stated: set[str]
) -> tuple[list[Finding], list[str]]:
    """Constants and identifiers among the training rows, and notes on repeated identifiers.

    A column whose type the user has stated is never taken for an identifier.
    """
    findings, notes = [], []
    if not types:
        return [], []
    # Rows that stand twice would hide that a column is different in every record.
    train = train[list(types)]
    records = train[~pd.util.hash_pandas_object(train, index=False).duplicated().to_numpy()]
    for name, type_ in types.items():
        if train[name].nunique(dropna=False) == 1:
            what = "is empty" if train[name].isna().all() else "has one value"
            message = f"{name} {what} in all training rows and is left out."
            findings.append(Finding("constant", name, message))
        elif (
            name not in stated
            and len(types) > 1
            and _identifies_records(name, type_, train, records)
        ):
            message = (
                f"{name} identifies rows and is left out. To keep it, give it a type in data.types."
            )
            findings.append(Finding("identifier", name, message))
        elif IDENTIFIER_NAME.search(name) and train[name].nunique() >= FEWEST_ROWS:
            notes.append(
                f"{name} looks like an identifier that repeats. If rows that share one belong "
                "together, name it in split.group, or they will stand on both sides of the split."
            )
    return findings, notes


def _identifies_records(
    name: str, type_: ColumnType, rows: pd.DataFrame, records: pd.DataFrame
) -> bool:
    if not _identifies(name, records[name], type_):
        return False
    # In a table of few distinct rows, any column may be all that tells them apart.
    return (
        _identifies(name, rows[name], type_) or records.drop(columns=name).duplicated().mean() < 0.1
    )


def _identifies(name: str, column: pd.Series, type_: ColumnType) -> bool:
    values = column.dropna()
    if len(values) < max(len(column) / 2, 2):
        return False
    variety = values.nunique() / len(values)
    is_whole = type_ == "number" and bool((values == np.floor(values)).all())
    if IDENTIFIER_NAME.search(name):
        return variety >= 0.9 and type_ != "date" and (is_whole or type_ != "number")
    if len(values) < FEWEST_ROWS:
        return False
    # Measurements that fill their range this densely would repeat; a row counter does not.
    if is_whole and not values.between(*YEARS).all():
        fill = len(values) / (values.max() - values.min() + 1)
        return bool(variety == 1 and fill >= 0.3 and fill * len(values) >= 14)
    return type_ == "category" and variety >= 0.95
