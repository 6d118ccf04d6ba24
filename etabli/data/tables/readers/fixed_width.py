"""The reader of fixed-width text, in which a cell may hold spaces or be empty."""

import itertools
import re

import numpy as np

from etabli.data.tables.readers.row_shapes import SAMPLE_ROWS
from etabli.data.tables.readers.table import Row, is_figure, name_key

MOST_TITLES = 20
LONGEST_LINE = 5_000


def split_fixed_width(
    lines: list[str], start: int, is_stated: bool, keys: set[str]
) -> list[Row] | None:
    """Split the lines into fixed-width rows, or return None if no columns line up.

    Unless the user stated the format (`is_stated`), also returns None if splitting at spaces works
    as well. The first `start` lines are comments, and `keys` are those of the expected column
    names.
    """
    numbered = [(number, line.rstrip()) for number, line in enumerate(lines, 1) if line.strip()]
    first = sum(number <= start for number, _ in numbered)
    stop = len(numbered)
    while stop > max(first + 3, len(numbered) - 5) and "  " not in numbered[stop - 1][1]:
        stop -= 1  # This line is a footnote.
    for top in range(first, min(first + MOST_TITLES, stop - 1)):
        if _find_column_starts(
            [line for _, line in numbered[top:stop][:SAMPLE_ROWS]], is_stated, keys
        ):
            table = [line for _, line in numbered[top:stop]]
            is_even = len({len(line.split()) for line in table}) == 1
            if (is_even and not is_stated) or not (
                cuts := _find_column_starts(table, is_stated, keys)
            ):
                return None
            return [
                (number, _cut_line(line, cuts) if index >= top and _fits(line, cuts) else [line])
                for index, (number, line) in enumerate(numbered)
            ]
    return None


def _find_column_starts(lines: list[str], is_stated: bool, keys: set[str]) -> list[int]:
    """Return the position at which each column after the first starts, or [] if none line up."""
    if (width := max(map(len, lines))) > LONGEST_LINE:
        return []
    has_character = np.zeros(width, bool)
    for line in lines:
        has_character[: len(line)] |= np.frombuffer(
            line.encode("utf-32-le", "replace"), "<u4"
        ) != ord(" ")
    runs = [match.span() for match in re.finditer(b"\x01+", has_character.tobytes())]
    cuts = [
        run[0]
        for previous_run, run in itertools.pairwise(runs)
        if _are_apart(lines, previous_run, run, keys)
    ]
    cells = [cell for line in lines[:SAMPLE_ROWS] for cell in _cut_line(line, cuts)]
    is_padded = is_stated or (len(lines) > 2 and any("  " in line.strip() for line in lines))
    return cuts if is_padded and not any("  " in cell for cell in cells) else []


def _are_apart(
    lines: list[str], before: tuple[int, int], after: tuple[int, int], keys: set[str]
) -> bool:
    """Return whether two neighbouring runs of character positions are separate columns.

    A single space between them is not enough, since it may be inside a column's name or inside each
    of its values.
    """
    if after[0] - before[1] > 1:
        return True
    left, right = (
        [line[slice(*run)].strip() for line in lines[:SAMPLE_ROWS]] for run in (before, after)
    )
    if not any(left[1:]) or not any(right[1:]):  # This is an empty column, or half of a name.
        return name_key(left[0]) in keys and name_key(right[0]) in keys
    if left[0] and right[0]:  # These are two names, or two values.
        return True
    if right[0]:
        return all(map(str.isdigit, left[1:]))  # A column of row numbers has no name.
    are_numbers = all(re.fullmatch(r"-?[\d.,]*", cell) for cell in left[1:])  # This excludes dates.
    return (are_numbers or is_figure(left[0])) and any(map(is_figure, right))


def _fits(line: str, cuts: list[int]) -> bool:
    """Return whether no text in the line runs across a column boundary."""
    return not any(line[cut - 1 : cut].strip() for cut in cuts)


def _cut_line(line: str, cuts: list[int]) -> list[str]:
    """Cut a line at the column boundaries, and strip each cell."""
    return [line[start:stop].strip() for start, stop in itertools.pairwise([0, *cuts, None])]
