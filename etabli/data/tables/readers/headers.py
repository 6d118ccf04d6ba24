"""Detection of the rows at the top of a table: titles, the header and further headings."""

import re
from collections import Counter
from collections.abc import Collection

import pandas as pd

from etabli.data.tables.columns.dates import read_dates
from etabli.data.tables.readers.row_shapes import (
    SAMPLE_ROWS,
    count_filled,
    figure_columns,
    is_word,
    note_skipped_row,
)
from etabli.data.tables.readers.table import Row, is_figure, name_key

MOST_TITLE_ROWS, MOST_HEADING_ROWS, FEWEST_METADATA_ROWS = 50, 4, 3
FEWEST_ANSWERS = 20
SURVEY_HEADINGS = {"Response", "Open-Ended Response"}
QUALTRICS = '{"ImportId"'  # Qualtrics writes this in its third row, below the questions.
UNNAMED = re.compile(r"column_\d+")

Fields = list[str]


def split_header(
    rows: list[Row], width: int, stated: bool | None, names: Collection[str], notes: list[str]
) -> tuple[list[Row], Fields | None, list[Row]]:
    """Split the rows into titles, the header (None if there is none) and the body.

    `stated` is data.header. Further heading rows, such as units, are dropped, and a note on each is
    appended to `notes`.
    """
    top = [fields for _, fields in rows[:SAMPLE_ROWS]]
    named_index = (
        None if stated is False else _find_row_with_names(top[:1] if width == 1 else top, names)
    )
    start = _find_first_table_row(top, width) if named_index is None else named_index
    first, below = top[start], top[start + 1 :]
    figures = figure_columns(below, width)
    has_header = stated
    if has_header is None:
        has_header = named_index is not None or _looks_like_header(first, below, figures, names)
    if not has_header:
        return rows[:start], None, rows[start:]
    body, heading_count = rows[start + 1 :], 0
    while len(rest := below[heading_count:]) > 1 and (
        (is_survey := _is_survey_subheader(first, rest[0], rest[1:], figures))
        or _is_more_heading(rest[0], rest[1:], figures)
    ):
        if is_survey:  # A choice that nobody ticked must still be kept as a column.
            first = [
                heading or ("Unnamed: 0" if any(rest[0][index : index + 1]) else "")
                for index, heading in enumerate(first)
            ]
        heading_count += 1
    if heading_count and (metadata_count := _count_metadata_rows(below)):
        heading_count = metadata_count
    elif (
        heading_count > MOST_HEADING_ROWS
    ):  # So many rows are data, whatever their cells look like.
        heading_count = 0
    notes += [note_skipped_row(row, "units or further headings") for row in body[:heading_count]]
    return rows[:start], first, body[heading_count:]


def _count_metadata_rows(rows: list[Fields]) -> int:
    """Count the first rows that start with a word, such as Unit, above a column of dates.

    Returns 0 if there are too few or too many of them to be metadata.
    """
    count = next((number for number, row in enumerate(rows) if not is_word(row[0])), len(rows))
    if count < FEWEST_METADATA_ROWS or count > len(rows) / 2:
        return 0
    later = pd.Index([row[0] for row in rows[count : count + FEWEST_ANSWERS]], dtype="str")
    return count if read_dates(later).readable.all() else 0


def is_numbering(row: Fields) -> bool:
    """Return whether the row is the 0, 1, 2, … that pandas writes above unnamed columns."""
    cells = row[1:] if not row[0] else row
    return len(cells) > 2 and cells == [str(index) for index in range(len(cells))]


def _has_recurring_word(row: Fields, below: list[Fields]) -> bool:
    """Return whether any word in the row also occurs further down in the same column."""
    return any(
        is_word(cell) and any(other[index : index + 1] == [cell] for other in below)
        for index, cell in enumerate(row)
    )


def _find_row_with_names(top: list[Fields], names: Collection[str]) -> int | None:
    """Return the index of the row that holds the most expected column names.

    Returns None if no row holds any, or if the match looks like data: the name recurs in other
    rows, or there are data rows above it.
    """
    keys = {name_key(name) for name in names}
    hits = [len(keys & set(map(name_key, row))) for row in top[:MOST_TITLE_ROWS]]
    if not max(hits):
        return None
    # A title may equal the target's name. Of two such rows, the fuller one is the header.
    index = max(range(len(hits)), key=lambda index: (hits[index], count_filled(top[index])))
    repeats = sum(bool(hit) and row != top[index] for hit, row in zip(hits, top, strict=False))
    is_a_value = repeats > 1 and hits[index] == 1
    has_data_above = any(
        len(row) == len(top[index]) and count_filled(row) == len(row) and any(map(is_figure, row))
        for row in top[:index]
    )
    return None if is_a_value or (has_data_above and len(top[index]) > 2) else index


def _find_first_table_row(top: list[Fields], width: int) -> int:
    """Return the index of the first row that is not a title or a comment."""
    usual_filled = sorted(map(count_filled, top))[len(top) // 2]
    for index, row in enumerate(top[: min(len(top) - 1, MOST_TITLE_ROWS)]):
        following, figures = top[index + 1], figure_columns(top[index + 2 :], width)
        over_header = count_filled(row) < count_filled(following) and _has_words(following, figures)
        if over_header and all(row[1:]) and len(row) > 1 and _count_metadata_rows(top[index + 1 :]):
            return index  # This is a header that leaves its date column unnamed.
        is_alone = count_filled(row) == 1 < usual_filled
        is_title = is_alone and is_word(max(row)) and not _has_recurring_word(row, top[index + 2 :])
        # A short line that starts with a number or a date is a broken row, not a title.
        is_broken = len(row) > 1 and is_figure(row[0])
        is_short = (len(row) < width - 1 or (len(row) < width and is_alone)) and not is_broken
        is_comment = row[0].startswith("#") and len(row) != width
        if not (is_title or is_comment or over_header or is_short):
            return index
    return min(len(top) - 1, MOST_TITLE_ROWS)


def _has_words(row: Fields, figures: list[int]) -> bool:
    """Return whether the row has a word in most of the numeric or date columns."""
    return 2 * sum(is_word(row[column]) for column in figures if column < len(row)) > len(figures)


def _looks_like_header(
    first: Fields, below: list[Fields], figures: list[int], names: Collection[str]
) -> bool:
    """Return whether the first row is a header, judged from the rows below and from `names`."""
    if _has_words(first, figures):
        return True
    if names and all(map(UNNAMED.fullmatch, names)):
        return False
    if is_numbering(first) and first not in below:
        # The row 0, 1, 2, … is a header, unless the data consists of those same numbers.
        cells = {cell for row in below for cell in row[not first[0] :]}
        return not cells <= set(first)
    if len(names) > 1:
        return False  # The caller knows the column names, and none of them is in this row.
    if not below:
        return not any(map(is_figure, first))
    over_figures = [first[column] for column in figures if column < len(first)]
    return not _has_recurring_word(first, below) and (
        any(map(is_word, over_figures)) or not any(map(is_figure, over_figures))
    )


def _is_more_heading(row: Fields, below: list[Fields], figures: list[int]) -> bool:
    """Return whether a row below the header holds units, descriptions or a line of dashes.

    A first data row with a few missing or mistyped values does not count.
    """
    if re.fullmatch(r"[-=:+]*--[-=:+]*", "".join(row)) and "--" in max(row, key=len):
        return True
    over_figures = [row[column] for column in figures if column < len(row) and row[column]]
    if not over_figures or not all(is_word(cell) or cell == "-" for cell in over_figures):
        return False
    if len(over_figures) == count_filled(row):
        is_lone_unit = len(row) > 2 and is_word(over_figures[0])
        return is_lone_unit or 2 * len(over_figures) > len(figures) or len(over_figures) > 1
    return sum(map(is_word, over_figures)) == len(figures) and not _has_recurring_word(row, below)


def _is_survey_subheader(
    header: Fields, row: Fields, below: list[Fields], figures: list[int]
) -> bool:
    """Return whether the row is the second header of a survey export.

    None of its cells may be a response, except the name of a tick box.
    """

    def answers(index: int) -> Counter[str]:
        """Count the responses in one column, ignoring case."""
        return Counter(
            fields[index].casefold() for fields in below if index < len(fields) and fields[index]
        )

    # A question with several tick boxes has one heading, above the first of its columns.
    has_boxes = any(cell and not title for title, cell in zip(header[1:], row[1:], strict=False))
    survey_columns = [
        index
        for index, cell in enumerate(row)
        if cell in SURVEY_HEADINGS and cell.casefold() not in answers(index)
    ]
    if len(survey_columns) + has_boxes > 1 or set(survey_columns) & set(figures):
        return True
    if any(cell.startswith(QUALTRICS) for cell in row + below[0]):
        return True
    unseen_count = 0
    for index, cell in ((index, cell) for index, cell in enumerate(row) if cell):
        responses = answers(index)
        is_new = cell.casefold() not in responses
        if not is_word(cell) or (not is_new and len(responses) > 1):
            return False
        is_closed = index in figures or min(responses.values(), default=0) > 1
        unseen_count += is_new and is_closed and responses.total() >= FEWEST_ANSWERS
    return unseen_count > 1 and (has_boxes or any(any(row[index : index + 1]) for index in figures))
