"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Collection
from typing import NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from etabli.core.errors import EtabliError, choices, listing
from etabli.data.tables.readers.table import Row, as_text, name_key


class Sheet(NamedTuple):
    title: str
    rows: list[Row]


def read_sheet(content: bytes, sheet: str | None, names: Collection[str]) -> Sheet:
    """The stated sheet, or the only one that holds the table."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [one.name for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        if sheet is not None and sheet not in titles:
            raise EtabliError(
                f"data.sheet: there is no sheet {sheet!r}. {choices(sheet, titles)}", option="sheet"
            )
        sheets = {title: _rows(book, title) for title in ([sheet] if sheet else titles)}
    except CalamineError as error:
        raise EtabliError(f"the workbook is damaged or locked ({error}).") from None

    keys = {name_key(name) for name in names}

    def promise(title: str) -> tuple[int, bool, bool]:
        rows = [fields for _, fields in sheets[title]]
        named = max((len(keys & set(map(name_key, row))) for row in rows[:20]), default=0)
        return named, len(rows) > 1 and len(rows[0]) > 1, bool(rows)

    top = max(map(promise, sheets))
    best = [title for title in sheets if promise(title) == top]
    if len(best) > 1 and sheets[best[0]]:
        raise EtabliError(
            f"several sheets hold a table: {listing(best)}. Name one in data.sheet.", option="sheet"
        )
    return Sheet(best[0], sheets[best[0]])


def _rows(book: CalamineWorkbook, title: str) -> list[Row]:
    sheet = book.get_sheet_by_name(title)
    first = sheet.start[0] + 1 if sheet.start else 1
    rows = [(line, list(map(as_text, row))) for line, row in enumerate(sheet.to_python(), first)]
    return [row for row in rows if any(row[1])]
