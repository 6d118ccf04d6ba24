"""Columns that are left out because nothing general can be learned from them."""

import numpy as np
import pandas as pd

from etabli.data import column_names as names
from etabli.data.audit.findings import Finding
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.tables.columns.dates import YEARS
from etabli.settings.sections import ColumnType

UNIX_TIMES = [(9.4e8, 2.2e9), (9.4e11, 2.2e12)]  # 2000 to 2039, in seconds and milliseconds
FEWEST_ROWS = 20  # in fewer, any column may be all different by chance
NEARLY_ALL = 0.9  # a few identifiers stand twice in real files
LEAST_FILL = 0.3  # of its range, by a counter of which some rows are left out
CODE_DIGITS = range(9, 16)  # of telephone and account numbers
BEYOND_CHANCE = 3.3  # standard errors: once in a thousand


def useless_columns(
    train: pd.DataFrame,
    types: dict[str, ColumnType],
    stated: set[str],
    targets: list[str],
    indices: set[str],
) -> tuple[list[Finding], list[str]]:
    """Constants and identifiers among the training rows, and notes on repeated identifiers.

    A column whose type the user has stated is never taken for an identifier.
    """
    findings, notes = [], []
    if not types:
        return [], []
    # Rows that stand twice would hide that a column is different in every record.
    is_copy = pd.util.hash_pandas_object(train[list(types)], index=False).duplicated()
    records, train = train.loc[~is_copy.to_numpy(), [*types, *targets]], train[[*types, *targets]]
    for name, type_ in types.items():
        if train[name].nunique(dropna=False) == 1:
            what = "is empty" if train[name].isna().all() else "has one value"
            message = f"{name} {what} in all training rows and is left out."
            findings.append(Finding("constant", name, message))
        elif type_ in STRUCTURES or type_ == "node":
            continue
        elif (
            name not in stated
            and len(types) > 1
            and (name in indices or _identifies_records(name, type_, train, records, targets))
        ):
            message = (
                f"{name} identifies rows and is left out. To keep it, give it a type in data.types."
            )
            findings.append(Finding("identifier", name, message))
        elif names.is_identifier(name) and train[name].nunique() >= FEWEST_ROWS:
            notes.append(
                f"{name} looks like an identifier that repeats. If rows that share one belong "
                "together, name it in split.group, or they will stand on both sides of the split."
            )
        elif name not in stated and _is_unexplained_counter(name, type_, records):
            notes.append(
                f"{name} rises by one from row to row, and is kept as a measurement. "
                "If it only counts the rows, add it to data.ignore."
            )
    return findings, notes


def _identifies_records(
    name: str, type_: ColumnType, rows: pd.DataFrame, records: pd.DataFrame, targets: list[str]
) -> bool:
    if not _identifies(name, type_, records, targets):
        return False
    # In a table of few distinct rows, any column may be all that tells them apart.
    others = records.drop(columns=[name, *targets])
    return _identifies(name, type_, rows, targets) or others.duplicated().mean() < 1 - NEARLY_ALL


def _identifies(name: str, type_: ColumnType, rows: pd.DataFrame, targets: list[str]) -> bool:
    values = rows[name].dropna()
    if len(values) < max(len(rows) / 2, 2) or values.nunique() < NEARLY_ALL * len(values):
        return False
    is_whole = type_ == "number" and bool((values == np.floor(values)).all())
    if names.is_identifier(name):
        return type_ != "date" and (is_whole or type_ != "number")
    is_counter_name = names.says_only(name, names.COUNTER) or name == "#"
    if type_ == "category":
        return is_counter_name or len(values) >= FEWEST_ROWS
    if not is_whole or names.is_measure(name) or values.between(*YEARS).all():
        return False
    if is_counter_name and _fills_its_range(values):
        return True
    if len(values) < FEWEST_ROWS:
        return False
    # The values alone can't tell a counter from a series of doses, or a code from an amount.
    known = rows[rows[name].notna()]
    if _counts_rows(values):
        return all(_is_sorted(known[t]) or not _goes_with(values, known[t]) for t in targets)
    return _is_code(values) and not any(_goes_with(values, known[t]) for t in targets)


def _is_unexplained_counter(name: str, type_: ColumnType, rows: pd.DataFrame) -> bool:
    if type_ != "number" or names.is_measure(name) or len(rows) < FEWEST_ROWS:
        return False
    return _counts_rows(rows[name]) and not rows[name].between(*YEARS).all()


def _fills_its_range(values: pd.Series) -> bool:
    return bool(values.is_unique and len(values) >= LEAST_FILL * (values.max() - values.min() + 1))


def _counts_rows(values: pd.Series) -> bool:
    is_in_order = values.is_monotonic_increasing and (values % 1 == 0).all()
    return bool(is_in_order and _fills_its_range(values))


def _is_code(values: pd.Series) -> bool:
    """Long numbers of one length, given to the last digit."""
    digits = {len(str(int(end))) for end in (values.min(), values.max())}
    return (
        values.min() > 0
        and len(digits) == 1
        and digits.pop() in CODE_DIGITS
        and (values % 10 == 0).mean() < 0.5
        and not any(values.between(*times).all() for times in UNIX_TIMES)
    )


def _is_sorted(target: pd.Series) -> bool:
    """In a file that was sorted by its target, a counter gives the answer away."""
    target = target.dropna()
    runs = (target != target.shift()).sum()
    is_monotonic = target.is_monotonic_increasing or target.is_monotonic_decreasing
    return bool(is_monotonic if target.dtype.kind == "f" else runs == target.nunique())


def _goes_with(values: pd.Series, target: pd.Series) -> bool:
    """Whether rows that are neighbours in the column have like targets, or the target a trend."""
    ordered = target.iloc[np.argsort(values.to_numpy(), kind="stable")].dropna()
    truth = ordered.rank().to_frame() if ordered.dtype.kind == "f" else pd.get_dummies(ordered)
    centred = (truth - truth.mean()).to_numpy(float)
    if not (spread := np.square(centred).sum()):
        return False
    ramp = np.linspace(-1, 1, len(centred))
    trend = np.sqrt(np.square(ramp @ centred).sum() / (ramp @ ramp) / spread)
    likeness = (centred[1:] * centred[:-1]).sum() / spread
    return bool(max(trend, likeness) * np.sqrt(len(centred)) > BEYOND_CHANCE)
