"""Delimited text to rows, with the habits of the programs that write it undone."""

import re
from collections.abc import Collection

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.fields import ONE_COLUMN, WHITESPACE, split_lines
from etabli.data.tables.readers.fixed_width import fixed_width_rows
from etabli.data.tables.readers.separators import SAMPLE_LINES, comment_lines, find_separator
from etabli.data.tables.readers.table import Row, is_figure, name_key, tidy
from etabli.settings.sections import FIXED_WIDTH

SEPARATOR_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
QUOTED_LINE = re.compile(r'"((?:[^"]|"")*)"')


def delimited_rows(
    text: str, separator: str | None, names: Collection[str]
) -> tuple[list[Row], str]:
    """Split text into rows. `names` are columns expected in the header, which settle a doubt."""
    lines = lines_of(text)
    if hint := SEPARATOR_HINT.fullmatch(tidy(lines[0]) or lines[0]):
        separator, lines[0] = separator or hint[1], ""
    if is_wrapped(lines):
        lines = [x[1:-1].replace('""', '"') if QUOTED_LINE.fullmatch(x) else x for x in lines]
    keys = {name_key(name) for name in names}
    found = separator or find_separator(lines, keys)
    if separator == FIXED_WIDTH or (not separator and _may_be_lined_up(lines, found)):
        if rows := fixed_width_rows(lines, comment_lines(lines), bool(separator), keys):
            return rows, FIXED_WIDTH
        if separator:
            raise EtabliError("data.separator: no columns are lined up here.", option="separator")
    rows = split_lines(lines, found)
    _uncomment_header(rows)
    _name_row_names(rows, lines, found)
    return rows, found


def _may_be_lined_up(lines: list[str], separator: str) -> bool:
    start = comment_lines(lines)
    sample = "\n".join(lines[start : start + SAMPLE_LINES])
    has_commas_in_values = separator == "," and not re.search(r",  | ,|,$|,[^\d ]", sample, re.M)
    return (
        (separator in (WHITESPACE, ONE_COLUMN) or has_commas_in_values)
        and "  " in sample
        and not re.search(r'["\t]', sample)
    )


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def is_wrapped(lines: list[str]) -> bool:
    """A spreadsheet that opened the file as one column saves each whole line in quotes."""
    sample = [x for x in lines[:SAMPLE_LINES] if x and not SEPARATOR_HINT.fullmatch(x)]
    return bool(sample) and all(
        QUOTED_LINE.fullmatch(x) and re.search('[;,\t]""|""[;,\t]', x) for x in sample
    )


def _uncomment_header(rows: list[Row]) -> None:
    """NumPy and gnuplot write the names as a last comment above the numbers."""
    start = next((n for n, (_, row) in enumerate(rows) if not row[0].startswith("#")), 0)
    if start and all(is_figure(cell.strip()) for cell in rows[start][1]):
        line, (first, *rest) = rows[start - 1]
        names = rest if first == "#" else [first[2:], *rest] if first.startswith("# ") else []
        if len(names) == len(rows[start][1]) > 1:
            rows[start - 1] = line, names


def _name_row_names(rows: list[Row], lines: list[str], separator: str) -> None:
    """R starts each row with its quoted name, and leaves that column out of the header.

    Without quotes or tabs, a header that is one name short is an error: the rows may have slipped.
    """
    below = rows[1:SAMPLE_LINES]
    if (
        len({fields[0] for _, fields in below}) == len(below) > 1
        and all(len(fields) == len(rows[0][1]) + 1 for _, fields in below)
        and (separator == "\t" or all(lines[n - 1].startswith('"') for n, _ in rows[:SAMPLE_LINES]))
        and any(fields[-1] for _, fields in below)
    ):
        rows[0][1].insert(0, "")
