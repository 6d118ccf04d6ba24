"""The few cells that settle how a whole file is read, so that each piece of it is read alike.

One 31/01/2024 at the end of a file decides every 02/03/2024 above it.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from etabli.data.schema import Schema, codes_for, find_column
from etabli.data.tables.columns.conversion import ORDERS
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.readers.table import Table, joined


def find_clues(pieces: Iterable[Table], schema: Schema) -> tuple[pd.DataFrame, list[str]]:
    """Rows that hold nothing but those cells, at their own lines; and all the file's columns."""
    present: dict[str, None] = {}
    found: dict[tuple[str, str], tuple[int, str]] = {}
    for piece in pieces:
        present |= dict.fromkeys(piece.cells)
        for name, column in schema.columns.items():
            own = find_column(name, present) if column.type in ("number", "date") else None
            if own and own in piece.cells and is_text(piece.cells[own]):
                cells = Cells(piece.cells[own], codes_for(name, schema.missing_codes))
                for proof, examples in _proofs(cells, column.type):
                    if len(examples) and (own, proof) not in found:
                        found[own, proof] = cells.line_of(examples[0]), examples[0]
    rows: dict[int, dict[str, str]] = {}
    for (name, _), (line, cell) in found.items():
        rows.setdefault(line, {})[name] = cell
    return pd.DataFrame.from_dict(rows, "index", "str").fillna(""), list(present)


def _proofs(cells: Cells, type_: str) -> Iterator[tuple[str, pd.Index]]:
    if type_ == "date":
        yield from ((order, cells.dates.only_with(order)) for order in ORDERS)
        return
    numbers, size = cells.numbers, np.abs(np.fmax(cells.numbers.point, cells.numbers.comma))
    yield from ((mark, numbers.only_with(mark)) for mark in ".,")
    yield from ((f"in {unit}", cells.distinct[own]) for unit, own in numbers.in_unit.items())
    yield "no fraction", cells.distinct[cells.present & (size > 1)]


def with_clues(piece: Table, clues: pd.DataFrame) -> Table:
    """They follow the piece's own rows."""
    if clues.empty:
        return piece
    return joined([piece, Table(clues)])
