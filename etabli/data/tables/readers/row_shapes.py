"""What rows of cells look like, for telling a table from what stands around it."""

from etabli.data.tables.columns.missing import ALL_MARKS
from etabli.data.tables.readers.table import Row, is_figure

SAMPLE_ROWS = 300
COMMENT = ("#", "%", "//")


def is_word(cell: str) -> bool:
    return cell.lower() not in ALL_MARKS and not is_figure(cell)


def filled(row: list[str]) -> int:
    return sum(map(bool, row))


def figure_columns(rows: list[list[str]], width: int) -> list[int]:
    """The columns that hold numbers or dates."""
    full = [row for row in rows if len(row) >= width]
    return [
        column
        for column in range(width)
        if sum(is_figure(row[column]) for row in full) > sum(is_word(row[column]) for row in full)
    ]


def quoted(row: Row) -> str:
    return repr(" ".join(filter(None, row[1]))[:60])


def skipped_all(rows: list[Row], what: str) -> list[str]:
    """One note, however many they are."""
    if len(rows) < 2:
        return [skipped(row, what) for row in rows]
    return [f"Skipped lines {rows[0][0]} to {rows[-1][0]} as {what}, from {quoted(rows[0])} on."]


def skipped(row: Row, what: str) -> str:
    return f"Skipped line {row[0]} as {what}: {quoted(row)}."
