"""Splitting of delimited text into rows, allowing for the quirks of Excel, R and NumPy."""

import re
from collections.abc import Collection

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.fields import ONE_COLUMN, WHITESPACE, split_lines
from etabli.data.tables.readers.fixed_width import split_fixed_width
from etabli.data.tables.readers.separators import SAMPLE_LINES, count_comment_lines, find_separator
from etabli.data.tables.readers.table import Row, is_figure, name_key, tidy
from etabli.settings.sections import FIXED_WIDTH

SEPARATOR_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
QUOTED_LINE = re.compile(r'"((?:[^"]|"")*)"')


def split_delimited_text(
    text: str, separator: str | None, names: Collection[str]
) -> tuple[list[Row], str]:
    """Split text into rows, and return them with the separator that was used.

    If `separator` is None, it is detected, with the help of `names`, the columns expected in the
    header.
    """
    lines = split_into_lines(text)
    if hint := SEPARATOR_HINT.fullmatch(tidy(lines[0]) or lines[0]):
        separator, lines[0] = separator or hint[1], ""
    if is_wrapped(lines):
        lines = [
            line[1:-1].replace('""', '"') if QUOTED_LINE.fullmatch(line) else line for line in lines
        ]
    keys = {name_key(name) for name in names}
    chosen_separator = separator or find_separator(lines, keys)
    if separator == FIXED_WIDTH or (not separator and _may_be_lined_up(lines, chosen_separator)):
        if rows := split_fixed_width(lines, count_comment_lines(lines), bool(separator), keys):
            return rows, FIXED_WIDTH
        if separator:
            raise EtabliError(
                "data.separator: no columns are lined up in this file, so it cannot be read as "
                "fixed-width. Name the character between its fields, or remove the setting.",
                option="separator",
            )
    rows = split_lines(lines, chosen_separator)
    _uncomment_header(rows)
    _pad_header_for_row_names(rows, lines, chosen_separator)
    return rows, chosen_separator


def _may_be_lined_up(lines: list[str], separator: str) -> bool:
    """Return whether the text may be fixed-width, given the separator that was detected."""
    start = count_comment_lines(lines)
    sample = "\n".join(lines[start : start + SAMPLE_LINES])
    has_commas_in_values = separator == "," and not re.search(r",  | ,|,$|,[^\d ]", sample, re.M)
    return (
        (separator in (WHITESPACE, ONE_COLUMN) or has_commas_in_values)
        and "  " in sample
        and not re.search(r'["\t]', sample)
    )


def split_into_lines(text: str) -> list[str]:
    """Split text into lines at Unix, Windows and old Mac line endings."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def is_wrapped(lines: list[str]) -> bool:
    """Return whether each whole line is wrapped in quotes.

    A spreadsheet saves a file like that after it has opened the file as a single column.
    """
    sample = [line for line in lines[:SAMPLE_LINES] if line and not SEPARATOR_HINT.fullmatch(line)]
    return bool(sample) and all(
        QUOTED_LINE.fullmatch(line) and re.search('[;,\t]""|""[;,\t]', line) for line in sample
    )


def _uncomment_header(rows: list[Row]) -> None:
    """Turn the last comment above the numbers into the header, if it fits. Modifies `rows`.

    NumPy and gnuplot write the column names as a comment.
    """
    start = next((n for n, (_, row) in enumerate(rows) if not row[0].startswith("#")), 0)
    if start and all(is_figure(cell.strip()) for cell in rows[start][1]):
        line, (first, *rest) = rows[start - 1]
        names = rest if first == "#" else [first[2:], *rest] if first.startswith("# ") else []
        if len(names) == len(rows[start][1]) > 1:
            rows[start - 1] = line, names


def _pad_header_for_row_names(rows: list[Row], lines: list[str], separator: str) -> None:
    """Add an empty header cell above the row names that R writes. Modifies `rows`.

    R starts each row with its quoted name, and leaves that column out of the header. Without quotes
    or tabs, a header that is one name short stays an error, since the values may have shifted.
    """
    below = rows[1:SAMPLE_LINES]
    if (
        len({fields[0] for _, fields in below}) == len(below) > 1
        and all(len(fields) == len(rows[0][1]) + 1 for _, fields in below)
        and (separator == "\t" or all(lines[n - 1].startswith('"') for n, _ in rows[:SAMPLE_LINES]))
        and any(fields[-1] for _, fields in below)
    ):
        rows[0][1].insert(0, "")
