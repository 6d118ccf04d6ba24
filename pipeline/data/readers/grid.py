"""Finding the table in rows of cells: titles, the header, units, totals and empty margins."""

import re
from collections import Counter
from collections.abc import Collection

import pandas as pd

from pipeline.config.settings import Reading
from pipeline.core.errors import EtabliError, counted
from pipeline.data.columns.missing import ALL_MARKS
from pipeline.data.readers.cells import Table, check_width, name_key, tidy, unique_names
from pipeline.data.readers.delimited import Row

SAMPLE_ROWS = 300
MOST_TITLE_ROWS = 50
FIGURE = re.compile(r"[-+−(]?[$€£¥]? ?\.?\d[\d.,' :/TZeE+-]*(%|\)| ?[$€£¥]| [^\W\d]+)?")
TOTAL = re.compile(r"(grand |sub)?(totals?|sum|somme|summe|gesamt|totale|totaal)\W*", re.IGNORECASE)
UNNAMED = re.compile(r"column_\d+")


def find_table(rows: list[Row], reading: Reading, names: Collection[str]) -> Table:
    """`names` are columns that the caller expects, which tell a header from a first row."""
    width = _usual_width(rows)
    check_width(width, reading.limits)
    rows = [(line, list(map(tidy, fields))) for line, fields in rows]
    notes: list[str] = []
    filled = [row for row in rows if any(row[1])]
    if not filled:
        raise EtabliError("the file is empty.")
    if len(filled) < len(rows):
        notes.append(f"Skipped {counted(len(rows) - len(filled), 'empty row')}.")

    header, body = _split_header(filled, width, reading.header, names, notes)
    body = _without_footers(body, header, width, notes)
    if not body:
        raise EtabliError("the file has a header and no rows.")
    width = _check_widths(body, header, width)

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
    return Table(cells.loc[:, used].set_axis(kept, axis=1), header is not None, notes=notes)


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(fields) for _, fields in rows)
    if len(widths) > 1 and rows and len(rows[-1][1]) > 1:
        widths.pop(1, None)  # titles may outnumber the rows of a short file
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _is_figure(cell: str) -> bool:
    return FIGURE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return cell.lower() not in ALL_MARKS and not _is_figure(cell)


def _count(row: list[str]) -> int:
    return sum(map(bool, row))


def _figure_columns(rows: list[list[str]], width: int) -> list[int]:
    """The columns that hold numbers or dates."""
    full = [row for row in rows if len(row) >= width]
    return [
        column
        for column in range(width)
        if sum(_is_figure(row[column]) for row in full) > sum(_is_word(row[column]) for row in full)
    ]


def _split_header(
    rows: list[Row], width: int, stated: bool | None, names: Collection[str], notes: list[str]
) -> tuple[list[str] | None, list[Row]]:
    top = [fields for _, fields in rows[:SAMPLE_ROWS]]
    named = None if stated is False else _named_row(top, names)
    start = _first_table_row(top, width) if named is None else named
    first, below = top[start], top[start + 1 :]
    figures = _figure_columns(below, width)
    has_header = stated
    if has_header is None:
        has_header = named is not None or _looks_like_header(first, below, figures, names)
    notes.extend(_skipped(row, "a title") for row in rows[:start])
    if not has_header:
        return None, rows[start:]
    body = rows[start + 1 :]
    if len(body) > 1 and _is_units_row(body[0][1], figures):
        notes.append(_skipped(body.pop(0), "a row of units"))
    if len(first) == width - 1 and any(row[-1] for row in below):
        # R leaves the column of row names out of the header; those are all different.
        if len({row[0] for row in below}) < len(below) or not _counts_up(below):
            raise EtabliError(
                f"line {rows[start][0]} names {counted(len(first), 'column')}, but the rows have "
                f"{width} fields. Add the missing name, or quote values that hold the separator."
            )
        first = ["", *first]
    return first, body


def _counts_up(rows: list[list[str]]) -> bool:
    """Whether the first column reads as row names: all words, or whole numbers that rise."""
    labels = [row[0] for row in rows]
    if all(label.isdecimal() for label in labels):
        return list(map(int, labels)) == sorted(map(int, labels))
    return all(map(_is_word, labels))


def _named_row(top: list[list[str]], names: Collection[str]) -> int | None:
    """The row that holds the most expected names, each of them once in its column."""
    keys = {name_key(name) for name in names}
    hits = [len(keys & set(map(name_key, row))) for row in top[:MOST_TITLE_ROWS]]
    if not max(hits):
        return None
    # A title may be the target's very name: of two such rows, the fuller one is the header.
    place = max(range(len(hits)), key=lambda place: (hits[place], _count(top[place])))
    repeats = sum(bool(hit) and row != top[place] for hit, row in zip(hits, top, strict=False))
    is_a_value = repeats > 1 and hits[place] == 1
    has_data_above = any(
        len(row) == len(top[place]) and _count(row) == len(row) and any(map(_is_figure, row))
        for row in top[:place]
    )
    return None if is_a_value or (has_data_above and len(top[place]) > 2) else place


def _first_table_row(top: list[list[str]], width: int) -> int:
    usual = sorted(map(_count, top))[len(top) // 2]
    for place, row in enumerate(top[: min(len(top) - 1, MOST_TITLE_ROWS)]):
        following = top[place + 1]
        figures = _figure_columns(top[place + 2 :], width)
        over_header = _count(row) < _count(following) and _has_words(following, figures)
        is_title = _count(row) == 1 < usual and _is_word(max(row))
        is_short = len(row) < width - 1 or (len(row) < width and _count(row) == 1 < usual)
        is_comment = row[0].startswith("#") and len(row) != width
        if not (is_title or is_comment or over_header or (is_short and not _has_figure(row))):
            return place
    return min(len(top) - 1, MOST_TITLE_ROWS)


def _has_figure(row: list[str]) -> bool:
    """A short line that starts with a figure is a broken row, not a title."""
    return len(row) > 1 and _is_figure(row[0])


def _has_words(row: list[str], figures: list[int]) -> bool:
    """Whether words stand over most of the columns of figures."""
    return 2 * sum(_is_word(row[c]) for c in figures if c < len(row)) > len(figures)


def _looks_like_header(
    first: list[str], below: list[list[str]], figures: list[int], names: Collection[str]
) -> bool:
    if _has_words(first, figures):
        return True
    if len(names) > 1 or _all_unnamed(names):
        return False  # the caller knows the names, and none of them is here
    if not below:
        return not any(map(_is_figure, first))
    recurs = any(
        _is_word(cell) and any(row[place : place + 1] == [cell] for row in below)
        for place, cell in enumerate(first)
    )
    numbered = [first[c] for c in figures if c < len(first)]
    if len(numbered) > 2 and numbered == [str(place) for place in range(len(numbered))]:
        return not recurs  # the 0, 1, 2, … that pandas writes over unnamed columns
    if recurs:
        return False
    return any(map(_is_word, numbered)) or not any(map(_is_figure, numbered))


def _all_unnamed(names: Collection[str]) -> bool:
    return bool(names) and all(map(UNNAMED.fullmatch, names))


def _is_units_row(row: list[str], figures: list[int]) -> bool:
    filled = {place: cell for place, cell in enumerate(row) if cell}
    is_unit = [_is_word(cell) or cell == "-" for cell in filled.values()]
    return set(filled) <= set(figures) and all(is_unit)


def _without_footers(
    body: list[Row], header: list[str] | None, width: int, notes: list[str]
) -> list[Row]:
    kept = []
    for row in body:
        if row[1] == header:
            notes.append(_skipped(row, "a repeat of the header"))
        elif len(row[1]) != width and row[1][0].startswith(("#", "```")):
            notes.append(_skipped(row, "a comment"))
        else:
            kept.append(row)
    figures = _figure_columns([fields for _, fields in kept[:SAMPLE_ROWS]], width)
    while len(kept) > 1 and (what := _footer_kind(kept, width, figures)):
        notes.append(_skipped(kept.pop(), what))
    return kept


def _footer_kind(rows: list[Row], width: int, figures: list[int]) -> str | None:
    last = rows[-1][1]
    place, cell = next((place, cell) for place, cell in enumerate(last) if cell)
    if not _is_word(cell) or width == 1:
        return None
    is_alone = _count(last) == 1 and place == 0
    if not (is_alone or TOTAL.fullmatch(cell)):
        return None
    if any(fields[place : place + 1] == [cell] for _, fields in rows[:-1]):
        return None
    if TOTAL.fullmatch(cell) and figures and sum(map(_is_word, last)) == 1:
        return "a row of totals"
    return "a footnote" if is_alone and (0 in figures or len(last) == 1) and " " in cell else None


def _check_widths(body: list[Row], header: list[str] | None, width: int) -> int:
    """Refuse a row whose values may have slipped into the wrong columns."""
    width = len(header) if header else width
    needed = max(place for place, cell in enumerate(header, 1) if cell) if header else width
    for line, fields in body:
        if len(fields) < needed or any(fields[width:]):
            raise EtabliError(
                f"line {line} has {counted(len(fields), 'field')} where {width} are expected. "
                "Complete the line, quote values that hold the separator, "
                "or set data.separator if the columns are split at the wrong character."
            )
    return width


def _skipped(row: Row, what: str) -> str:
    text = " ".join(filter(None, row[1]))
    return f"Skipped line {row[0]} as {what}: {text[:60]!r}."
