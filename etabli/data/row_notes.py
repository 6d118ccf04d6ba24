"""Warnings that know which rows they are about, so that each row can be given its own."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError


class RowNote(str):
    """A warning about a whole file, which also says what is the matter with some of its rows."""

    lines: np.ndarray
    column: str | None
    reason: str  # a sentence about one such row, which quotes none of its values
    is_fault: bool  # whether such a row can't be predicted soundly, as opposed to a mild doubt


def note_rows(
    message: str, lines: Any, column: str | None, reason: str, is_fault: bool = False
) -> RowNote:
    """Return a warning with the text `message` about the rows on these lines."""
    note = RowNote(message)
    note.lines, note.column, note.reason = np.asarray(lines), column, reason
    note.is_fault = is_fault
    return note


def prefix_note(file: str, note: str) -> str:
    """Return a note with a file's name in front. A note that knows its rows still does."""
    if not isinstance(note, RowNote):
        return f"{file}: {note}"
    return note_rows(f"{file}: {note}", note.lines, note.column, note.reason, note.is_fault)


def list_row_warnings(notes: Iterable[str], lines: pd.Index) -> list[list[str]]:
    """Return, for the row on each of these lines, the sentences of the notes that are about it."""
    warnings: list[list[str]] = [[] for _ in range(len(lines))]
    for note in notes:
        if isinstance(note, RowNote):
            sentence = f"{note.column}: {note.reason}" if note.column else note.reason
            for position in np.flatnonzero(lines.isin(note.lines)):
                warnings[position].append(sentence)
    return warnings


class RowsError(EtabliError):
    """An error about some rows, whose `note` says which they are."""

    def __init__(self, message: str, note: RowNote) -> None:
        super().__init__(message)
        self.note = note

    def __reduce__(self) -> tuple[Any, ...]:
        return EtabliError, (str(self),)
