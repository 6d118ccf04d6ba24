"""Weka's ARFF files, dense and sparse."""

import re
from collections.abc import Collection
from contextlib import suppress

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.decoding import decode
from etabli.data.tables.readers.delimited import lines_of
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
    import arff

    text, notes = decode(content, options.encoding)
    lines = [_understood(line.strip()) for line in lines_of(text)]
    width = sum(line.lower().startswith("@attribute") for line in lines)
    rows = {n: line for n, line in enumerate(lines, 1) if line and line[0] not in "%@"}
    check_size(len(rows), width, sum(line.count(",") + 1 for line in rows.values()), options.limits)
    if weighted := [number for number, line in rows.items() if WEIGHT.search(line)]:
        raise EtabliError(f"line {weighted[0]} ends in a weight. Remove the weights in braces.")
    try:
        loaded = arff.load(lines)
        frame = pd.DataFrame(loaded["data"], columns=[name for name, _ in loaded["attributes"]])
        numbers = [name for name, type_ in loaded["attributes"] if type_ in ("NUMERIC", "REAL")]
        table = from_frame(_with_dates(frame.astype(dict.fromkeys(numbers, float)), lines_of(text)))
    except (arff.ArffException, ValueError, IndexError) as error:
        raise EtabliError(f"the ARFF file can't be read: {_cause(error)}") from None
    if len(rows) == len(frame):
        table.cells.index = pd.Index(list(rows))
    declared = zip(table.cells, loaded["attributes"], strict=True)
    table.categories = [name for name, (_, type_) in declared if isinstance(type_, list)]
    table.notes = notes
    return table


def _understood(line: str) -> str:
    """What Weka takes and the library does not: comments at the end, tabs, ranges and dates."""
    if "%" in line and (code := BEFORE_COMMENT.match(line)):
        line = code[0].rstrip()
    if match := DECLARATION.fullmatch(line):
        name, type_ = match.groups()
        # It would also cut 2.5 to 2, where a file wrongly declares integers.
        type_ = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", type_)
        return f"@attribute {name} {re.sub(r'(?i)^date.*', 'string', type_)}"
    if line.startswith("@"):
        return " ".join(line.split(maxsplit=1))
    return line if "," in line or line.startswith("{") else line.replace("\t", ",")


def _with_dates(frame: pd.DataFrame, lines: list[str]) -> pd.DataFrame:
    """A declared pattern says whether the day or the month is first."""
    declared = [match[2] for line in lines if (match := DECLARATION.fullmatch(line.strip()))]
    for name, type_ in zip(list(frame), declared, strict=True):
        if stated := re.match(r"""(?i)date\s+["']?((?:[-/.: ]|yyyy|mm|dd|hh|ss)+)["']?$""", type_):
            pattern = re.sub("|".join(DATE_PARTS), lambda part: DATE_PARTS[part[0]], stated[1])
            with suppress(ValueError):
                frame[name] = pd.to_datetime(frame[name], format=pattern)
    return frame


def _cause(error: Exception) -> str:
    try:
        return str(error)
    except (TypeError, ValueError):  # its messages are formats, which a % in the data breaks
        return f"line {getattr(error, 'line', '?')} does not fit the attributes."
