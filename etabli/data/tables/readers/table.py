"""The table that every reader returns, and helpers for its cells, names and size."""

import datetime
import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.data.tables.columns.currencies import CURRENCY, CURRENCY_SIGN
from etabli.settings.sections import Limits

# Control codes, zero-width spaces and byte-order marks: invisible, and never part of a value.
INVISIBLE = re.compile(r"[\x00\x1a\u200b\ufeff]")
LIKE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
ODD_SPACES = dict.fromkeys([0xA0, 0x2007, 0x2009, 0x202F, 0x3000], 0x20)
HALF_CHARACTERS = dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)  # JSON can hold half an emoji.
PLAIN_FORMS = FULL_WIDTH | ODD_SPACES | HALF_CHARACTERS
LIMIT = "(?:[<>]=?|[≤≥]) ?"  # This sign precedes a detection limit, as in <5.
FIGURE = re.compile(
    rf"(?:{LIMIT})?'?[-+−(]?(?:{CURRENCY})? ?-?\.?\d[\d.,'’ :/TZeE+-]*"
    rf"(%|\)|\*+| ?{CURRENCY_SIGN}| [^\W\d]+)?"
)
LEAST_FILL = (
    0.02  # With a lower share of filled cells, a table is far larger in memory than on disk.
)

Row = tuple[int, list[str]]  # the line on which a row starts, and its fields


@dataclass
class Table:
    """A table of named columns whose types are not yet inferred.

    A column holds either cleaned text, where "" is an empty cell, or numbers that the format itself
    stored as numbers. The index is each row's line in the file, for messages.
    """

    cells: pd.DataFrame
    has_header: bool = True
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    blank_lines: list[int] = field(default_factory=list)  # empty rows, which `cells` leaves out
    has_short_rows: bool = False  # whether empty last cells were left off
    # For each column that the format stores as codes with value labels: (codes, labels).
    coded: dict[str, tuple[pd.Series, pd.Series]] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)  # columns declared as categorical
    # Each column's type according to its DataFrame or database. A "string" is not read as numbers.
    declared: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None  # the file's folder, against which paths in cells are resolved

    def as_typed(self, types: Mapping[str, str]) -> "Table":
        """Return the table with each coded column of `types` as codes or as value labels.

        A column gets its codes if its type is "number", and otherwise its labels.
        """
        chosen = {n: pair[types[n] != "number"] for n, pair in self.coded.items() if n in types}
        return replace(self, cells=self.cells.assign(**chosen)) if chosen else self

    def take(self, positions: np.ndarray) -> "Table":
        """Return the table with only the rows at these positions."""
        coded = {n: (a.iloc[positions], b.iloc[positions]) for n, (a, b) in self.coded.items()}
        return replace(self, cells=self.cells.iloc[positions], coded=coded)

    def with_blank_rows(self) -> "Table":
        """Return the table with its empty rows put back, and a note that counts them."""
        if not self.blank_lines:
            return self
        lines = self.cells.index.union(self.blank_lines)
        note = f"All the cells are empty in {counted(len(self.blank_lines), 'row')}."
        cells = self.cells.reindex(lines, fill_value="")
        return replace(self, cells=cells, notes=[*self.notes, note], blank_lines=[])


def concat_tables(pieces: Iterable[Table]) -> Table:
    """Concatenate pieces into one table, with the notes of all of them.

    Pieces of JSON may differ in their columns, and pieces of Parquet in whether a column is text. A
    column that is text in any piece becomes text in all.
    """
    first, *rest = tables = list(pieces)
    if not rest:
        return first
    frames = [table.cells for table in tables]
    if not all(frame.dtypes.equals(first.cells.dtypes) for frame in frames):
        text_columns = {name for frame in frames for name in frame.select_dtypes("str")}
        for index, frame in enumerate(frames):
            numeric_columns = text_columns & set(frame.select_dtypes(exclude="str"))
            frames[index] = frame.assign(
                **{n: text_column(frame[n]).array for n in numeric_columns}
            )
        cells = pd.concat(frames)
        cells = cells.fillna(dict.fromkeys(text_columns, "")).astype(
            dict.fromkeys(text_columns, "str")
        )
    else:
        cells = pd.concat(frames)
    notes = [note for table in tables for note in table.notes]
    blank_lines = [line for table in tables for line in table.blank_lines]
    has_short_rows = any(table.has_short_rows for table in tables)
    return replace(
        first, cells=cells, notes=notes, blank_lines=blank_lines, has_short_rows=has_short_rows
    )


def is_figure(cell: str) -> bool:
    """Return whether a cell looks like a number or a date, in any notation."""
    return FIGURE.fullmatch(cell) is not None


def tidy(text: str) -> str:
    """Return the text without differences that are hard to see.

    Removes invisible characters and outer spaces, replaces full-width characters and unusual spaces
    with plain ones, and normalises Unicode.
    """
    if text.isascii() and text.isprintable():
        return text.strip()
    text = INVISIBLE.sub("", text).translate(PLAIN_FORMS)
    return unicodedata.normalize("NFC", text).strip()


def as_text(value: Any) -> str:
    """Return a value as a CSV file would write it. A missing value becomes ""."""
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, list | dict | tuple | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_to_json_value).translate(
            HALF_CHARACTERS
        )
    if (networkx := sys.modules.get("networkx")) and isinstance(value, networkx.Graph):
        return as_text(networkx.node_link_data(value, edges="edges"))
    if pd.isna(value):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, float) and LIKE_THOUSANDS.fullmatch(str(value)):
        return f"{value}0"  # The extra zero keeps the point from being read as a thousands mark.
    if isinstance(value, datetime.timedelta):
        # The days are always written. Without them, a duration would look like a time of day.
        return str(value) if value.days or isinstance(value, pd.Timedelta) else f"0 days {value}"
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    return tidy(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def _to_json_value(value: Any) -> Any:
    """Convert a value that JSON cannot encode: NumPy values to Python ones, others to text."""
    return value.tolist() if isinstance(value, np.ndarray | np.number) else str(value)


def text_column(values: Sequence[Any] | pd.Series) -> pd.Series:
    """Return the values as a text Series with a new index. Missing values become ""."""
    return pd.Series([as_text(value) for value in values], dtype="str")


def _convert_to_text(column: pd.Series) -> pd.Series:
    """Convert a column to text, converting each distinct value only once where that is safe."""
    if column.dtype == object:  # Here factorize would treat 1, 1.0 and True as one value.
        return text_column(column)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return pd.Series(text_column(distinct).array.take(codes))


def name_key(name: str) -> str:
    """Return a column name's key for matching, which ignores case, spaces and word separators."""
    return re.sub(r"[\s_.-]+", "", tidy(name).casefold())


def unique_names(header: Iterable[str]) -> list[str]:
    """Name blank columns by their position, and number repeats as pandas does: a, a.1, a.2."""
    names: dict[str, None] = {}
    for index, cell in enumerate(header, 1):
        base = " ".join(cell.split())
        if not base or re.fullmatch(r"Unnamed: \d+", base):
            base = f"column_{index}"
        name, repeat = base, 0
        while name in names:
            repeat += 1
            name = f"{base}.{repeat}"
        names[name] = None
    return list(names)


def check_width(columns: int, limits: Limits) -> None:
    """Raise an error if the number of columns is over data.limits.columns."""
    if columns > limits.columns:
        raise EtabliError(
            f"{columns:,} columns are over the limit of {limits.columns:,}. "
            "Raise data.limits.columns.",
            option="limits",
        )


def is_too_empty(rows: int, columns: int, values: int, limits: Limits) -> bool:
    """Return whether a table is almost empty, and has more empty cells than the limit allows."""
    return rows * columns - values > limits.empty_cells and values < LEAST_FILL * rows * columns


def check_size(rows: int, columns: int, values: int, limits: Limits) -> None:
    """Raise an error if a table would have too many columns or too many empty cells.

    Readers of formats that omit empty cells call this before they build the table.
    """
    check_width(columns, limits)
    if is_too_empty(rows, columns, values, limits):
        raise EtabliError(
            f"{rows:,} rows with {columns:,} different columns hold only {values:,} values, and so "
            f"are over the limit of {limits.empty_cells:,} empty cells. Keep the columns that "
            "matter, or raise data.limits.empty_cells.",
            option="limits",
        )


def from_frame(frame: pd.DataFrame, first_line: int = 1) -> Table:
    """Convert a DataFrame to a Table. Numeric columns stay numeric, and the others become text.

    This is for rows that already have names and types: Parquet, JSON, or the caller's DataFrame.
    The rows are numbered from `first_line`.
    """
    columns = [
        column.reset_index(drop=True) if column.dtype.kind in "iuf" else _convert_to_text(column)
        for _, column in frame.items()
    ]
    names = unique_names(as_text(name) for name in frame.columns)
    cells = pd.DataFrame(dict(zip(names, columns, strict=True)), index=range(len(frame)))
    return Table(cells.set_axis(cells.index + first_line))
