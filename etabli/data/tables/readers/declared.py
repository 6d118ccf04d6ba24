"""Tables whose types are believed: a DataFrame, a database's rows, or the result of a query."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from etabli.core.files import replacing
from etabli.data.tables.readers.table import Table, as_text, from_frame, text_column, unique_names

KEY = b"etabli"  # in a Parquet file's metadata
MIXED = ("mixed", "mixed-integer")
TYPES = {
    "number": ("integer", "floating", "mixed-integer-float", "decimal"),
    "boolean": ("boolean",),
    "date": ("datetime64", "datetime", "date"),
    "duration": ("timedelta64", "timedelta"),
    "category": ("categorical",),
}


def _declared(column: pd.Series) -> tuple[str, pd.Series]:
    """Its type, and the column in a dtype that Parquet and the readers both keep."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype == "float16":
        column = column.astype(float)
    found = pd.api.types.infer_dtype(column)
    if found in MIXED:  # as where SQLite has imported an empty cell among numbers
        column = column.mask(column.map(lambda one: isinstance(one, str) and not one.strip()))
        found = pd.api.types.infer_dtype(column)
    type_ = next((name for name, kinds in TYPES.items() if found in kinds), "string")
    if found in MIXED:  # it declares nothing, and is read as a file's would be
        type_ = ""
    if type_ == "number" and column.dtype.kind not in "iuf":
        numbers = [None if pd.isna(one) else one for one in column]
        if all(one is None or (abs(one) < 2**63 and one % 1 == 0) for one in numbers):
            return type_, pd.Series(
                [None if one is None else int(one) for one in numbers], dtype="Int64"
            )
        return type_, pd.Series(numbers, dtype=float)
    if column.dtype.kind in "iufbM" or column.dtype == "str":
        return type_, column
    return type_, text_column(column).replace("", None).set_axis(column.index)


def _normal(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    frame = frame.reset_index(drop=True)
    names = unique_names(as_text(name) for name in frame.columns)
    pairs = dict(zip(names, (_declared(column) for _, column in frame.items()), strict=True))
    columns = {name: column for name, (_, column) in pairs.items()}
    return pd.DataFrame(columns), {name: type_ for name, (type_, _) in pairs.items() if type_}


def with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index is a column to the user, and so is one of dates."""
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    named = [level for level in frame.index.names if level is not None and level not in frame]
    return frame.reset_index(named) if named else frame


def declared_table(frame: pd.DataFrame) -> Table:
    frame, types = _normal(frame)
    return replace(from_frame(frame), declared=types)


def write_declared(frame: pd.DataFrame, path: Path) -> None:
    """Write it as Parquet, with a mark that its text is not to be taken for numbers."""
    _write(*_normal(frame), path, {})


def write_snapshot(frame: pd.DataFrame, path: Path, **about: str) -> None:
    """Write a database's rows in an order of their own, since a server promises none.

    SQLite's import and PostgreSQL's money send numbers as text, so text is read as a file's would
    be. Only codes of one length, such as postcodes beside typed columns, are believed to be text.
    """
    frame, types = _normal(frame)
    has_typed_columns = set(types.values()) != {"string"}
    for name in [name for name, type_ in types.items() if type_ == "string"]:
        values = frame[name].dropna()
        is_code = values.str.fullmatch(r"\d{4,}").all() and values.str.len().nunique() == 1
        if not (is_code and has_typed_columns):
            del types[name]
    _write(frame.sort_values(list(frame)), types, path, about)


def _write(frame: pd.DataFrame, types: dict[str, str], path: Path, about: dict[str, str]) -> None:
    table = pyarrow.Table.from_pandas(frame, preserve_index=False)
    record = json.dumps({"types": types} | about)
    with replacing(path) as scratch:
        pyarrow.parquet.write_table(table.replace_schema_metadata({KEY: record}), scratch)


def record_in(schema: pyarrow.Schema) -> dict[str, Any]:
    """What `write_declared` wrote, and nothing for any other file."""
    return dict(json.loads((schema.metadata or {}).get(KEY, "{}")))
