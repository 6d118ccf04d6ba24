"""The reader of Weka's ARFF files, both dense and sparse."""

import re
from collections.abc import Collection
from contextlib import suppress

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.decoding import decode
from etabli.data.tables.readers.delimited import split_into_lines
from etabli.data.tables.readers.table import Table, check_size, from_frame
from etabli.settings.sections import ReadOptions

ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
DECLARATION = re.compile(r"""@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
BEFORE_COMMENT = re.compile(
    r"""(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[^%\s]|\s(?!%)|(?<=\S)%)*+"""
)
DATE_PARTS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
WEIGHT = re.compile(r",\s*\{[\d.eE+-]+\}$")


def read_arff(content: bytes, options: ReadOptions, _: Collection[str]) -> Table:
    """Read an ARFF file as a table, with its nominal attributes marked as categories."""
    import arff

    text, notes = decode(content, options.encoding)
    lines = [_simplify_line(line.strip()) for line in split_into_lines(text)]
    width = sum(line.lower().startswith("@attribute") for line in lines)
    rows = {number: line for number, line in enumerate(lines, 1) if line and line[0] not in "%@"}
    check_size(len(rows), width, sum(line.count(",") + 1 for line in rows.values()), options.limits)
    if weighted := [number for number, line in rows.items() if WEIGHT.search(line)]:
        raise EtabliError(
            f"line {weighted[0]} ends in a weight, and ARFF weights are not supported. "
            "Remove the weights in braces."
        )
    try:
        loaded = arff.load(lines)
        frame = pd.DataFrame(loaded["data"], columns=[name for name, _ in loaded["attributes"]])
        numbers = [name for name, type_ in loaded["attributes"] if type_ in ("NUMERIC", "REAL")]
        table = from_frame(
            _parse_declared_dates(
                frame.astype(dict.fromkeys(numbers, float)), split_into_lines(text)
            )
        )
    except (arff.ArffException, ValueError, IndexError) as error:
        raise EtabliError(f"the ARFF file can't be read: {_describe_error(error)}") from None
    if len(rows) == len(frame):
        table.cells.index = pd.Index(list(rows))
    declared = zip(table.cells, loaded["attributes"], strict=True)
    table.categories = [name for name, (_, type_) in declared if isinstance(type_, list)]
    table.notes = notes
    return table


def _simplify_line(line: str) -> str:
    """Rewrite a line so that the `arff` library can parse it.

    Weka accepts trailing comments, tabs, numeric ranges and dates, and the library does not.
    """
    if "%" in line and (code := BEFORE_COMMENT.match(line)):
        line = code[0].rstrip()
    if match := DECLARATION.fullmatch(line):
        name, type_ = match.groups()
        # The library would also truncate 2.5 to 2 if a file wrongly declared integers.
        type_ = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", type_)
        return f"@attribute {name} {re.sub(r'(?i)^date.*', 'string', type_)}"
    if line.startswith("@"):
        return " ".join(line.split(maxsplit=1))
    return line if "," in line or line.startswith("{") else line.replace("\t", ",")


def _parse_declared_dates(frame: pd.DataFrame, lines: list[str]) -> pd.DataFrame:
    """Parse the date columns that declare a format. Modifies and returns `frame`.

    The format says whether the day or the month is first. A column that does not fit it stays text.
    """
    declared = [match[2] for line in lines if (match := DECLARATION.fullmatch(line.strip()))]
    for name, type_ in zip(list(frame), declared, strict=True):
        if stated := re.match(r"""(?i)date\s+["']?((?:[-/.: ]|yyyy|mm|dd|hh|ss)+)["']?$""", type_):
            pattern = re.sub("|".join(DATE_PARTS), lambda part: DATE_PARTS[part[0]], stated[1])
            with suppress(ValueError):
                frame[name] = pd.to_datetime(frame[name], format=pattern)
    return frame


def _describe_error(error: Exception) -> str:
    """Return the error's message, or a simple one if the library fails to format it."""
    try:
        return str(error)
    except (TypeError, ValueError):  # A % in the data breaks the library's message template.
        return f"line {getattr(error, 'line', '?')} does not fit the attributes."
