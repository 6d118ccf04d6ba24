"""Lines of delimited text to fields, stray quotes included."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from etabli.data.tables.readers.table import Row

WHITESPACE = " "
ONE_COLUMN = "\n"
WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')

csv.field_size_limit(2**31 - 1)


def split_lines(lines: list[str], separator: str) -> list[Row]:
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if separator == WHITESPACE:
        return [(n, [q.replace('""', '"') or w for q, w in WORD.findall(x)]) for n, x in numbered]
    rows: list[Row] = []
    spanning = []
    for start, stop, fields in _records(lines, separator):
        if stop - start > 1:
            spanning.append((len(rows), start, stop))
        if len(fields) > 1 or (fields and fields[0].strip()):
            rows.append((start + 1, fields))
    if spanning:
        _restore_swallowed_rows(rows, spanning, lines, separator)
    return rows


def _records(lines: list[str], separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Follow the CSV standard, and read on its own any line whose quotes break it."""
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
            yield start, start + 1, _lenient_fields(lines[start], separator)
            start += 1


@cache
def _field_pattern(separator: str, has_escapes: bool) -> re.Pattern[str]:
    mark, escape = re.escape(separator), r'\\"|' if has_escapes else ""
    return re.compile(rf'(?: *"((?:{escape}""|[^"])*)" *|([^{mark}]*)){mark}')


def _lenient_fields(line: str, separator: str) -> list[str]:
    """Quotes count only where they enclose a whole field; elsewhere they are text."""
    fields = _field_pattern(separator, line.count('\\"') > 1).findall(line + separator)
    return [re.sub(r'["\\]"', '"', quoted) or bare for quoted, bare in fields]


def _restore_swallowed_rows(
    rows: list[Row], spanning: list[tuple[int, int, int]], lines: list[str], separator: str
) -> None:
    """Two stray quotes pass for one value of many lines. Its lines then look like other rows."""
    indices = {index for index, _, _ in spanning}
    plain = [fields for index, (_, fields) in enumerate(rows) if index not in indices][:5000]
    width = Counter(map(len, plain)).most_common(1)[0][0] if plain else 0
    plain = [row for row in plain if len(row) == width]
    # Only columns of numbers or of a few labels can tell a row from a line of prose.
    shapes = {c: {_shape(row[c]) for row in plain} for c in range(width)}
    known = {c: seen for c, seen in shapes.items() if len(seen) <= 1 + len(plain) / 2}

    def is_a_row(fields: list[str]) -> bool:
        return sum(_shape(fields[c]) in seen for c, seen in known.items()) > 0.75 * len(known)

    for index, start, stop in reversed(spanning):
        numbers = [number for number in range(start, stop) if lines[number].strip()]
        pieces = [(number + 1, _lenient_fields(lines[number], separator)) for number in numbers]
        if width > 1 and all(len(fields) == width for _, fields in pieces):
            is_valid = len(rows[index][1]) == width
            if not is_valid or all(is_a_row(fields) for _, fields in pieces):
                rows[index : index + 1] = pieces


def _shape(field: str) -> str:
    return re.sub(r"\d+", "0", field.strip())
