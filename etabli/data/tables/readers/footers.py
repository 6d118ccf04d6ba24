"""Rows below or among the data that are not data: comments, repeated headers, totals, notes."""

import itertools
import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from etabli.data.tables.columns.numbers import read_numbers
from etabli.data.tables.readers.row_shapes import (
    SAMPLE_ROWS,
    figure_columns,
    filled,
    is_word,
    quoted,
    skipped,
)
from etabli.data.tables.readers.table import Row

SUMMARY = re.compile(
    r"(grand |sub)?(tota(ls?|le|al)|sum|somme|summe|gesamt|all|average|avg|mean|moyenne)\W*",
    re.IGNORECASE,
)
MOST_SUMMARY_ROWS = 3

Earlier = Callable[[], Iterable[pd.DataFrame]]


def without_asides(
    body: list[Row], header: list[str] | None, width: int, notes: list[str]
) -> list[Row]:
    kept = []
    for row in body:
        if row[1] == header and width > 1:
            notes.append(skipped(row, "a repeat of the header"))
        elif len(row[1]) != width and row[1][0].startswith(("#", "```")):
            notes.append(skipped(row, "a comment"))
        else:
            kept.append(row)
    return kept


def without_footers(kept: list[Row], width: int, notes: list[str], earlier: Earlier) -> list[Row]:
    """`earlier` gives the pieces of the table that stand above these rows."""
    figures = figure_columns([fields for _, fields in kept[:SAMPLE_ROWS]], width)
    while (
        len(kept) > 1 and width > 1 and (not any(kept[-1][1]) or _is_footnote(kept[-1][1], figures))
    ):
        if any((row := kept.pop())[1]):
            notes.append(skipped(row, "a footnote"))
    for count in range(MOST_SUMMARY_ROWS, 0, -1):
        data, last = kept[:-count], kept[-count:]
        if len(data) > 1 and all(_sums_up(fields, data, figures, earlier) for _, fields in last):
            notes.extend(skipped(row, "a total or a mean") for row in last)
            return data
    if len(kept) > 1 and _is_called_a_summary(kept[-1][1], kept[:-1]):
        notes.append(
            f"Kept line {kept[-1][0]}, which is not the sum of the others: {quoted(kept[-1])}."
        )
    return kept


def _is_footnote(row: list[str], figures: list[int]) -> bool:
    is_a_sentence = filled(row) == 1 and is_word(row[0]) and " " in row[0]
    return is_a_sentence and (0 in figures or len(row) == 1 or ": " in row[0])


def _is_called_a_summary(row: list[str], data: list[Row]) -> bool:
    index, cell = next(((index, cell) for index, cell in enumerate(row) if cell), (0, ""))
    return bool(SUMMARY.fullmatch(cell)) and all(
        one[index : index + 1] != [cell] for _, one in data
    )


def _sums_up(row: list[str], data: list[Row], figures: list[int], earlier: Earlier) -> bool:
    """The arithmetic decides, since a company may be called Total."""
    is_called = _is_called_a_summary(row, data)
    has_no_word = not row[0] and 0 not in figures and not any(map(is_word, row))
    columns = [c for c in figures if c < len(row) and row[c] and not is_word(row[c])]
    if not columns or not (is_called or has_no_word):
        return False
    last = pd.DataFrame(
        [[*fields, *[""] * len(row)][: len(row)] for _, fields in data], dtype="str"
    )
    # For each column and each decimal mark.
    totals, counts = np.zeros((2, len(columns), 2))
    for piece in itertools.chain(earlier(), [last]):
        values = np.array([_both_ways(piece[column]) for column in columns])
        totals, counts = totals + np.nansum(values, 2), counts + np.isfinite(values).sum(2)
    stated = _both_ways([row[column] for column in columns]).T
    candidates = [totals, totals / counts.clip(1)] if is_called else [totals]
    matches = (np.isclose(candidates, stated, 0.01) & (stated != 0)).any(axis=(0, 2)).sum()
    return bool(2 * matches >= len(columns) if is_called else matches == len(columns))


def _both_ways(cells: Iterable[str]) -> np.ndarray:
    codes, distinct = pd.factorize(pd.Index(cells, dtype="str"))
    numbers = read_numbers(distinct)
    return np.array([numbers.point, numbers.comma])[:, codes]
