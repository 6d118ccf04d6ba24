"""Delimited text: which separator it uses, and its fields, stray quotes included."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

from pipeline.core.errors import EtabliError
from pipeline.data.readers.cells import name_key, tidy

WHITESPACE = " "
ONE_COLUMN = "\n"
SEPARATORS = ("\t", ";", "|", ",")
SAMPLE_LINES = 200
SEPARATOR_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')

csv.field_size_limit(2**31 - 1)

Row = tuple[int, list[str]]  # the line on which a row starts, and its fields


def read_rows(text: str, separator: str | None, names: Collection[str]) -> tuple[list[Row], str]:
    """Split text into rows. `names` are columns expected in the header, which settle a doubt."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if hint := SEPARATOR_HINT.fullmatch(tidy(lines[0]) or lines[0]):
        separator, lines[0] = separator or hint[1], ""
    separator = separator or _find_separator(lines, {name_key(name) for name in names})
    return _split(lines, separator), separator


@dataclass
class _Fit:
    separator: str
    width: int
    regular: float  # the share of rows that have this width
    named: int  # how many expected names stand in one row


def _find_separator(lines: list[str], names: set[str]) -> str:
    sample = [line for line in lines[: 5 * SAMPLE_LINES] if line.strip()][:SAMPLE_LINES]
    fits = [_fit(sample, separator, names) for separator in SEPARATORS]
    spaced = _fit(sample, WHITESPACE, names)
    usable = [fit for fit in fits if fit.width > 1 and fit.regular >= 0.5]
    whole_line_is_named = any(name_key(line.strip('"')) in names for line in sample[:1])
    if whole_line_is_named and not any(fit.named for fit in usable):
        return ONE_COLUMN
    if not usable:
        return WHITESPACE if spaced.width > 1 and spaced.regular >= 0.5 else ONE_COLUMN

    # Commas that stand only between digits are decimal or thousands marks if anything else fits.
    commas_in_numbers = not re.search(r"(?<!\d),|,(?!\d)", _unquoted(sample[len(sample) // 2 :]))
    if spaced.width > 1 and _spaces_separate(sample, usable, spaced, commas_in_numbers):
        return WHITESPACE

    def rank(fit: _Fit) -> tuple[int, float, bool, int]:
        is_mark = fit.separator == "," and commas_in_numbers
        return fit.named, fit.regular, not is_mark, fit.width + (fit.separator == "\t") * 1000

    best, *others = sorted(usable, key=rank, reverse=True)
    if others and rank(others[0]) == rank(best):
        raise EtabliError(
            f"both {best.separator!r} and {others[0].separator!r} split every line into "
            f"{best.width} fields. Say which is meant with data.separator."
        )
    return best.separator


def _spaces_separate(sample: list[str], usable: list[_Fit], spaced: _Fit, marks: bool) -> bool:
    """Spaces also stand inside values, so they separate only where the others can't be meant."""
    best = max(usable, key=lambda fit: (fit.named, fit.regular))
    if spaced.regular < best.regular or spaced.named < best.named:
        return False
    if best.separator == ",":
        return (marks and not re.search(r"[^\d\s,.+eE-]", sample[-1].replace('"', ""))) or (
            marks and spaced.regular > best.regular
        )
    # Columns lined up with spaces, and a tab here and there.
    return best.separator == "\t" and all(
        re.search(r"[\d?.] +[-\d?.]", line) and "  " in line for line in sample[-5:]
    )


def _unquoted(lines: list[str]) -> str:
    return re.sub(r'"[^"\n]*"', '""', "\n".join(lines))


def _fit(sample: list[str], separator: str, names: set[str]) -> _Fit:
    rows = [fields for _, fields in _split(sample, separator)]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    # Titles above the table say nothing against a separator.
    start = next((place for place, row in enumerate(rows) if len(row) > 1), 0)
    titles = start if widths[1] == start and start < len(rows) - 1 else 0
    if titles and len(widths) > 1:
        del widths[1]
        width = max(widths, key=lambda width: (widths[width], width))
    named = max((len(names & set(map(name_key, row))) for row in rows[:20] if row[1:]), default=0)
    regular = widths[width] / (len(rows) - titles + titles / 100) if rows else 0
    return _Fit(separator, width, regular, named)


def _split(lines: list[str], separator: str) -> list[Row]:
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
        rest = (lines[place] + "\n" for place in range(first, len(lines)))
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
def _field_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(rf'(?: *"((?:\\"(?!{mark})|""|[^"])*)" *|([^{mark}]*)){mark}')


def _lenient_fields(line: str, separator: str) -> list[str]:
    """Quotes count only where they enclose a whole field; elsewhere they are text."""
    fields = _field_pattern(separator).findall(line + separator)
    return [re.sub(r'["\\]"', '"', quoted) or bare for quoted, bare in fields]


def _restore_swallowed_rows(
    rows: list[Row], spanning: list[tuple[int, int, int]], lines: list[str], separator: str
) -> None:
    """Two stray quotes pass for one value of many lines. Its lines then look like other rows."""
    places = {place for place, _, _ in spanning}
    plain = [fields for place, (_, fields) in enumerate(rows) if place not in places][:5000]
    if not plain:
        return
    width = Counter(map(len, plain)).most_common(1)[0][0]
    known = [{_shape(row[c]) for row in plain if len(row) == width} for c in range(width)]
    for place, start, stop in reversed(spanning):
        pieces = [
            (number + 1, _lenient_fields(lines[number], separator))
            for number in range(start, stop)
            if lines[number].strip()
        ]
        if width > 1 and all(
            len(fields) == width
            and 2 * sum(_shape(f) in seen for f, seen in zip(fields, known, strict=True))
            >= width - 1
            for _, fields in pieces
        ):
            rows[place : place + 1] = pieces


def _shape(field: str) -> str:
    return re.sub(r"\d+", "0", field.strip())
