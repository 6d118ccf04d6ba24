"""Weka's ARFF files, dense and sparse."""

import re
from collections.abc import Collection

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.decoding import decode
from etabli.data.tables.readers.delimited import lines_of
from etabli.data.tables.readers.table import Table, check_size, from_frame
from etabli.settings.sections import ReadOptions

ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
# The library knows no dates, and cuts 2.5 to 2 where a file wrongly declares integers.
DECLARED = re.compile(r"""(@attribute)\s+('.*?'|".*?"|\S+)\s+(?:(date\b.*)|integer\b.*)""", re.I)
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
        table = from_frame(frame.astype(dict.fromkeys(numbers, float)))
    except (arff.ArffException, ValueError, IndexError) as error:
        raise EtabliError(f"the ARFF file can't be read: {_cause(error)}") from None
    if len(rows) == len(frame):
        table.cells.index = pd.Index(list(rows))
    declared = zip(table.cells, loaded["attributes"], strict=True)
    table.categories = [name for name, (_, type_) in declared if isinstance(type_, list)]
    table.notes = notes
    return table


def _understood(line: str) -> str:
    if match := DECLARED.fullmatch(line):
        return f"{match[1]} {match[2]} {'string' if match[3] else 'numeric'}"
    return re.sub(r"^(@\w+)\s+", r"\1 ", line)


def _cause(error: Exception) -> str:
    try:
        return str(error)
    except (TypeError, ValueError):  # its messages are formats, which a % in the data breaks
        return f"line {getattr(error, 'line', '?')} does not fit the attributes."
