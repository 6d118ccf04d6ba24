"""The reader of Excel and OpenDocument workbooks."""

import io
import itertools
from collections.abc import Collection
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from etabli.core.errors import EtabliError, choices, listing
from etabli.data.archives import DAMAGED, ZIP
from etabli.data.tables.readers.row_shapes import count_filled
from etabli.data.tables.readers.sheet_xml import Outline, Span, column_letters, inspect_workbook
from etabli.data.tables.readers.table import Row, as_text, is_figure, is_too_empty, name_key
from etabli.settings.sections import Limits, ReadOptions

MOST_EXACT = 1e15
TOP_ROWS = 20


class Sheet(NamedTuple):
    """The non-empty rows of one sheet as text, and notes on how they were read."""

    rows: list[Row]
    notes: list[str]


def read_sheet(content: bytes, options: ReadOptions, names: Collection[str]) -> Sheet:
    """Read the sheet named in data.sheet, or else the one that most likely holds the table.

    Raises an error if several sheets are equally likely.
    """
    try:
        content, outlines = inspect_workbook(content) if content.startswith(ZIP) else (content, {})
        for title, outline in outlines.items():
            if options.sheet in (None, title) or outline.is_always_read:
                _check_sheet_extent(title, outline, options.limits)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [
            metadata.name
            for metadata in book.sheets_metadata
            if metadata.typ == SheetTypeEnum.WorkSheet
        ]
        if (stated := options.sheet) is not None and stated not in titles:
            raise EtabliError(
                f"data.sheet: there is no sheet {stated!r}. {choices(stated, titles)}",
                option="sheet",
            )
        sheets = {
            title: _read_one_sheet(book, title, outlines.get(title, Outline()))
            for title in ([stated] if stated else titles)
        }
    except (CalamineError, ParseError, KeyError, *DAMAGED) as error:
        raise EtabliError(f"the workbook is damaged or locked ({error}).") from None

    keys = {name_key(name) for name in names}
    scores = {title: _score_sheet(sheet.rows, keys) for title, sheet in sheets.items()}
    best = [title for title in sheets if scores[title] == max(scores.values())]
    if len(best) > 1 and sheets[best[0]].rows:
        raise EtabliError(
            f"several sheets hold a table: {listing(best)}. Name one in data.sheet.", option="sheet"
        )
    if not best:
        return Sheet([], [])
    notes = [f"Read the sheet {best[0]!r}."] if len(titles) > 1 else []
    return Sheet(sheets[best[0]].rows, notes + sheets[best[0]].notes)


def _score_sheet(rows: list[Row], keys: set[str]) -> tuple[int, bool, bool, bool, bool]:
    """Score how likely a sheet is to hold the table. A larger tuple is more likely.

    `keys` are those of the expected column names. A sheet of notes may list the same names, but
    below its own header and with no numbers or dates after them.
    """
    top = [fields for _, fields in rows[:TOP_ROWS]]
    hits = [len(keys & set(map(name_key, row))) for row in top]
    name_count = max(hits, default=0)
    header_index = hits.index(name_count) if name_count else 0
    is_header = name_count > 0 and all(
        count_filled(row) < count_filled(top[header_index]) for row in top[:header_index]
    )
    has_figures = name_count > 0 and any(
        is_figure(cell) for row in top[header_index + 1 :] for cell in row
    )
    return name_count, is_header, has_figures, len(top) > 1 and len(top[0]) > 1, bool(top)


def _check_sheet_extent(title: str, outline: Outline, limits: Limits) -> None:
    """Raise an error if a far-away cell would make the sheet too large and almost empty."""
    if is_too_empty(outline.rows, outline.columns, outline.values, limits):
        raise EtabliError(
            f"the sheet {title!r} reaches as far as the cell {outline.far_cell}, and is almost "
            f"empty up to there: over the limit of {limits.empty_cells:,} empty cells. "
            "Clear that cell, or raise data.limits.empty_cells.",
            option="limits",
        )


def _read_one_sheet(book: CalamineWorkbook, title: str, outline: Outline) -> Sheet:
    """Read one sheet as rows of text, with its merged cells filled in."""
    sheet = book.get_sheet_by_name(title)
    values, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    _fill_merged(values, [*(sheet.merged_cell_ranges or ()), *outline.merged], top, left)
    numbered = [(line, row) for line, row in enumerate(values, top + 1) if row.count("") < len(row)]
    rows = [(line, list(map(as_text, row))) for line, row in numbered]
    rows = [row for row in rows if any(row[1])]
    return Sheet(rows, _note_lost_digits(numbered, left))


def _fill_merged(values: list[list[Any]], merged: list[Span], top: int, left: int) -> None:
    """Copy the value of each merged range into its other cells. Modifies `values`.

    Every value is copied downwards. A number or a date in a data row is also copied across, except
    into empty margin columns. A title or a remark is not.
    """
    if not merged:
        return
    is_used = [any(cell != "" for cell in column) for column in zip(*values, strict=True)]
    typed_rows = (
        index
        for index, row in enumerate(values)
        if index and not all(isinstance(x, str) for x in row)
    )
    first_of_data = next(typed_rows, len(values))
    for (first_row, first), (last_row, last) in merged:
        y, x = first_row - top, first - left
        if not (0 <= y < len(values) and 0 <= x < len(is_used)):
            continue
        value = values[y][x]
        for row in values[y : last_row - top + 1]:
            row[x] = value
            if y >= first_of_data and not isinstance(value, str) and len(row) - row.count("") > 1:
                for across in range(x + 1, min(last - left + 1, len(row))):
                    row[across] = value if is_used[across] else ""


def _note_lost_digits(rows: list[tuple[int, list[Any]]], left: int) -> list[str]:
    """Return a note for each column whose numbers are too long for a workbook to keep exactly."""
    long_columns = {
        index
        for _, row in rows[:1000]
        for index, cell in enumerate(row)
        if isinstance(cell, float) and MOST_EXACT <= abs(cell) < 1e25
    }
    return [
        f"Column {column_letters(left + index + 1)} "
        f"({_find_column_heading(rows, index)}) holds numbers of "
        "over 15 digits, and the workbook has kept only 15. If they are identifiers, different "
        "ones may have become equal. Export them again as text."
        for index in sorted(long_columns)
    ]


def _find_column_heading(rows: list[tuple[int, list[Any]]], index: int) -> str:
    """Return the last text above a column's first number or date, or "unnamed"."""
    above = itertools.takewhile(lambda cell: isinstance(cell, str), (row[index] for _, row in rows))
    return next(filter(None, reversed(list(above))), "unnamed")
