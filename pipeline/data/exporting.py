"""Writing results in the format of a file's extension, with users' text kept as text."""

import re
from pathlib import Path

import pandas as pd

from pipeline.core.errors import EtabliError, counted, listing
from pipeline.core.files import replacing
from pipeline.core.terminal import warn

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".json")
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
HARMLESS = re.compile(r"[+-]|[+-]?(\d[\d.,' ]*|[.,]\d+)([eE][+-]?\d+)?%?")
MOST_SHEET_ROWS, MOST_CELL_CHARACTERS = 1_048_575, 32_767


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise EtabliError(f"can't write {path.name}. End its name in one of: {listing(FORMATS)}.")


def export(rows: pd.DataFrame, path: Path) -> None:
    check_format(path)
    suffix = path.suffix.lower()
    with replacing(path) as scratch:
        if suffix == ".parquet":
            rows.to_parquet(scratch, index=False)
        elif suffix == ".xlsx":
            _write_workbook(rows, scratch)
        elif suffix in (".json", ".jsonl"):
            lines = suffix == ".jsonl"
            rows.to_json(
                scratch, orient="records", lines=lines, force_ascii=False, double_precision=15
            )
        else:
            scratch.write_bytes(as_csv(rows, "\t" if suffix == ".tsv" else ",").encode())


def as_csv(rows: pd.DataFrame, separator: str = ",") -> str:
    """CSV has no text cells, so what a spreadsheet would run gets an apostrophe in front."""
    guarded = 0

    def guard(cell: object) -> object:
        nonlocal guarded
        if isinstance(cell, str) and FORMULA.match(cell) and not HARMLESS.fullmatch(cell):
            guarded += 1
            return f"'{cell}"
        return cell

    safe = rows.astype(object).map(guard)
    text = safe.rename(columns=guard).to_csv(index=False, sep=separator, lineterminator="\n")
    if guarded:
        warn(
            f"{counted(guarded, 'cell')} that a spreadsheet would run as a formula got an "
            "apostrophe in front. Write .xlsx or .parquet to keep the text as it is."
        )
    return str(text)


def _write_workbook(rows: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(rows) > MOST_SHEET_ROWS:
        raise EtabliError(f"a sheet holds {MOST_SHEET_ROWS:,} rows. Write .csv or .parquet.")
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([rows.columns, *rows.itertuples(index=False)]):
            for place, cell in enumerate(row):
                if isinstance(cell, str) and len(cell) > MOST_CELL_CHARACTERS:
                    raise EtabliError(f"row {line} has a text too long for a sheet. Write .csv.")
                if isinstance(cell, str):
                    sheet.write_string(line, place, cell)
                elif pd.notna(cell) and abs(cell) != float("inf"):
                    sheet.write(line, place, cell)
