"""Removal of rows that are not data: comments, repeated headers, totals and footnotes."""

import itertools
import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from etabli.data.tables.columns.numbers import read_numbers
from etabli.data.tables.readers.row_shapes import (
    SAMPLE_ROWS,
    count_filled,
    figure_columns,
    is_word,
    note_skipped_row,
    quote_row,
)
from etabli.data.tables.readers.table import Row

SUMMARY = re.compile(
    r"(grand |sub)?(tota(ls?|le|al)|sum|somme|summe|gesamt|all|average|avg|mean|moyenne)\W*",
    re.IGNORECASE,
)
MOST_SUMMARY_ROWS = 3

Earlier = Callable[[], Iterable[pd.DataFrame]]


def drop_comments_and_repeated_headers(
    body: list[Row], header: list[str] | None, width: int, notes: list[str]
) -> list[Row]:
    """Return the rows without comments and repeats of the header. Appends to `notes`."""
    kept = []
    for row in body:
        if row[1] == header and width > 1:
            notes.append(note_skipped_row(row, "a repeat of the header"))
        elif len(row[1]) != width and row[1][0].startswith(("#", "```")):
            notes.append(note_skipped_row(row, "a comment"))
        else:
            kept.append(row)
    return kept


def drop_footers(kept: list[Row], width: int, notes: list[str], earlier: Earlier) -> list[Row]:
    """Return the rows without the footnotes, totals and means at the end. Appends to `notes`.

    `earlier` gives the pieces of the table above these rows, which are needed to check a total.
    Footnotes are popped from `kept` itself.
    """
    figures = figure_columns([fields for _, fields in kept[:SAMPLE_ROWS]], width)
    while (
        len(kept) > 1 and width > 1 and (not any(kept[-1][1]) or _is_footnote(kept[-1][1], figures))
    ):
        if any((row := kept.pop())[1]):
            notes.append(note_skipped_row(row, "a footnote"))
    for count in range(MOST_SUMMARY_ROWS, 0, -1):
        data, last = kept[:-count], kept[-count:]
        if len(data) > 1 and all(
            _is_summary_row(fields, data, figures, earlier) for _, fields in last
        ):
            notes.extend(note_skipped_row(row, "a total or a mean") for row in last)
            return data
    if len(kept) > 1 and _is_called_a_summary(kept[-1][1], kept[:-1]):
        notes.append(
            f"Kept line {kept[-1][0]}, which is not the sum of the others: {quote_row(kept[-1])}."
        )
    return kept


def _is_footnote(row: list[str], figures: list[int]) -> bool:
    """Return whether the row is a lone sentence that cannot be a value of the first column."""
    is_a_sentence = count_filled(row) == 1 and is_word(row[0]) and " " in row[0]
    return is_a_sentence and (0 in figures or len(row) == 1 or ": " in row[0])


def _is_called_a_summary(row: list[str], data: list[Row]) -> bool:
    """Return whether the row's first value is a word such as Total that no other row has there."""
    index, cell = next(((index, cell) for index, cell in enumerate(row) if cell), (0, ""))
    return bool(SUMMARY.fullmatch(cell)) and all(
        fields[index : index + 1] != [cell] for _, fields in data
    )


def _is_summary_row(row: list[str], data: list[Row], figures: list[int], earlier: Earlier) -> bool:
    """Return whether the row holds the totals or the means of the rows above it.

    The arithmetic is checked, since a company may be called Total.
    """
    is_called_a_summary = _is_called_a_summary(row, data)
    has_no_word = not row[0] and 0 not in figures and not any(map(is_word, row))
    columns = [
        column
        for column in figures
        if column < len(row) and row[column] and not is_word(row[column])
    ]
    if not columns or not (is_called_a_summary or has_no_word):
        return False
    last = pd.DataFrame(
        [[*fields, *[""] * len(row)][: len(row)] for _, fields in data], dtype="str"
    )
    # There is one total and one count for each column and each decimal mark.
    totals, counts = np.zeros((2, len(columns), 2))
    for piece in itertools.chain(earlier(), [last]):
        values = np.array([_parse_with_both_decimals(piece[column]) for column in columns])
        totals, counts = totals + np.nansum(values, 2), counts + np.isfinite(values).sum(2)
    stated = _parse_with_both_decimals([row[column] for column in columns]).T
    candidates = [totals, totals / counts.clip(1)] if is_called_a_summary else [totals]
    matches = (np.isclose(candidates, stated, 0.01) & (stated != 0)).any(axis=(0, 2)).sum()
    return bool(2 * matches >= len(columns) if is_called_a_summary else matches == len(columns))


def _parse_with_both_decimals(cells: Iterable[str]) -> np.ndarray:
    """Parse the cells as numbers twice: row 0 with a decimal point, and row 1 with a comma."""
    codes, distinct = pd.factorize(pd.Index(cells, dtype="str"))
    numbers = read_numbers(distinct)
    return np.array([numbers.point, numbers.comma])[:, codes]
