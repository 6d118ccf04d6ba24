"""Rows with too few fields: were empty last cells left off, or have values slipped left?"""

from functools import cached_property

from etabli.data.tables.readers.row_shapes import SAMPLE_ROWS, is_word
from etabli.data.tables.readers.table import Row, is_figure

SHORT_NOTE = "Some rows end early. Their last cells are read as empty."
FEW_LABELS = 0.5  # distinct words for each word, in a column of labels


class ShortRows:
    """Had anything slipped, a row's last value would belong to one of the columns that it lacks."""

    def __init__(self, body: list[Row], header: list[str] | None, is_stated: bool) -> None:
        self.sample = [row for _, row in body[: 4 * SAMPLE_ROWS]]
        self.width = len(header or ())
        self.is_stated = is_stated

    def may_be_filled(self, row: list[str]) -> bool:
        if self.is_stated:
            return True
        if not self.width or self._writes_empty_ends:
            return False
        own, lacking = self._columns[len(row) - 1], self._columns[len(row) :]
        return all(later.excludes(row[-1], own) for later in lacking)

    @cached_property
    def _writes_empty_ends(self) -> bool:
        return any(not row[-1] for row in self.sample)

    @cached_property
    def _columns(self) -> list["_Values"]:
        columns = range(self.width)
        return [_Values([row[n] for row in self.sample if n < len(row)]) for n in columns]


class _Values:
    def __init__(self, cells: list[str]) -> None:
        words = [cell for cell in cells if is_word(cell)]
        self.words, self.has_figures = set(words), any(map(is_figure, cells))
        self.are_labels = len(self.words) <= FEW_LABELS * len(words)

    def excludes(self, cell: str, own: "_Values") -> bool:
        """Whether this cell, which stands in the column `own`, can't have come from here."""
        if not self.words and not self.has_figures:
            return False  # nothing is known of this column
        if not is_word(cell):
            return not self.has_figures and (own.has_figures or not is_figure(cell))
        return not self.words or (cell not in self.words and (self.are_labels or own.are_labels))
