"""The few cells that decide how a whole file is read, so that every piece is read alike.

For example, one 31/01/2024 at the end of a file decides every 02/03/2024 above it.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from etabli.data.schema import Schema, find_column, list_missing_codes
from etabli.data.tables.columns.conversion import ORDERS
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.readers.table import Table, concat_tables


def find_clues(pieces: Iterable[Table], schema: Schema) -> tuple[pd.DataFrame, list[str]]:
    """Return the cells that prove each column's format, and the names of all the columns.

    The cells are in a frame that is indexed by their line numbers and is otherwise empty.
    """
    present: dict[str, None] = {}
    clues: dict[tuple[str, str], tuple[int, str]] = {}
    for piece in pieces:
        present |= dict.fromkeys(piece.cells)
        for name, column in schema.columns.items():
            file_name = find_column(name, present) if column.type in ("number", "date") else None
            if file_name and file_name in piece.cells and is_text(piece.cells[file_name]):
                cells = Cells(
                    piece.cells[file_name], list_missing_codes(name, schema.missing_codes)
                )
                for proof, examples in _find_format_proofs(cells, column.type):
                    if len(examples) and (file_name, proof) not in clues:
                        clues[file_name, proof] = cells.line_of(examples[0]), examples[0]
    rows: dict[int, dict[str, str]] = {}
    for (name, _), (line, cell) in clues.items():
        rows.setdefault(line, {})[name] = cell
    return pd.DataFrame.from_dict(rows, "index", "str").fillna(""), list(present)


def _find_format_proofs(cells: Cells, type_: str) -> Iterator[tuple[str, pd.Index]]:
    """Yield each possible fact about a column's format, with the cells that prove it.

    The facts are a date order, a decimal mark, a unit, and that the values are not fractions.
    """
    if type_ == "date":
        yield from ((order, cells.dates.only_with(order)) for order in ORDERS)
        return
    numbers, size = cells.numbers, np.abs(np.fmax(cells.numbers.point, cells.numbers.comma))
    yield from ((mark, numbers.only_with(mark)) for mark in ".,")
    yield from (
        (f"in {unit}", cells.distinct[positions]) for unit, positions in numbers.in_unit.items()
    )
    yield "no fraction", cells.distinct[cells.present & (size > 1)]


def append_clues(piece: Table, clues: pd.DataFrame) -> Table:
    """Return the piece with the rows of clues appended after its own rows."""
    if clues.empty:
        return piece
    return concat_tables([piece, Table(clues)])
