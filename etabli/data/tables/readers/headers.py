"""The top of a table: titles, the header if there is one, and a second row of headings."""

import re
from collections import Counter
from collections.abc import Collection

import pandas as pd

from etabli.data.tables.columns.dates import read_dates
from etabli.data.tables.readers.row_shapes import (
    SAMPLE_ROWS,
    figure_columns,
    filled,
    is_word,
    skipped,
)
from etabli.data.tables.readers.table import Row, is_figure, name_key

MOST_TITLE_ROWS, MOST_HEADING_ROWS, FEWEST_METADATA_ROWS = 50, 4, 3
FEWEST_ANSWERS = 20
SURVEY_HEADINGS = {"Response", "Open-Ended Response"}
QUALTRICS = '{"ImportId"'  # its third row, below the questions
UNNAMED = re.compile(r"column_\d+")

Fields = list[str]


def split_header(
    rows: list[Row], width: int, stated: bool | None, names: Collection[str], notes: list[str]
) -> tuple[list[Row], Fields | None, list[Row]]:
    """The titles, the header and the body."""
    top = [fields for _, fields in rows[:SAMPLE_ROWS]]
    named = None if stated is False else _named_row(top[:1] if width == 1 else top, names)
    start = _first_table_row(top, width) if named is None else named
    first, below = top[start], top[start + 1 :]
    figures = figure_columns(below, width)
    has_header = stated
    if has_header is None:
        has_header = named is not None or _looks_like_header(first, below, figures, names)
    if not has_header:
        return rows[:start], None, rows[start:]
    body, headings = rows[start + 1 :], 0
    while len(rest := below[headings:]) > 1 and (
        (is_survey := _heads_answers(first, rest[0], rest[1:], figures))
        or _is_more_heading(rest[0], rest[1:], figures)
    ):
        if is_survey:  # a choice that nobody ticked is still a column
            first = [
                x or ("Unnamed: 0" if any(rest[0][n : n + 1]) else "") for n, x in enumerate(first)
            ]
        headings += 1
    if headings and (metadata := _metadata_rows(below)):
        headings = metadata
    elif headings > MOST_HEADING_ROWS:  # so many are data, whatever their cells look like
        headings = 0
    notes += [skipped(row, "units or further headings") for row in body[:headings]]
    return rows[:start], first, body[headings:]


def _metadata_rows(rows: list[Fields]) -> int:
    """Count the first rows that have a label, such as Unit, above a column of dates."""
    count = next((number for number, row in enumerate(rows) if not is_word(row[0])), len(rows))
    if count < FEWEST_METADATA_ROWS or count > len(rows) / 2:
        return 0
    later = pd.Index([row[0] for row in rows[count : count + FEWEST_ANSWERS]], dtype="str")
    return count if read_dates(later).readable.all() else 0


def is_numbering(row: Fields) -> bool:
    """The 0, 1, 2, … that pandas writes over unnamed columns."""
    cells = row[1:] if not row[0] else row
    return len(cells) > 2 and cells == [str(index) for index in range(len(cells))]


def _recurs(row: Fields, below: list[Fields]) -> bool:
    """Whether one of its words is also a value of its column."""
    return any(
        is_word(cell) and any(other[index : index + 1] == [cell] for other in below)
        for index, cell in enumerate(row)
    )


def _named_row(top: list[Fields], names: Collection[str]) -> int | None:
    """The row that holds the most expected names, each of them once in its column."""
    keys = {name_key(name) for name in names}
    hits = [len(keys & set(map(name_key, row))) for row in top[:MOST_TITLE_ROWS]]
    if not max(hits):
        return None
    # A title may be the target's very name: of two such rows, the fuller one is the header.
    index = max(range(len(hits)), key=lambda index: (hits[index], filled(top[index])))
    repeats = sum(bool(hit) and row != top[index] for hit, row in zip(hits, top, strict=False))
    is_a_value = repeats > 1 and hits[index] == 1
    has_data_above = any(
        len(row) == len(top[index]) and filled(row) == len(row) and any(map(is_figure, row))
        for row in top[:index]
    )
    return None if is_a_value or (has_data_above and len(top[index]) > 2) else index


def _first_table_row(top: list[Fields], width: int) -> int:
    usual = sorted(map(filled, top))[len(top) // 2]
    for index, row in enumerate(top[: min(len(top) - 1, MOST_TITLE_ROWS)]):
        following, figures = top[index + 1], figure_columns(top[index + 2 :], width)
        over_header = filled(row) < filled(following) and _has_words(following, figures)
        if over_header and all(row[1:]) and len(row) > 1 and _metadata_rows(top[index + 1 :]):
            return index  # a header that gives its column of dates no name
        is_alone = filled(row) == 1 < usual
        is_title = is_alone and is_word(max(row)) and not _recurs(row, top[index + 2 :])
        # A short line that starts with a figure is a broken row, not a title.
        is_broken = len(row) > 1 and is_figure(row[0])
        is_short = (len(row) < width - 1 or (len(row) < width and is_alone)) and not is_broken
        is_comment = row[0].startswith("#") and len(row) != width
        if not (is_title or is_comment or over_header or is_short):
            return index
    return min(len(top) - 1, MOST_TITLE_ROWS)


def _has_words(row: Fields, figures: list[int]) -> bool:
    """Whether words stand over most of the columns of figures."""
    return 2 * sum(is_word(row[c]) for c in figures if c < len(row)) > len(figures)


def _looks_like_header(
    first: Fields, below: list[Fields], figures: list[int], names: Collection[str]
) -> bool:
    if _has_words(first, figures):
        return True
    if names and all(map(UNNAMED.fullmatch, names)):
        return False
    if is_numbering(first) and first not in below:
        # Unless the table is itself of such small whole numbers.
        cells = {cell for row in below for cell in row[not first[0] :]}
        return not cells <= set(first)
    if len(names) > 1:
        return False  # the caller knows the names, and none of them is here
    if not below:
        return not any(map(is_figure, first))
    numbered = [first[c] for c in figures if c < len(first)]
    return not _recurs(first, below) and (
        any(map(is_word, numbered)) or not any(map(is_figure, numbered))
    )


def _is_more_heading(row: Fields, below: list[Fields], figures: list[int]) -> bool:
    """Units, descriptions or a rule, where a first row with a few gaps or slips is none."""
    if re.fullmatch(r"[-=:+]*--[-=:+]*", "".join(row)) and "--" in max(row, key=len):
        return True
    over_figures = [row[c] for c in figures if c < len(row) and row[c]]
    if not over_figures or not all(is_word(cell) or cell == "-" for cell in over_figures):
        return False
    if len(over_figures) == filled(row):
        is_lone_unit = len(row) > 2 and is_word(over_figures[0])
        return is_lone_unit or 2 * len(over_figures) > len(figures) or len(over_figures) > 1
    return sum(map(is_word, over_figures)) == len(figures) and not _recurs(row, below)


def _heads_answers(header: Fields, row: Fields, below: list[Fields], figures: list[int]) -> bool:
    """A survey's second header. No cell is an answer, but for the name of a box to tick."""

    def answers(index: int) -> Counter[str]:
        return Counter(x[index].casefold() for x in below if index < len(x) and x[index])

    # A question with several boxes has one heading, over the first of them.
    has_boxes = any(cell and not title for title, cell in zip(header[1:], row[1:], strict=False))
    marked = [
        n for n, c in enumerate(row) if c in SURVEY_HEADINGS and c.casefold() not in answers(n)
    ]
    if len(marked) + has_boxes > 1 or set(marked) & set(figures):
        return True
    if any(cell.startswith(QUALTRICS) for cell in row + below[0]):
        return True
    strange = 0
    for index, cell in ((index, cell) for index, cell in enumerate(row) if cell):
        given = answers(index)
        is_new = cell.casefold() not in given
        if not is_word(cell) or (not is_new and len(given) > 1):
            return False
        is_closed = index in figures or min(given.values(), default=0) > 1
        strange += is_new and is_closed and given.total() >= FEWEST_ANSWERS
    return strange > 1 and (has_boxes or any(any(row[n : n + 1]) for n in figures))
