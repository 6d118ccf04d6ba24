"""Splitting of delimited lines into fields, even if they have stray quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from etabli.data.tables.readers.table import Row
from etabli.settings.sections import DOUBLE_COLON

WHITESPACE = " "
ONE_COLUMN = "\n"
WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')

csv.field_size_limit(2**31 - 1)


def split_lines(lines: list[str], separator: str) -> list[Row]:
    """Split lines into rows of fields, each with its line number. Blank lines are skipped."""
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if separator == WHITESPACE:
        return [
            (number, [quoted.replace('""', '"') or word for quoted, word in WORD.findall(line)])
            for number, line in numbered
        ]
    if separator == DOUBLE_COLON:
        return [(number, line.split(separator)) for number, line in numbered]
    rows: list[Row] = []
    spanning = []
    for start, stop, fields in _parse_records(lines, separator):
        if stop - start > 1:
            spanning.append((len(rows), start, stop))
        if len(fields) > 1 or (fields and fields[0].strip()):
            rows.append((start + 1, fields))
    if spanning:
        _restore_swallowed_rows(rows, spanning, lines, separator)
    return rows


def _parse_records(lines: list[str], separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each CSV record as (first line index, end line index, fields).

    A line whose quotes break the CSV standard is parsed leniently, on its own.
    """
    delimiter = "\0" if separator == ONE_COLUMN else separator
    start = 0
    while start < len(lines):
        first = start
        rest = (lines[index] + "\n" for index in range(first, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for fields in reader:
                stop = first + reader.line_num
                yield start, stop, fields
                start = stop
        except csv.Error:
            yield start, start + 1, _split_leniently(lines[start], separator)
            start += 1


@cache
def _field_pattern(separator: str, has_escapes: bool) -> re.Pattern[str]:
    """Return a pattern that matches one quoted or bare field and the separator after it."""
    mark, escape = re.escape(separator), r'\\"|' if has_escapes else ""
    return re.compile(rf'(?: *"((?:{escape}""|[^"])*)" *|([^{mark}]*)){mark}')


def _split_leniently(line: str, separator: str) -> list[str]:
    """Split one line, treating quotes as text unless they enclose a whole field."""
    fields = _field_pattern(separator, line.count('\\"') > 1).findall(line + separator)
    return [re.sub(r'["\\]"', '"', quoted) or bare for quoted, bare in fields]


def _restore_swallowed_rows(
    rows: list[Row], spanning: list[tuple[int, int, int]], lines: list[str], separator: str
) -> None:
    """Split up multi-line values that are really several rows. Modifies `rows`.

    Two stray quotes look like one value that spans many lines. The sign of this is that those lines
    look like the other rows.
    """
    indices = {index for index, _, _ in spanning}
    plain = [fields for index, (_, fields) in enumerate(rows) if index not in indices][:5000]
    width = Counter(map(len, plain)).most_common(1)[0][0] if plain else 0
    plain = [row for row in plain if len(row) == width]
    # Only columns of numbers or of a few categories can tell a row from a line of prose.
    shapes = {column: {_mask_digits(row[column]) for row in plain} for column in range(width)}
    known_shapes = {
        column: seen for column, seen in shapes.items() if len(seen) <= 1 + len(plain) / 2
    }

    def is_a_row(fields: list[str]) -> bool:
        """Return whether most of the fields have a shape that their column has in other rows."""
        return sum(
            _mask_digits(fields[column]) in seen for column, seen in known_shapes.items()
        ) > 0.75 * len(known_shapes)

    for index, start, stop in reversed(spanning):
        numbers = [number for number in range(start, stop) if lines[number].strip()]
        pieces = [(number + 1, _split_leniently(lines[number], separator)) for number in numbers]
        if width > 1 and all(len(fields) == width for _, fields in pieces):
            is_valid = len(rows[index][1]) == width
            if not is_valid or all(is_a_row(fields) for _, fields in pieces):
                rows[index : index + 1] = pieces


def _mask_digits(field: str) -> str:
    """Return the stripped field with each run of digits replaced by 0."""
    return re.sub(r"\d+", "0", field.strip())
