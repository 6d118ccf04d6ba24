"""Handling of rows with too few fields, which may omit empty last cells or be shifted left."""

from functools import cached_property

from etabli.data.tables.readers.row_shapes import SAMPLE_ROWS, is_word
from etabli.data.tables.readers.table import Row, is_figure

SHORT_NOTE = "Some rows end early. Their last cells are read as empty."
FEW_LABELS = 0.5  # the highest ratio of distinct words to words in a categorical column


class ShortRows:
    """A judge of whether a short row can safely be padded with empty cells.

    If its values had shifted left, its last value would belong to one of the columns that it lacks.
    """

    def __init__(self, body: list[Row], header: list[str] | None, is_stated: bool) -> None:
        self.sample = [row for _, row in body[: 4 * SAMPLE_ROWS]]
        self.width = len(header or ())
        self.is_stated = is_stated

    def may_be_filled(self, row: list[str]) -> bool:
        """Return whether the user allows padding, or the row clearly just omits empty cells."""
        if self.is_stated:
            return True
        if not self.width or self._writes_empty_ends:
            return False
        last_column, lacking = self._columns[len(row) - 1], self._columns[len(row) :]
        return all(later.excludes(row[-1], last_column) for later in lacking)

    @cached_property
    def _writes_empty_ends(self) -> bool:
        """Return whether any sampled row writes out an empty last cell."""
        return any(not row[-1] for row in self.sample)

    @cached_property
    def _columns(self) -> list["_Values"]:
        """Return a summary of the sampled values of each column."""
        columns = range(self.width)
        return [
            _Values([row[index] for row in self.sample if index < len(row)]) for index in columns
        ]


class _Values:
    """A summary of one column's cells: its words, and whether it has numbers or dates."""

    def __init__(self, cells: list[str]) -> None:
        words = [cell for cell in cells if is_word(cell)]
        self.words, self.has_figures = set(words), any(map(is_figure, cells))
        self.are_labels = len(self.words) <= FEW_LABELS * len(words)

    def excludes(self, cell: str, cell_column: "_Values") -> bool:
        """Return whether a cell that is in `cell_column` cannot have come from this column."""
        if not self.words and not self.has_figures:
            return False  # Nothing is known about this column.
        if not is_word(cell):
            return not self.has_figures and (cell_column.has_figures or not is_figure(cell))
        return not self.words or (
            cell not in self.words and (self.are_labels or cell_column.are_labels)
        )
