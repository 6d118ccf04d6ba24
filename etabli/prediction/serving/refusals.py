"""The errors that a server returns. They say where a fault is, and never quote a value."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.quoted_cells import WITHHELD, redact_quotes
from etabli.data.row_notes import RowNote

MOST_ERRORS = 100
LINE = re.compile(r"\bline (\d+)")
# A number or date that a message gives without quotes, other than the number of a line.
BARE_VALUE = re.compile(r"(?<!line )(?<![\w.])\d+(?:[-/.,:]\d+)+")
Fault = dict[str, Any]


class RequestError(Exception):
    """A request that is refused, with its HTTP status and its faults."""

    def __init__(self, faults: Iterable[Fault] | str, status: int = 422) -> None:
        listed = [make_fault(faults)] if isinstance(faults, str) else list(faults)
        self.faults = sorted(listed, key=lambda fault: fault["row"] or 0)[:MOST_ERRORS]
        self.status = status


def make_fault(message: str, row: int | None = None, column: str | None = None) -> Fault:
    """Return one entry of `errors`. Rows are counted from 0."""
    return {"row": row, "column": column, "message": message}


def list_faults(notes: Iterable[str], lines: pd.Index, is_strict: bool) -> list[Fault]:
    """List the faults in the notes about the rows on these lines, and if strict the mild doubts."""
    return [
        make_fault(note.reason, int(row), note.column)
        for note in notes
        if isinstance(note, RowNote) and (note.is_fault or is_strict)
        for row in np.flatnonzero(lines.isin(note.lines))[:MOST_ERRORS]
    ]


def locate_error(error: EtabliError | str, lines: pd.Index, columns: Collection[str]) -> Fault:
    """Return a reader's message as a fault, with the row and the column that it names, if any."""
    message = BARE_VALUE.sub(WITHHELD, redact_quotes(str(error), columns))
    line = LINE.search(message)
    rows = np.flatnonzero(lines.isin([int(line[1])] if line else []))
    column = next((name for name in columns if repr(name) in message), None)
    return make_fault(message, int(rows[0]) if len(rows) else None, column)
