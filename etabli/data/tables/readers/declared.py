"""Tables that declare their column types: DataFrames, database rows and query results."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from etabli.core.files import write_atomically
from etabli.data.tables.readers.table import Table, as_text, from_frame, text_column, unique_names

KEY = b"etabli"  # the key of our record in a Parquet file's metadata
MIXED = ("mixed", "mixed-integer")
TYPES = {
    "number": ("integer", "floating", "mixed-integer-float", "decimal"),
    "boolean": ("boolean",),
    "date": ("datetime64", "datetime", "date"),
    "duration": ("timedelta64", "timedelta"),
    "category": ("categorical",),
}


def _find_declared_type(column: pd.Series) -> tuple[str, pd.Series]:
    """Return a column's declared type, and the column in a dtype that Parquet and readers keep.

    The type is "" for a column of mixed values.
    """
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype == "float16":
        column = column.astype(float)
    inferred = pd.api.types.infer_dtype(column)
    if inferred in MIXED:  # SQLite imports an empty cell among numbers as empty text.
        column = column.mask(column.map(lambda cell: isinstance(cell, str) and not cell.strip()))
        inferred = pd.api.types.infer_dtype(column)
    type_ = next((name for name, kinds in TYPES.items() if inferred in kinds), "string")
    if inferred in MIXED:  # A mixed column declares no type, so its type is inferred.
        type_ = ""
    if type_ == "number" and column.dtype.kind not in "iuf":
        numbers = [None if pd.isna(cell) else cell for cell in column]
        if all(number is None or (abs(number) < 2**63 and number % 1 == 0) for number in numbers):
            return type_, pd.Series(
                [None if number is None else int(number) for number in numbers], dtype="Int64"
            )
        return type_, pd.Series(numbers, dtype=float)
    if column.dtype.kind in "iufbM" or column.dtype == "str":
        return type_, column
    return type_, text_column(column).replace("", None).set_axis(column.index)


def normalise_frame(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the frame with unique names and storable dtypes, and each column's declared type."""
    frame = frame.reset_index(drop=True)
    names = unique_names(as_text(name) for name in frame.columns)
    pairs = dict(
        zip(names, (_find_declared_type(column) for _, column in frame.items()), strict=True)
    )
    columns = {name: column for name, (_, column) in pairs.items()}
    return pd.DataFrame(columns), {name: type_ for name, (type_, _) in pairs.items() if type_}


def move_index_to_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with a named index or a date index turned into columns.

    Users think of these as columns. An unnamed date index is called "date".
    """
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    named = [level for level in frame.index.names if level is not None and level not in frame]
    return frame.reset_index(named) if named else frame


def declared_table(frame: pd.DataFrame) -> Table:
    """Convert a DataFrame to a Table that records the types that its dtypes declare."""
    frame, types = normalise_frame(frame)
    return replace(from_frame(frame), declared=types)


def write_declared(frame: pd.DataFrame, path: Path) -> None:
    """Write a DataFrame as Parquet with its declared types, so text is not read as numbers."""
    _write_with_record(*normalise_frame(frame), path, {})


def write_snapshot(frame: pd.DataFrame, path: Path, **metadata: str) -> None:
    """Write a database's rows as Parquet, sorted, since a server does not guarantee an order.

    `metadata` is recorded in the file.
    """
    frame, types = normalise_frame(frame)
    _write_with_record(frame.sort_values(list(frame)), trust_types(frame, types), path, metadata)


def trust_types(frame: pd.DataFrame, types: dict[str, str]) -> dict[str, str]:
    """Return the types of a database's columns without those that are better inferred.

    SQLite's import and PostgreSQL's money type send numbers as text, so the type of a text column
    is left to inference. Only digit codes of one length beside typed columns, such as postcodes,
    are declared as text.
    """

    def is_code(name: str) -> bool:
        """Return whether a column of text has only digits, and always equally many."""
        values = frame[name].dropna()
        return bool(values.str.fullmatch(r"\d{4,}").all() and values.str.len().nunique() == 1)

    has_typed_columns = set(types.values()) != {"string"}
    return {
        name: type_
        for name, type_ in types.items()
        if type_ != "string" or (has_typed_columns and is_code(name))
    }


def write_pieces(tables: Iterable[Any], types: dict[str, str], path: Path, **metadata: str) -> int:
    """Write Arrow tables of one schema as a Parquet file with declared types. Count the rows."""
    first, rows = next(pieces := iter(tables)), 0
    schema = first.schema.with_metadata({KEY: json.dumps({"types": types} | metadata)})
    with write_atomically(path) as scratch, pyarrow.parquet.ParquetWriter(scratch, schema) as file:
        for table in chain([first], pieces):
            file.write_table(table)
            rows += len(table)
    return rows


def _write_with_record(
    frame: pd.DataFrame, types: dict[str, str], path: Path, metadata: dict[str, str]
) -> None:
    """Write the frame as Parquet, atomically, with the types and `metadata` recorded in it."""
    write_pieces([pyarrow.Table.from_pandas(frame, preserve_index=False)], types, path, **metadata)


def read_parquet_record(schema: pyarrow.Schema) -> dict[str, Any]:
    """Return the types and metadata that Établi recorded in a Parquet file, or {} if none."""
    return dict(json.loads((schema.metadata or {}).get(KEY, "{}")))
