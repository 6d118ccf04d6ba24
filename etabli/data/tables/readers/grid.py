"""Extraction of the table from raw rows, without titles, comments and footers."""

from collections import Counter
from collections.abc import Collection

import pandas as pd

from etabli.core.errors import EtabliError, NoRowsError, counted
from etabli.data.tables.readers.footers import (
    Earlier,
    drop_comments_and_repeated_headers,
    drop_footers,
)
from etabli.data.tables.readers.headers import split_header
from etabli.data.tables.readers.row_shapes import COMMENT, note_skipped_rows
from etabli.data.tables.readers.short_rows import SHORT_NOTE, ShortRows
from etabli.data.tables.readers.table import (
    Row,
    Table,
    check_width,
    is_figure,
    name_key,
    tidy,
    unique_names,
)
from etabli.settings.sections import ReadOptions


class LateColumnError(EtabliError):
    """An unnamed column has its first value below the rows that decided the table's shape."""


def find_table(rows: list[Row], options: ReadOptions, names: Collection[str]) -> Table:
    """Return the table in all the rows of a file.

    `names` are the columns that the caller expects. They help to tell a header from a first row of
    data.
    """
    return Grid().top(rows, options, names, is_all=True)


class Grid:
    """A table's shape, which is inferred from its first rows. Further rows must fit it."""

    def top(
        self, rows: list[Row], options: ReadOptions, names: Collection[str], is_all: bool
    ) -> Table:
        """Infer the header and the columns from the first rows, and return their table.

        `is_all` says that no rows follow, so that footers are removed too.
        """
        comments = _find_leading_comments(rows, {name_key(name) for name in names})
        width = _usual_width(rows := rows[len(comments) :])
        check_width(width, options.limits)
        rows = _tidy_rows(rows)
        filled_rows = [row for row in rows if any(row[1])]
        if not filled_rows:
            raise EtabliError("the file is empty.")

        notes: list[str] = []
        titles, self.header, body = split_header(filled_rows, width, options.header, names, notes)
        notes[:0] = note_skipped_rows(comments + titles, "comments" if comments else "a title")
        body = drop_comments_and_repeated_headers(body, self.header, width, notes)
        body = drop_footers(body, width, notes, list) if is_all else body
        if not body:
            raise NoRowsError("the file has a header and no rows.")
        self.usual_width, self.width = width, len(self.header) if self.header else width
        # A line of only separators is an empty row only if it is inside the body of the table.
        last_skipped_line = max((line for line, _ in filled_rows if line < body[0][0]), default=0)
        self.short_rows = ShortRows(body, self.header, options.short_rows == "fill")
        cells = self._build_cells(body, notes)
        self._name_columns(cells, names)
        return self.table(cells, notes, _find_blank_lines(rows, last_skipped_line, body, is_all))

    def more(self, rows: list[Row], earlier: Earlier | None) -> Table:
        """Return the table of further rows, in the shape that `top` inferred.

        Pass `earlier` only with the last rows of the file. It reads the previous pieces again, to
        check whether a last row is a total.
        """
        rows, notes = _tidy_rows(rows), list[str]()
        body = drop_comments_and_repeated_headers(
            [row for row in rows if any(row[1])], self.header, self.usual_width, notes
        )
        if earlier:
            body = drop_footers(
                body, self.usual_width, notes, lambda: map(self._restore_dropped_columns, earlier())
            )
        return self.table(
            self._build_cells(body, notes), notes, _find_blank_lines(rows, 0, body, bool(earlier))
        )

    def table(self, cells: pd.DataFrame, notes: list[str], blank: list[int]) -> Table:
        """Return a Table of the kept columns, under their names.

        Raises LateColumnError if a column that was dropped as empty has a value here.
        """
        for index in set(cells) - set(self.indices):
            if len(lines := cells.index[cells[index] != ""]):
                raise LateColumnError(
                    f"line {lines[0]} has a value in column {index + 1}, which has no name and "
                    "is empty at the top of the file. Give the column a name."
                )
        cells = cells[self.indices].set_axis(self.names, axis=1)
        has_header, is_short = self.header is not None, SHORT_NOTE in notes
        return Table(cells, has_header, notes=notes, blank_lines=blank, has_short_rows=is_short)

    def _restore_dropped_columns(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return the cells at their positions in the file, with the dropped columns put back."""
        return cells.set_axis(self.indices, axis=1).reindex(
            columns=range(self.width), fill_value=""
        )

    def _name_columns(self, cells: pd.DataFrame, names: Collection[str]) -> None:
        """Choose the columns to keep and their names, and store them in `indices` and `names`."""
        width, titles = self.width, self.header or [""] * self.width
        self.indices = [
            index for index in range(width) if titles[index] or (cells[index] != "").any()
        ]
        if self.header is None:
            # Without a header, positions matter, so only empty columns at the edges are dropped.
            keep_all = width in (len(names), len(names) - 1)
            self.indices = list(
                range(width) if keep_all else range(self.indices[0], self.indices[-1] + 1)
            )
        self.names = unique_names(titles[index] for index in self.indices)

    def _build_cells(self, body: list[Row], notes: list[str]) -> pd.DataFrame:
        """Return the rows as a frame of text, padded to the table's width.

        Raises an error for a row whose values may have shifted into the wrong columns. Appends to
        `notes` if short rows are filled.
        """
        width = self.width
        needed = max(i for i, cell in enumerate(self.header, 1) if cell) if self.header else width
        for line, row in body:
            is_short = len(row) < needed
            if any(row[width:]) or (is_short and not self.short_rows.may_be_filled(row)):
                raise EtabliError(
                    f"line {line} has {counted(len(row), 'field')} where {width} are expected. "
                    "Complete the line or the header, quote values that hold the separator, or set "
                    "data.separator (a character, tab, whitespace or fixed) if the split is wrong."
                    + " If only empty last cells are left off, set data.short_rows: fill."
                    * is_short,
                    option="short_rows" if is_short else "separator",
                )
            if is_short and SHORT_NOTE not in notes:
                notes.append(SHORT_NOTE)
        fields = [row if len(row) == width else (row + [""] * width)[:width] for _, row in body]
        return pd.DataFrame(fields, [line for line, _ in body], range(width), "str")


def _find_leading_comments(rows: list[Row], keys: set[str]) -> list[Row]:
    """Return the comment rows at the top of the file.

    A row that starts like a comment but has the table's width may be the header, or data such as
    #1. It then ends the comments.
    """
    count = next((n for n, (_, row) in enumerate(rows) if not row[0].startswith(COMMENT)), 0)
    width = _usual_width(rows[count:])
    for index, (_, row) in enumerate(rows[:count]):
        is_prose = (
            row[0].lstrip("#%/").startswith(" ") or row[0].startswith("##") or not any(row[1:])
        )
        if len(row) != width:
            continue
        if (index == count - 1 and is_prose) or width == 1 or keys & set(map(name_key, row)):
            return rows[:index]
        if not is_prose:
            # This is data, or a header such as #,name. If data, the line above may be the header.
            return rows[
                : index
                - (index > 0 and len(rows[index - 1][1]) == width and any(map(is_figure, row)))
            ]
    return rows[:count]


def _tidy_rows(rows: list[Row]) -> list[Row]:
    """Return the rows with invisible characters and outer spaces removed from each cell."""
    return [(line, list(map(tidy, fields))) for line, fields in rows]


def _find_blank_lines(rows: list[Row], top: int, body: list[Row], is_last: bool) -> list[int]:
    """Return the line numbers of the empty rows after line `top`.

    In the last piece of a file, empty rows below the body are not counted.
    """
    bottom = (body[-1][0] if body else 0) if is_last else float("inf")
    return [line for line, cells in rows if top < line < bottom and not any(cells)]


def _usual_width(rows: list[Row]) -> int:
    """Return the most common number of fields in a row. A tie goes to the larger number."""
    widths = Counter(len(fields) for _, fields in rows)
    if len(widths) > 1 and rows and len(rows[-1][1]) > 1:
        widths.pop(1, None)  # In a short file, titles may outnumber the rows.
    return max(widths, key=lambda width: (widths[width], width), default=0)
