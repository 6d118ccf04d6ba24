"""Baskets of items: one basket a line, one (basket, item) a row, or a table of categories."""

import ast
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from etabli.core.errors import EtabliError
from etabli.data.tables.columns.labels import TRUTH, label_key
from etabli.data.tables.columns.missing import CERTAIN_MARKS
from etabli.data.tables.readers.delimited import delimited_rows
from etabli.data.tables.readers.fields import ONE_COLUMN, WHITESPACE
from etabli.data.tables.readers.headers import is_numbering
from etabli.data.tables.readers.reader import open_content
from etabli.data.tables.readers.separators import SEPARATORS
from etabli.data.tables.readers.table import FIGURE, Row, Table, as_text, tidy
from etabli.settings.sections import BasketLayout, ReadOptions

ITEMS = "items"
SAMPLE_ROWS = 2_000
HEADING = re.compile(r"(item|product|article|basket|produit|v|x)s?(\(s\))?[ _]?\d*", re.IGNORECASE)
GAPS = CERTAIN_MARKS | {"nan"}  # pandas pads short baskets with NaN


class Baskets(BaseModel):
    """For a file of (basket, item) rows, its columns; otherwise each line is a basket."""

    keys: list[str] = []
    item: str | None = None
    columns: list[str] = []


def pack(items: Iterable[str]) -> str:
    """A basket as one cell."""
    kept = [item for item in items if item.lower() not in GAPS]
    return json.dumps(kept, ensure_ascii=False)


def unpack_cell(cell: str) -> list[str]:
    """A JSON or Python list, or items with commas between them."""
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return [as_text(item) for item in ast.literal_eval(cell)]
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            cell = cell[1:-1]
    return [tidy(item) for item in cell.split(",") if item.strip()]


def read_lines(path: Path, options: ReadOptions, told: list[str]) -> list[Row] | Table:
    """Each line's fields, however many. A format that names its columns gives its table."""
    content, notes = open_content(path, options, [])
    told += notes
    if isinstance(content, Table):
        return content
    if isinstance(content, str):
        rows = delimited_rows(content, options.separator or _separator(content), [])[0]
    else:
        rows = content.rows
    rows = [(line, list(map(tidy, fields))) for line, fields in rows]
    rows = [row for row in rows if any(row[1]) and not row[1][0].startswith("# ")]
    if not rows:
        raise EtabliError("the file is empty.")
    return rows


def _separator(text: str) -> str:
    """Lines of any length can't vote by their width, so the separator is the commonest mark."""
    lines = re.sub(r'"[^"\n]*"', "x", text[:200_000]).splitlines()[:SAMPLE_ROWS]
    having = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    if max(having.values()):
        return max(having, key=having.__getitem__)
    return WHITESPACE if all(re.fullmatch(r"[\d\s]*", line) for line in lines) else ONE_COLUMN


def find_layout(content: list[Row] | Table) -> BasketLayout:
    """In baskets, an item may stand in any column. In a table, each has values of its own."""
    if isinstance(content, Table):
        cells = content.cells.head(SAMPLE_ROWS).map(as_text)
    else:
        lines = [dict(enumerate(fields)) for _, fields in content[1:SAMPLE_ROWS] or content]
        cells = pd.DataFrame(lines).fillna("")
    cells = cells.loc[:, (cells != "").any()]
    if cells.shape[1] == 1:
        return "baskets"
    filled = ~cells.map(str.lower).isin(GAPS)
    values = [set(cells.loc[filled[c], c].map(label_key)) for c in cells]
    repeats = [
        len(set(row[mask])) < mask.sum()
        for row, mask in zip(cells.to_numpy(), filled.to_numpy(), strict=True)
    ]
    is_ticked = set.union(*values) <= set(TRUTH)
    # Baskets fill from the left, and hold no item twice. Answers on one scale do neither.
    is_packed = filled.eq(filled.cummin(axis=1)).all(axis=None)
    is_ragged = filled.sum(axis=1).nunique() > 1
    shared = len(values[-2] & values[-1] | values[0] & values[1]) > 0
    if is_packed and not is_ticked and sum(repeats) < 0.2 * len(cells) and (is_ragged or shared):
        return "baskets"
    is_keyed = len(values[0]) > len(values[1]) or all(map(FIGURE.search, values[0]))
    return "pairs" if len(values) == 2 and is_keyed and len(values[0]) > 2 else "columns"


def baskets_of_lines(content: list[Row] | Table, header: bool | None) -> Table:
    notes = []
    if isinstance(content, Table):
        cells = content.cells[[ITEMS]] if ITEMS in content.cells else content.cells
        rows = list(zip(cells.index, cells.map(as_text).to_numpy().tolist(), strict=True))
    else:
        rows = content
        first = [cell for cell in rows[0][1] if cell]
        is_heading = all(map(HEADING.fullmatch, first)) or is_numbering(rows[0][1])
        recurs = any(set(first) & set(fields) for _, fields in rows[1:SAMPLE_ROWS])
        if header or (header is None and is_heading and not recurs):
            notes.append(f"Skipped line {rows[0][0]} as a header.")
            rows = rows[1:]
    if not rows:
        raise EtabliError("the file has a header and no rows.")
    if all(len(fields) == 1 for _, fields in rows):  # each basket is one cell
        rows = [(line, unpack_cell(fields[0])) for line, fields in rows]
    baskets = pd.Series([pack(items) for _, items in rows], [line for line, _ in rows], dtype="str")
    return Table(baskets.to_frame(ITEMS), notes=notes)


def baskets_of_pairs(table: Table, keys: list[str], item: str) -> Table:
    """One row for each basket, where it first appears, with that row's other cells."""
    cells = table.cells
    if len(blank := cells.index[(cells[keys].map(as_text) == "").any(axis=1)]):
        raise EtabliError(f"line {blank[0]} names no basket in {' and '.join(keys)}.")
    number = cells.groupby(keys, sort=False).ngroup().to_numpy()
    baskets = cells[item].map(as_text).groupby(number).agg(pack)
    first = cells[~pd.Series(number).duplicated().to_numpy()].drop(columns=item)
    return replace(table, cells=first.assign(**{ITEMS: pd.array(baskets, dtype="str")}))
