"""Detection of outliers, likely missing-value codes and mostly missing columns.

Outliers and codes are looked for in every row, since they do harm on both sides of the split.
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
from etabli.data.wild_values import find_inlier_range, measure_distances_from_middle
from etabli.settings.sections import ColumnType

FEWEST_ROWS = 20
FEWEST_OTHERS, MANY_OTHERS = 4, 10  # The other distinct values needed to judge a gap.
MOST_MARKS = 3  # The most codes at one end of a column, such as 997, 998 and 999.
REPEATED = 3  # A real extreme value seldom occurs in this many rows.
NINES = re.compile(r"-9|-?(9+[789]|8{3,}|7{3,})(\.9+)?|-?(32767|32768|65535|214748364[78])")
STOCK_DATES = re.compile(r"\d{4}-(01-01|12-31)|1899-12-30|9999-.*")


def find_mostly_missing(train: pd.DataFrame, types: dict[str, ColumnType]) -> list[Finding]:
    """Return a finding for each column that is missing in over half of the training rows."""
    missing_counts = train[list(types)].isna().sum()
    return [
        Finding(
            "mostly_missing",
            str(name),
            f"{name} is missing in {np.floor(100 * count / len(train)):.0f}% of the training rows, "
            "so models learn mostly whether it is present. Unless you want that, add it to "
            "data.ignore.",
            int(count),
        )
        for name, count in missing_counts[missing_counts > len(train) / 2].items()
    ]


def find_odd_values(dataset: Dataset, names: list[str]) -> list[Finding]:
    """Return findings on likely missing-value codes and outliers in the number and date columns."""
    findings = []
    for name in names:
        column = dataset.rows[name]
        if column.dtype.kind not in "fM" or column.count() < FEWEST_ROWS:
            continue
        is_code = _flag_at_either_end(column, _count_leading_codes)
        is_outlier = _flag_outliers(column.mask(is_code))
        usual = column[~is_code & ~is_outlier]
        if is_code.any():
            codes = _list_codes(column[is_code])
            message = (
                f"{_describe_odd_cells(dataset, name, is_code, usual)} "
                "That looks like a code for a missing "
                f"value. If it is, write {_format_missing_setting(name, codes)}. "
                "If it is a real value, add "
                f"placeholder:{name} to evaluate.accept."
            )
            reason = f"that looks like a missing-value code in {counted(is_code.sum(), 'row')}"
            # A target or a derived column gets no automatic remedy. A target has no indicator
            # column to preserve a value that is real, and those rows would be left out.
            is_safe = (
                name not in dataset.schema.targets and not dataset.schema.columns[name].is_made
            )
            remedy = Remedy(f"data.missing.{name}", codes, reason) if is_safe else None
            findings.append(Finding("placeholder", name, message, int(is_code.sum()), remedy))
        if is_outlier.any():
            treatment = "Scaling clips such a value to that range. " * (
                name not in dataset.schema.targets
            )
            message = (
                f"{_describe_odd_cells(dataset, name, is_outlier, usual)} "
                f"{treatment}If it is a mistake, "
                "correct it, "
                f"or write {_format_missing_setting(name, _list_codes(column[is_outlier]))}."
            )
            findings.append(Finding("outlier", name, message, int(is_outlier.sum())))
    return findings


def _flag_outliers(column: pd.Series) -> np.ndarray:
    """Return a mask of the extreme outliers in a number or date column."""
    numbers = column if column.dtype.kind == "f" else (column - column.min()).dt.total_seconds()
    low, high = find_inlier_range(numbers.dropna().to_numpy())
    return np.asarray((numbers < low) | (numbers > high))


def _list_codes(values: pd.Series) -> list[Any]:
    """List the distinct values in the form that params.yaml would hold them."""
    if values.dtype.kind == "M":
        return _format_distinct(values)
    return [int(value) if value.is_integer() else value for value in sorted(set(values.tolist()))]


def _format_missing_setting(name: str, codes: list[Any]) -> str:
    """Return the data.missing setting that declares these codes for a column, as text."""
    return f"data.missing: {{{name}: [{listing(map(json.dumps, codes), 5)}]}}"


def _flag_at_either_end(column: pd.Series, count_odd: Callable[[pd.Series], int]) -> np.ndarray:
    """Return a mask of the cells whose values `count_odd` flags at the low or the high end.

    `count_odd` takes the value counts, sorted from one end, and returns how many leading values to
    flag.
    """
    counts = column.value_counts().sort_index()
    odd = []
    if len(counts) > FEWEST_OTHERS:
        for ordered in (counts, counts[::-1]):
            odd += list(ordered.index[: count_odd(ordered)])
    return column.isin(odd).to_numpy() if odd else np.zeros(len(column), bool)


def _count_leading_codes(counts: pd.Series) -> int:
    """Return how many of the first values look like missing-value codes.

    `counts` has the number of rows of each value, sorted from one end.
    """
    distances, code_count = measure_distances_from_middle(counts.index.to_numpy()), 0
    for size in range(1, min(MOST_MARKS, len(counts) - FEWEST_OTHERS) + 1):
        candidates, others = counts.iloc[:size], counts.iloc[size:]
        gap, width = (
            distances[size - 1] - distances[size],
            2 * (distances[size] - np.median(distances[size:])),
        )
        is_repeated, is_varied = candidates.min() >= REPEATED, len(others) >= MANY_OTHERS
        texts = [as_text(value) for value in candidates.index]
        if (
            candidates.index.dtype.kind == "f"
            and (candidates.index % 1).any()
            and not NINES.fullmatch(texts[0])
        ):
            # Nobody types a code with decimals, but scaling can turn 0 into such a value.
            break
        if candidates.index.dtype.kind == "M":
            is_common_code = all(STOCK_DATES.fullmatch(text[:10]) for text in texts)
            is_odd = gap >= width and (is_common_code or (is_repeated and is_varied and size == 1))
        elif candidates.index.max() < 0 <= others.index.min():
            is_common_code = all(NINES.fullmatch(text) for text in texts)
            is_odd = (is_common_code or is_repeated) and _is_isolated_negative(gap, others)
        elif all(NINES.fullmatch(text) for text in texts):
            # Prices end in 99 too, so a code that does not repeat must have more than 3 characters.
            is_odd = gap >= width / 2 if is_repeated else gap >= width and len(texts[0]) > 3
        else:  # Any other repeated value may be a code, except 0, which is always real.
            may_be_code = size == 1 and is_repeated and is_varied and candidates.index[0] != 0
            is_odd = may_be_code and gap >= 2 * width
        code_count = size if is_odd else code_count
    return code_count


def _is_isolated_negative(gap: float, others: pd.Series) -> bool:
    """Return whether a negative value is far below the others, and not just the next step down.

    `others` has the counts of the other values, none of which is negative. `gap` is the distance to
    the lowest of them.
    """
    values = others.index.to_numpy()
    lower, upper = np.percentile(values, [25, 75])
    return bool(gap >= (upper - lower) / 10 and gap > 5 * np.median(np.diff(values[:MANY_OTHERS])))


def _describe_odd_cells(dataset: Dataset, name: str, is_odd: np.ndarray, usual: pd.Series) -> str:
    """Return a sentence with the odd values, their line numbers and the range of the others."""
    column, first_of_test = dataset.rows[name], len(is_odd) - dataset.source.test_rows
    lines = [
        f"{column.index[row]}{' of the test file' if row >= first_of_test else ''}"
        for row in np.flatnonzero(is_odd)
    ]
    return (
        f"{name} is {listing(_format_distinct(column[is_odd]), 5)} in {counted(len(lines), 'row')} "
        f"({'line' if len(lines) == 1 else 'lines'} {listing(lines, 5)}), while its other values "
        f"run from {as_text(usual.min())} to {as_text(usual.max())}."
    )


def _format_distinct(values: pd.Series) -> list[str]:
    """Return the distinct values as text, in sorted order."""
    return [as_text(value) for value in values.drop_duplicates().sort_values()]
