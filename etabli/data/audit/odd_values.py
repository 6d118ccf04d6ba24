"""Values that stand far apart from their column, and columns that hardly have values.

Every row is looked at, since a wild value harms on either side. No finding here changes a model.
"""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from etabli.core.errors import counted, listing
from etabli.data.audit.findings import Finding
from etabli.data.dataset import Dataset
from etabli.data.tables.readers.table import as_text
from etabli.settings.sections import ColumnType

FEWEST_ROWS = 20
FEWEST_OTHERS, MANY_OTHERS = 4, 10  # distinct values, to judge a gap by
MOST_MARKS, MOST_OUTLIERS = 3, 20  # distinct values at one end: 997, 998 and 999 come together
REPEATED = 3  # rows. A real extreme seldom has the very same value so often
RARE = 0.02  # the share of rows past which far values are a population of their own
NINES = re.compile(r"-9|-?(9+[789]|8{3,}|7{3,})(\.9+)?|-?(32767|32768|65535|214748364[78])")
STOCK_DATES = re.compile(r"\d{4}-(01-01|12-31)|1899-12-30|9999-.*")
FARTHER = 8  # times as far from the median as the next value: min-max squeezes the rest so much
# A long tail's gaps, in logarithms and each times its rank, are about equal. One that is so many
# times the mean of the next comes about once in ten thousand columns.
UNLIKELY_GAP, GAPS_COMPARED, LEAST_USUAL_GAP = 12, 20, 0.1
BEYOND_ANY_TAIL = 100  # times as far as the next value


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
        is_outlier = _at_either_end(column.mask(is_mark), _outliers)
        usual = column[~is_mark & ~is_outlier]
        if is_mark.any():
            message = (
                f"{_where(dataset, name, is_mark, usual)} That looks like a mark for a missing "
                f"value. If it is, {_setting(dataset, name, is_mark)}"
            )
            findings.append(Finding("placeholder", name, message, int(is_mark.sum())))
        if is_outlier.any():
            message = (
                f"{_where(dataset, name, is_outlier, usual)} Scaling squeezes them into one point. "
                f"If that is a mistake, correct it, or {_setting(dataset, name, is_outlier)}"
            )
            findings.append(Finding("outlier", name, message, int(is_outlier.sum())))
    return findings


def _at_either_end(column: pd.Series, count_odd: Callable[[pd.Series], int]) -> np.ndarray:
    counts = column.value_counts().sort_index()
    odd = []
    if len(counts) > FEWEST_OTHERS:
        for ordered in (counts, counts[::-1]):
            odd += list(ordered.index[: count_odd(ordered)])
    return column.isin(odd).to_numpy() if odd else np.zeros(len(column), bool)


def _depths(counts: pd.Series) -> np.ndarray:
    """How far each distinct value lies from the middle one, towards the end that comes first."""
    values = counts.index.to_numpy()
    numbers = values.astype("datetime64[s]").astype(float) if values.dtype.kind == "M" else values
    return np.asarray(
        (numbers - numbers[len(numbers) // 2]) * (1 if values[0] > values[-1] else -1)
    )


def _placeholders(counts: pd.Series) -> int:
    """How many of the first values are marks. `counts` has each value's rows, from one end."""
    depths, found = _depths(counts), 0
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


def _outliers(counts: pd.Series) -> int:
    depths = _depths(counts)
    depths = depths[depths > 0]
    gaps, found = -np.diff(np.log(depths[: MOST_OUTLIERS + GAPS_COMPARED + 1])), 0
    for size in np.flatnonzero(gaps[:MOST_OUTLIERS] >= np.log(FARTHER)) + 1:
        if counts.iloc[:size].sum() > max(RARE * counts.sum(), 1) or counts.index[size - 1] == 0:
            break
        # Close to the middle, any two depths differ many times over.
        later = gaps[size : min(size + GAPS_COMPARED, len(depths) // 2)]
        usual = (later * np.arange(size + 1, size + 1 + len(later))).mean() if len(later) else 0
        is_beyond_the_rest = depths[size - 1] >= FARTHER * _half_width(counts.iloc[size:])
        least = min(UNLIKELY_GAP * max(usual, LEAST_USUAL_GAP) / size, np.log(BEYOND_ANY_TAIL))
        if is_beyond_the_rest and gaps[size - 1] >= least:
            found = int(size)
    return found


def _half_width(counts: pd.Series) -> float:
    """Without the few at the other end, which may be odd too."""
    depths = _depths(counts)
    return float(depths[0] - np.percentile(depths, 10, method="higher")) / 2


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


def _setting(dataset: Dataset, name: str, is_odd: np.ndarray) -> str:
    """data.missing holds for every column, so say where else it would take a value."""
    odd = dataset.rows[name][is_odd]
    marks = [f'"{one}"' if odd.dtype.kind == "M" else one for one in _spelt(odd)]
    alike = dataset.rows.drop(columns=name).select_dtypes(odd.dtype)
    others = [other for other, column in alike.items() if column.isin(odd.unique()).any()]
    caution = f" That would also blank it in {listing(others, 5)}." if others else ""
    return f"add {listing(marks, 5)} to data.missing.{caution}"


def _spelt(values: pd.Series) -> list[str]:
    return [as_text(value) for value in values.drop_duplicates().sort_values()]
