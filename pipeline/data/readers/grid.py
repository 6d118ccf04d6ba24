"""Finding the table in rows of cells."""

from collections import Counter
from collections.abc import Collection

import pandas as pd

from pipeline.config.settings import Reading
from pipeline.core.errors import EtabliError, counted
from pipeline.data.readers.cells import Row, Table, check_width, tidy, unique_names
from pipeline.data.readers.footers import without_footers
from pipeline.data.readers.headers import split_header


def find_table(rows: list[Row], reading: Reading, names: Collection[str]) -> Table:
    """`names` are columns that the caller expects, which tell a header from a first row."""
    width = _usual_width(rows)
    check_width(width, reading.limits)
    rows = [(line, list(map(tidy, fields))) for line, fields in rows]
    filled = [row for row in rows if any(row[1])]
    if not filled:
        raise EtabliError("the file is empty.")

    notes: list[str] = []
    header, body = split_header(filled, width, reading.header, names, notes)
    body = without_footers(body, header, width, notes)
    if not body:
        raise EtabliError("the file has a header and no rows.")
    width = _check_widths(body, header, width)
    # Rows of bare separators count as rows only above the last one, and below all that is skipped.
    top = max((line for line, _ in filled if line < body[0][0]), default=0)
    blank = [line for line, cells in rows if top < line < body[-1][0] and not any(cells)]

    fields = [row if len(row) == width else (row + [""] * width)[:width] for _, row in body]
    cells = pd.DataFrame(fields, index=[line for line, _ in body], dtype="str")
    titles = ((header or []) + [""] * width)[:width]
    used = [bool(titles[c]) or bool((cells[c] != "").any()) for c in range(width)]
    if header is None:
        # Without names, an empty column may still hold a place: only the margins go.
        first, last = used.index(True), width - used[::-1].index(True)
        keep_all = width in (len(names), len(names) - 1)
        used = [keep_all or first <= place < last for place in range(width)]
    kept = unique_names(title for title, use in zip(titles, used, strict=True) if use)
    cells = cells.loc[:, used].set_axis(kept, axis=1)
    return Table(cells, header is not None, notes=notes, blank_lines=blank)


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(fields) for _, fields in rows)
    if len(widths) > 1 and rows and len(rows[-1][1]) > 1:
        widths.pop(1, None)  # titles may outnumber the rows of a short file
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _check_widths(body: list[Row], header: list[str] | None, width: int) -> int:
    """Refuse a row whose values may have slipped into the wrong columns."""
    width = len(header) if header else width
    needed = max(place for place, cell in enumerate(header, 1) if cell) if header else width
    for line, fields in body:
        if len(fields) < needed or any(fields[width:]):
            raise EtabliError(
                f"line {line} has {counted(len(fields), 'field')} where {width} are expected. "
                "Complete the line or the header, quote values that hold the separator, or set "
                "data.separator (a character, tab or whitespace) if the split is wrong."
            )
    return width
