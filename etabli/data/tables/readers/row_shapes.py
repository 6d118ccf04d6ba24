"""Simple tests of cells and rows, used to tell a table from the text around it."""

from etabli.data.tables.columns.missing import ALL_MARKS
from etabli.data.tables.readers.table import Row, is_figure

SAMPLE_ROWS = 300
COMMENT = ("#", "%", "//")


def is_word(cell: str) -> bool:
    """Return whether a cell is text, and not a number, a date or a missing-value code."""
    return cell.lower() not in ALL_MARKS and not is_figure(cell)


def count_filled(row: list[str]) -> int:
    """Count the non-empty cells of a row."""
    return sum(map(bool, row))


def figure_columns(rows: list[list[str]], width: int) -> list[int]:
    """Return the indices of the columns that hold more numbers or dates than words."""
    full = [row for row in rows if len(row) >= width]
    return [
        column
        for column in range(width)
        if sum(is_figure(row[column]) for row in full) > sum(is_word(row[column]) for row in full)
    ]


def quote_row(row: Row) -> str:
    """Return the first 60 characters of a row in quotes, for a note."""
    return repr(" ".join(filter(None, row[1]))[:60])


def note_skipped_rows(rows: list[Row], reason: str) -> list[str]:
    """Return a list with one note on all the skipped rows, or [] if there are none."""
    if len(rows) < 2:
        return [note_skipped_row(row, reason) for row in rows]
    return [
        f"Skipped lines {rows[0][0]} to {rows[-1][0]} as {reason}, from {quote_row(rows[0])} on."
    ]


def note_skipped_row(row: Row, reason: str) -> str:
    """Return a note that says which row was skipped, and why."""
    return f"Skipped line {row[0]} as {reason}: {quote_row(row)}."
