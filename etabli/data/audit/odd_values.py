"""Values that stand far apart from their column, and columns that hardly have values.

Every row is looked at, since a wild value harms on either side.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import counted, listing
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.dataset import Dataset
from etabli.data.tables.readers.table import as_text
from etabli.data.wild_values import depths_of, tame_range
from etabli.settings.sections import ColumnType

FEWEST_ROWS = 20
FEWEST_OTHERS, MANY_OTHERS = 4, 10  # distinct values, to judge a gap by
MOST_MARKS = 3  # distinct values at one end: 997, 998 and 999 come together
REPEATED = 3  # rows. A real extreme seldom has the very same value so often
NINES = re.compile(r"-9|-?(9+[789]|8{3,}|7{3,})(\.9+)?|-?(32767|32768|65535|214748364[78])")
STOCK_DATES = re.compile(r"\d{4}-(01-01|12-31)|1899-12-30|9999-.*")


def mostly_missing(train: pd.DataFrame, types: dict[str, ColumnType]) -> list[Finding]:
    gaps = train[list(types)].isna().sum()
    return [
        Finding(
            "mostly_missing",
            str(name),
            f"{name} is missing in {np.floor(100 * count / len(train)):.0f}% of the training rows, "
            "so models learn mostly whether it is there. Unless that is wanted, add it to "
            "data.ignore.",
            int(count),
        )
        for name, count in gaps[gaps > len(train) / 2].items()
    ]


def odd_values(dataset: Dataset, names: list[str]) -> list[Finding]:
    findings = []
    for name in names:
        column = dataset.rows[name]
        if column.dtype.kind not in "fM" or column.count() < FEWEST_ROWS:
            continue
        is_mark = _at_either_end(column, _placeholders)
        is_outlier = _is_wild(column.mask(is_mark))
        usual = column[~is_mark & ~is_outlier]
        if is_mark.any():
            codes = _codes(column[is_mark])
            message = (
                f"{_where(dataset, name, is_mark, usual)} That looks like a code for a missing "
                f"value. If it is, write {_setting(name, codes)}. If it is a real value, add "
                f"placeholder:{name} to evaluate.accept."
            )
            reason = f"that looks like a missing-value code in {counted(is_mark.sum(), 'row')}"
            # A target has no indicator to keep a real value, and its rows would be left out.
            is_safe = (
                name not in dataset.schema.targets and not dataset.schema.columns[name].is_made
            )
            remedy = Remedy(f"data.missing.{name}", codes, reason) if is_safe else None
            findings.append(Finding("placeholder", name, message, int(is_mark.sum()), remedy))
        if is_outlier.any():
            fate = "Scaling clips such a value to that range. " * (
                name not in dataset.schema.targets
            )
            message = (
                f"{_where(dataset, name, is_outlier, usual)} {fate}If it is a mistake, correct "
                f"it, or write {_setting(name, _codes(column[is_outlier]))}."
            )
            findings.append(Finding("outlier", name, message, int(is_outlier.sum())))
    return findings


def _is_wild(column: pd.Series) -> np.ndarray:
    numbers = column if column.dtype.kind == "f" else (column - column.min()).dt.total_seconds()
    low, high = tame_range(numbers.dropna().to_numpy())
    return np.asarray((numbers < low) | (numbers > high))


def _codes(values: pd.Series) -> list[Any]:
    """List the distinct values as params.yaml would hold them."""
    if values.dtype.kind == "M":
        return _spelt(values)
    return [int(one) if one.is_integer() else one for one in sorted(set(values.tolist()))]


def _setting(name: str, codes: list[Any]) -> str:
    return f"data.missing: {{{name}: [{listing(map(json.dumps, codes), 5)}]}}"


def _at_either_end(column: pd.Series, count_odd: Callable[[pd.Series], int]) -> np.ndarray:
    counts = column.value_counts().sort_index()
    odd = []
    if len(counts) > FEWEST_OTHERS:
        for ordered in (counts, counts[::-1]):
            odd += list(ordered.index[: count_odd(ordered)])
    return column.isin(odd).to_numpy() if odd else np.zeros(len(column), bool)


def _placeholders(counts: pd.Series) -> int:
    """How many of the first values are marks. `counts` has each value's rows, from one end."""
    depths, found = depths_of(counts.index.to_numpy()), 0
    for size in range(1, min(MOST_MARKS, len(counts) - FEWEST_OTHERS) + 1):
        marks, others = counts.iloc[:size], counts.iloc[size:]
        gap, width = depths[size - 1] - depths[size], 2 * (depths[size] - np.median(depths[size:]))
        is_repeated, is_varied = marks.min() >= REPEATED, len(others) >= MANY_OTHERS
        texts = [as_text(value) for value in marks.index]
        if (
            marks.index.dtype.kind == "f"
            and (marks.index % 1).any()
            and not NINES.fullmatch(texts[0])
        ):
            break  # nobody types a mark with decimals, where scaling gives 0 many
        if marks.index.dtype.kind == "M":
            is_stock = all(STOCK_DATES.fullmatch(text[:10]) for text in texts)
            is_odd = gap >= width and (is_stock or (is_repeated and is_varied and size == 1))
        elif marks.index.max() < 0 <= others.index.min():
            is_stock = all(NINES.fullmatch(text) for text in texts)
            is_odd = (is_stock or is_repeated) and _is_below_zero_alone(gap, others)
        elif all(NINES.fullmatch(text) for text in texts):
            # Prices end in 99 too, so a lone one must be long.
            is_odd = gap >= width / 2 if is_repeated else gap >= width and len(texts[0]) > 3
        else:  # but 0 is a real value wherever it stands
            is_mark = size == 1 and is_repeated and is_varied and marks.index[0] != 0
            is_odd = is_mark and gap >= 2 * width
        found = size if is_odd else found
    return found


def _is_below_zero_alone(gap: float, others: pd.Series) -> bool:
    """Whether a negative value is no mere next step, in a column that otherwise has none."""
    values = others.index.to_numpy()
    lower, upper = np.percentile(values, [25, 75])
    return bool(gap >= (upper - lower) / 10 and gap > 5 * np.median(np.diff(values[:MANY_OTHERS])))


def _where(dataset: Dataset, name: str, is_odd: np.ndarray, usual: pd.Series) -> str:
    column, first_of_test = dataset.rows[name], len(is_odd) - dataset.source.test_rows
    lines = [
        f"{column.index[row]}{' of the test file' if row >= first_of_test else ''}"
        for row in np.flatnonzero(is_odd)
    ]
    return (
        f"{name} is {listing(_spelt(column[is_odd]), 5)} in {counted(len(lines), 'row')} "
        f"({'line' if len(lines) == 1 else 'lines'} {listing(lines, 5)}), where its other values "
        f"run from {as_text(usual.min())} to {as_text(usual.max())}."
    )


def _spelt(values: pd.Series) -> list[str]:
    return [as_text(value) for value in values.drop_duplicates().sort_values()]
