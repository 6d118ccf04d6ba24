"""Writers of results, chosen by file extension. Users' text is never written as a formula."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.core.files import write_atomically
from etabli.core.terminal import warn

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
HARMLESS = re.compile(r"[+-]|[+-]?(\d[\d.,' ]*|[.,]\d+)([eE][+-]?\d+)?%?")
MOST_SHEET_ROWS, MOST_CELL_CHARACTERS = 1_048_575, 32_767
MOST_EXACT_IN_A_SHEET = 10**15

Pieces = Iterable[pd.DataFrame]  # one table in pieces, so that it need not all be in memory


def check_format(path: Path) -> None:
    """Raise an error if there is no writer for the path's extension."""
    if path.suffix.lower() not in WRITERS:
        raise EtabliError(f"can't write {path.name}. End its name in one of: {listing(WRITERS)}.")


def export(pieces: Pieces, path: Path) -> None:
    """Write the pieces to `path` atomically, in the format that its extension names."""
    check_format(path)
    with write_atomically(path) as scratch, scratch.open("wb") as file:
        WRITERS[path.suffix.lower()](pieces, file)


def write_csv(pieces: Pieces, file: BinaryIO, separator: str = ",") -> None:
    """Write the pieces as CSV, with an apostrophe before text that looks like a formula.

    CSV cannot mark a cell as text, so a spreadsheet would run it. Warns if any cell was changed.
    """
    guarded = 0

    def guard(cell: object) -> object:
        """Prefix a cell that looks like a formula with an apostrophe, and count it."""
        nonlocal guarded
        if isinstance(cell, str) and FORMULA.match(cell) and not HARMLESS.fullmatch(cell):
            guarded += 1
            return f"'{cell}"
        return cell

    for number, rows in enumerate(pieces):
        columns = [
            column if column.dtype.kind in "iuf" else column.astype(object).map(guard)
            for _, column in rows.items()
        ]
        header = [str(guard(name)) for name in rows] if number == 0 else False
        safe = pd.concat(columns, axis=1)
        file.write(
            safe.to_csv(index=False, header=header, sep=separator, lineterminator="\n").encode()
        )
    if guarded:
        warn(
            f"{counted(guarded, 'cell')} that a spreadsheet would run as a formula got an "
            "apostrophe in front. Write .xlsx or .parquet to keep the text as it is."
        )


def _encode_as_json(pieces: Pieces, lines: bool) -> Iterator[str]:
    """Yield each piece as JSON text: one object a line, or one array."""
    for rows in pieces:
        yield rows.to_json(orient="records", lines=lines, force_ascii=False, double_precision=15)


def _write_json_lines(pieces: Pieces, file: BinaryIO) -> None:
    """Write the pieces as JSON Lines."""
    file.writelines(text.encode() for text in _encode_as_json(pieces, lines=True))


def _write_json(pieces: Pieces, file: BinaryIO) -> None:
    """Write the pieces as one JSON array of objects."""
    file.write(b"[")
    for number, text in enumerate(_encode_as_json(pieces, lines=False)):
        file.write((b"," if number else b"") + text[1:-1].encode())
    file.write(b"]")


def _write_parquet(pieces: Pieces, file: BinaryIO) -> None:
    """Write the pieces as one Parquet file, with the column types of the first piece."""
    import pyarrow.parquet

    tables = (pyarrow.Table.from_pandas(rows, preserve_index=False) for rows in pieces)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_workbook(pieces: Pieces, file: BinaryIO) -> None:
    """Write the pieces as one .xlsx sheet, or raise an error if they do not fit in it.

    Integers that a sheet would round are written as text. Missing and infinite values are left
    empty.
    """
    import xlsxwriter

    def lines() -> Iterator[Iterable[object]]:
        """Yield the header, and then every row."""
        for number, rows in enumerate(pieces):
            if number == 0:
                yield rows.columns
            yield from rows.itertuples(index=False)

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(lines()):
            if line > MOST_SHEET_ROWS:
                raise EtabliError(
                    f"a sheet holds {MOST_SHEET_ROWS:,} rows at most. Write .csv or .parquet."
                )
            for index, cell in enumerate(row):
                if isinstance(cell, str) and len(cell) > MOST_CELL_CHARACTERS:
                    raise EtabliError(f"row {line} has a text too long for a sheet. Write .csv.")
                is_long = isinstance(cell, Integral) and abs(int(cell)) >= MOST_EXACT_IN_A_SHEET
                if isinstance(cell, str) or is_long:
                    sheet.write_string(line, index, str(cell))
                elif pd.notna(cell) and cell not in (float("inf"), -float("inf")):
                    sheet.write(line, index, cell)


WRITERS: dict[str, Callable[[Pieces, BinaryIO], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
    ".json": _write_json,
}
