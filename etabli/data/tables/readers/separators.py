"""Detection of a text's field separator: the character that splits its lines most evenly."""

import re
from collections import Counter
from dataclasses import dataclass

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.fields import ONE_COLUMN, WHITESPACE, split_lines
from etabli.data.tables.readers.row_shapes import COMMENT
from etabli.data.tables.readers.table import name_key
from etabli.settings.sections import DOUBLE_COLON

SEPARATORS = ("\t", ";", "|", ",")
SAMPLE_LINES = 200
COLON_SEPARATED = re.compile(r"\w+::[^,;\t]*::|\d+::.*::")
ONLY_NUMBERS = re.compile(r'(\s*([-+]?[\d.,]+([eE][-+]?\d+)?|\?|NA|"")(?!\S))+\s*')


@dataclass
class _Fit:
    """A measure of how well one separator splits the sampled lines."""

    separator: str
    width: int
    regular: float  # the share of rows that have this width
    named: int  # the largest number of expected column names in one row


def find_separator(lines: list[str], names: set[str]) -> str:
    """Return the separator that best splits the lines, or WHITESPACE or ONE_COLUMN.

    `names` are the keys of the expected column names. Raises an error if two separators fit equally
    well.
    """
    start = max(count_comment_lines(lines) - 1, 0)  # The last comment may be the header.
    sample = [line for line in lines[start : start + 5 * SAMPLE_LINES] if line.strip()][
        :SAMPLE_LINES
    ]
    if sample and all(map(COLON_SEPARATED.match, sample)):  # whatever else its titles hold
        return DOUBLE_COLON
    fits = [_measure_fit(sample, separator, names) for separator in SEPARATORS]
    spaced = _measure_fit(sample, WHITESPACE, names)
    usable = [fit for fit in fits if fit.width > 1 and fit.regular >= 0.5]
    if not any(re.search(r"[^,;\s]\t", line) for line in sample):  # Tabs only pad the fields.
        usable = [fit for fit in usable if fit.separator != "\t"] or usable
    whole_line_is_named = any(name_key(line.strip('"')) in names for line in sample[:1])
    if whole_line_is_named and not any(fit.named for fit in usable):
        return ONE_COLUMN
    if not usable:
        return WHITESPACE if spaced.width > 1 and spaced.regular >= 0.5 else ONE_COLUMN

    # If another separator fits, commas that are always between digits are part of the numbers.
    commas_in_numbers = not re.search(
        r"(?<!\d),|,(?!\d)", _remove_quoted_text(sample[len(sample) // 2 :])
    )
    if spaced.width > 1 and _is_space_separated(sample, usable, spaced, commas_in_numbers):
        return WHITESPACE

    def rank(fit: _Fit) -> tuple[int, float, bool, bool, int]:
        """Return a sort key that is larger for a more likely separator."""
        is_mark = fit.separator == "," and commas_in_numbers
        return fit.named, fit.regular, not is_mark, fit.separator == "\t", fit.width

    best, *others = sorted(usable, key=rank, reverse=True)
    if others and rank(others[0]) == rank(best):
        raise EtabliError(
            f"both {best.separator!r} and {others[0].separator!r} split every line into "
            f"{best.width} fields. Say which is meant with data.separator.",
            option="separator",
        )
    return best.separator


def count_comment_lines(lines: list[str]) -> int:
    """Count the comment and blank lines at the top. If all lines are such, return 0.

    A file that seems to hold only comments is treated as data.
    """
    return next(
        (
            index
            for index, line in enumerate(lines)
            if line.strip() and not line.startswith(COMMENT)
        ),
        0,
    )


def _is_space_separated(
    sample: list[str], usable: list[_Fit], spaced: _Fit, commas_in_numbers: bool
) -> bool:
    """Return whether spaces are the separator, and not one of the `usable` candidates.

    Spaces also occur inside values, so they win only if the others cannot be meant.
    """
    best = max(usable, key=lambda fit: (fit.named, fit.regular))
    if spaced.regular < best.regular or spaced.named < best.named:
        return False
    if best.separator == ",":
        return (
            commas_in_numbers and not re.search(r"[^\d\s,.+eE-]", sample[-1].replace('"', ""))
        ) or (commas_in_numbers and spaced.regular > best.regular)
    # The columns may be lined up with spaces, with an occasional tab among them.
    last = _remove_quoted_text(sample[len(sample) // 2 :]).splitlines()
    is_closer = spaced.width > best.width or spaced.regular > best.regular
    if best.separator != "\t" or not is_closer:
        return False
    is_aligned = all(re.search(r"[\d?.] +[-\d?.]", line) and "  " in line for line in last)
    return is_aligned or all(map(ONLY_NUMBERS.fullmatch, last))


def _remove_quoted_text(lines: list[str]) -> str:
    """Join the lines into one text, with the content of all quotes removed."""
    return re.sub(r'"[^"\n]*"', '""', "\n".join(lines))


def _measure_fit(sample: list[str], separator: str, names: set[str]) -> _Fit:
    """Measure how evenly a separator splits the sample, and how many expected names it finds."""
    rows = [fields for _, fields in split_lines(sample, separator)]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    # Titles above the table have one field, which must not count against a separator.
    start = next((index for index, row in enumerate(rows) if len(row) > 1), 0)
    titles = start if widths[1] == start and start < len(rows) - 1 else 0
    if titles and len(widths) > 1:
        del widths[1]
        width = max(widths, key=lambda width: (widths[width], width))
    named = max((len(names & set(map(name_key, row))) for row in rows[:20] if row[1:]), default=0)
    regular = widths[width] / (len(rows) - titles + titles / 100) if rows else 0
    is_header = named and start < len(rows) and not names.isdisjoint(map(name_key, rows[start]))
    if is_header and separator != WHITESPACE and len(rows[start]) == max(widths) > width:
        width, regular = max(widths), max(regular, 0.5)  # Rows may omit their empty last cells.
    return _Fit(separator, width, regular, named)
