"""Basket layouts: one basket a line, one (basket, item) a row, or a table of categories."""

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
from etabli.data.tables.readers.delimited import split_delimited_text
from etabli.data.tables.readers.fields import ONE_COLUMN, WHITESPACE
from etabli.data.tables.readers.headers import is_numbering
from etabli.data.tables.readers.reader import open_content
from etabli.data.tables.readers.separators import SEPARATORS
from etabli.data.tables.readers.table import FIGURE, Row, Table, as_text, tidy
from etabli.settings.sections import BasketLayout, ReadOptions

ITEMS = "items"
SAMPLE_ROWS = 2_000
HEADING = re.compile(r"(item|product|article|basket|produit|v|x)s?(\(s\))?[ _]?\d*", re.IGNORECASE)
GAPS = CERTAIN_MARKS | {"nan"}  # pandas pads short baskets with NaN.


class Baskets(BaseModel):
    """The columns of a file of (basket, item) rows. If `item` is None, each line is a basket."""

    keys: list[str] = []
    item: str | None = None
    columns: list[str] = []


def pack(items: Iterable[str]) -> str:
    """Return a basket's items as one cell of JSON, without missing-value codes."""
    kept = [item for item in items if item.lower() not in GAPS]
    return json.dumps(kept, ensure_ascii=False)


def unpack_cell(cell: str) -> list[str]:
    """Return the items in a cell: a JSON or Python list, or items separated by commas."""
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return [as_text(item) for item in ast.literal_eval(cell)]
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            cell = cell[1:-1]
    return [tidy(item) for item in cell.split(",") if item.strip()]


def read_lines(path: Path, options: ReadOptions, all_notes: list[str]) -> list[Row] | Table:
    """Return each line's fields, however many, or a Table if the format names its columns.

    Empty lines and comments are skipped. Any note on the encoding is appended to `all_notes`.
    """
    content, notes = open_content(path, options, [])
    all_notes += notes
    if isinstance(content, Table):
        return content
    if isinstance(content, str):
        rows = split_delimited_text(
            content, options.separator or _find_basket_separator(content), []
        )[0]
    else:
        rows = content.rows
    rows = [(line, list(map(tidy, fields))) for line, fields in rows]
    rows = [row for row in rows if any(row[1]) and not row[1][0].startswith("# ")]
    if not rows:
        raise EtabliError("the file is empty.")
    return rows


def _find_basket_separator(text: str) -> str:
    """Return the separator that occurs in the most lines.

    Baskets have any length, so the separator cannot be judged by how evenly it splits the lines.
    """
    lines = re.sub(r'"[^"\n]*"', "x", text[:200_000]).splitlines()[:SAMPLE_ROWS]
    line_counts = {separator: sum(separator in line for line in lines) for separator in SEPARATORS}
    if max(line_counts.values()):
        return max(line_counts, key=line_counts.__getitem__)
    return WHITESPACE if all(re.fullmatch(r"[\d\s]*", line) for line in lines) else ONE_COLUMN


def find_layout(content: list[Row] | Table) -> BasketLayout:
    """Infer whether the file holds one basket a line, (basket, item) pairs, or a table.

    In baskets, an item may appear in any column. In a table, each column has values of its own.
    """
    if isinstance(content, Table):
        cells = content.cells.head(SAMPLE_ROWS).map(as_text)
    else:
        lines = [dict(enumerate(fields)) for _, fields in content[1:SAMPLE_ROWS] or content]
        cells = pd.DataFrame(lines).fillna("")
    cells = cells.loc[:, (cells != "").any()]
    if cells.shape[1] == 1:
        return "baskets"
    filled = ~cells.map(str.lower).isin(GAPS)
    values = [set(cells.loc[filled[column], column].map(label_key)) for column in cells]
    repeats = [
        len(set(row[mask])) < mask.sum()
        for row, mask in zip(cells.to_numpy(), filled.to_numpy(), strict=True)
    ]
    is_ticked = set.union(*values) <= set(TRUTH)
    # Baskets fill from the left and hold no item twice, unlike survey responses on one scale.
    is_packed = filled.eq(filled.cummin(axis=1)).all(axis=None)
    is_ragged = filled.sum(axis=1).nunique() > 1
    shares_values = len(values[-2] & values[-1] | values[0] & values[1]) > 0
    if (
        is_packed
        and not is_ticked
        and sum(repeats) < 0.2 * len(cells)
        and (is_ragged or shares_values)
    ):
        return "baskets"
    is_keyed = len(values[0]) > len(values[1]) or all(map(FIGURE.search, values[0]))
    return "pairs" if len(values) == 2 and is_keyed and len(values[0]) > 2 else "columns"


def build_baskets_from_lines(content: list[Row] | Table, header: bool | None) -> Table:
    """Return a table whose one column holds each line's basket.

    If `header` is None, the first line is skipped only if it looks like a header.
    """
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
    if all(len(fields) == 1 for _, fields in rows):  # Each basket is written in one cell.
        rows = [(line, unpack_cell(fields[0])) for line, fields in rows]
    baskets = pd.Series([pack(items) for _, items in rows], [line for line, _ in rows], dtype="str")
    return Table(baskets.to_frame(ITEMS), notes=notes)


def build_baskets_from_pairs(table: Table, keys: list[str], item: str) -> Table:
    """Group (basket, item) rows into one row for each basket, in order of first appearance.

    The other columns keep the values of the basket's first row.
    """
    cells = table.cells
    if len(blank := cells.index[(cells[keys].map(as_text) == "").any(axis=1)]):
        raise EtabliError(
            f"line {blank[0]} names no basket in {' and '.join(keys)}. "
            "Fill in the empty cell, or remove the line."
        )
    basket_numbers = cells.groupby(keys, sort=False).ngroup().to_numpy()
    baskets = cells[item].map(as_text).groupby(basket_numbers).agg(pack)
    first_rows = cells[~pd.Series(basket_numbers).duplicated().to_numpy()].drop(columns=item)
    return replace(table, cells=first_rows.assign(**{ITEMS: pd.array(baskets, dtype="str")}))
