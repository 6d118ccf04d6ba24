"""Detection of constant and identifier columns, from which nothing general can be learned."""

import numpy as np
import pandas as pd

from etabli.data import column_names as names
from etabli.data.audit.findings import Finding
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.tables.columns.dates import YEARS
from etabli.settings.sections import ColumnType

UNIX_TIMES = [(9.4e8, 2.2e9), (9.4e11, 2.2e12)]  # 2000 to 2039, in seconds and in milliseconds.
FEWEST_ROWS = 20  # With fewer rows, any column may have all distinct values by chance.
NEARLY_ALL = 0.9  # Below 1, since a few identifiers occur twice in real files.
LEAST_FILL = 0.3  # The share of its range that a counter fills, even with rows removed.
CODE_DIGITS = range(9, 16)  # The lengths of telephone and account numbers.
BEYOND_CHANCE = 3.3  # In standard errors. Chance reaches this once in a thousand times.


def find_useless_columns(
    train: pd.DataFrame,
    types: dict[str, ColumnType],
    stated: set[str],
    targets: list[str],
    indices: set[str],
) -> tuple[list[Finding], list[str]]:
    """Return findings on the constant and identifier columns, and notes on doubtful columns.

    The notes are about identifiers that repeat, and about counters that are kept. A column whose
    type the user has `stated` is never taken for an identifier. `indices` are the index columns
    that pandas or R wrote.
    """
    findings, notes = [], []
    if not types:
        return [], []
    # Duplicate rows would hide that a column has a different value in every record.
    is_copy = pd.util.hash_pandas_object(train[list(types)], index=False).duplicated()
    records, train = train.loc[~is_copy.to_numpy(), [*types, *targets]], train[[*types, *targets]]
    for name, type_ in types.items():
        if train[name].nunique(dropna=False) == 1:
            problem = "is empty" if train[name].isna().all() else "has one value"
            message = f"{name} {problem} in all training rows and is left out."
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
                "together, name it in split.group, or they will be on both sides of the split."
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
    """Return whether a column is an identifier of the `records`, the rows without duplicates.

    It must also identify all the `rows`, or else the other columns must tell the records apart.
    """
    if not _is_identifier_column(name, type_, records, targets):
        return False
    # In a table with few distinct rows, any column may be the only one that tells them apart.
    others = records.drop(columns=[name, *targets])
    return (
        _is_identifier_column(name, type_, rows, targets)
        or others.duplicated().mean() < 1 - NEARLY_ALL
    )


def _is_identifier_column(
    name: str, type_: ColumnType, rows: pd.DataFrame, targets: list[str]
) -> bool:
    """Return whether a column's name and its nearly unique values show it to be an identifier."""
    values = rows[name].dropna()
    if len(values) < max(len(rows) / 2, 2) or values.nunique() < NEARLY_ALL * len(values):
        return False
    is_whole = type_ == "number" and bool((values == np.floor(values)).all())
    if names.is_identifier(name):
        return type_ != "date" and (is_whole or type_ != "number")
    is_counter_name = names.has_only_words(name, names.COUNTER) or name == "#"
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
    if _is_row_counter(values):
        return all(
            _is_sorted(known[target]) or not _is_related_to_target(values, known[target])
            for target in targets
        )
    return _is_code(values) and not any(
        _is_related_to_target(values, known[target]) for target in targets
    )


def _is_unexplained_counter(name: str, type_: ColumnType, rows: pd.DataFrame) -> bool:
    """Return whether a column counts up like a row number, but is not named as a measurement.

    A column of years does not count.
    """
    if type_ != "number" or names.is_measure(name) or len(rows) < FEWEST_ROWS:
        return False
    return _is_row_counter(rows[name]) and not rows[name].between(*YEARS).all()


def _fills_its_range(values: pd.Series) -> bool:
    """Return whether the values are unique, and cover much of the whole numbers in their range."""
    return bool(values.is_unique and len(values) >= LEAST_FILL * (values.max() - values.min() + 1))


def _is_row_counter(values: pd.Series) -> bool:
    """Return whether the values look like row numbers: whole, increasing and with few gaps."""
    is_in_order = values.is_monotonic_increasing and (values % 1 == 0).all()
    return bool(is_in_order and _fills_its_range(values))


def _is_code(values: pd.Series) -> bool:
    """Return whether the values look like codes, such as account numbers.

    Those are long numbers of one length that are not rounded and are not Unix times.
    """
    digits = {len(str(int(end))) for end in (values.min(), values.max())}
    return (
        values.min() > 0
        and len(digits) == 1
        and digits.pop() in CODE_DIGITS
        and (values % 10 == 0).mean() < 0.5
        and not any(values.between(*times).all() for times in UNIX_TIMES)
    )


def _is_sorted(target: pd.Series) -> bool:
    """Return whether the rows are sorted by the target, so that a counter would reveal it."""
    target = target.dropna()
    runs = (target != target.shift()).sum()
    is_monotonic = target.is_monotonic_increasing or target.is_monotonic_decreasing
    return bool(is_monotonic if target.dtype.kind == "f" else runs == target.nunique())


def _is_related_to_target(values: pd.Series, target: pd.Series) -> bool:
    """Return whether the target is related to the column beyond chance.

    It is if the target has a trend along the column, or is similar for neighbouring values.
    """
    ordered = target.iloc[np.argsort(values.to_numpy(), kind="stable")].dropna()
    truth = ordered.rank().to_frame() if ordered.dtype.kind == "f" else pd.get_dummies(ordered)
    centred = (truth - truth.mean()).to_numpy(float)
    if not (spread := np.square(centred).sum()):
        return False
    ramp = np.linspace(-1, 1, len(centred))
    trend = np.sqrt(np.square(ramp @ centred).sum() / (ramp @ ramp) / spread)
    likeness = (centred[1:] * centred[:-1]).sum() / spread
    return bool(max(trend, likeness) * np.sqrt(len(centred)) > BEYOND_CHANCE)
