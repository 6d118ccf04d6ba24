"""Tables of Polars, Arrow, DuckDB and any other library that offers an Arrow stream."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from etabli.data.tables.readers.parquet import CELLS_IN_A_PIECE, NULLABLE


def is_arrow_table(given: Any) -> bool:
    """Return whether this is another library's table. A lazy Polars frame counts as one."""
    if isinstance(given, pd.DataFrame | pd.Series):
        return False
    is_table = hasattr(type(given), "__arrow_c_stream__") or hasattr(type(given), "collect_schema")
    return is_table and (hasattr(type(given), "columns") or hasattr(type(given), "schema"))


def _open_stream(table: Any) -> Any:
    """Return a reader of the table's batches, after computing a lazy one."""
    is_lazy = not hasattr(type(table), "__arrow_c_stream__")
    return pyarrow.RecordBatchReader.from_stream(table.collect() if is_lazy else table)


def _to_frame(rows: Any) -> pd.DataFrame:
    """Convert Arrow rows to pandas. Integers stay integers beside missing values."""
    frame: pd.DataFrame = rows.to_pandas(types_mapper=NULLABLE.get, date_as_object=False)
    return frame


def iterate_frames(table: Any) -> Iterator[pd.DataFrame]:
    """Yield the table as DataFrames of bounded size."""
    for batch in (stream := _open_stream(table)):
        size = max(CELLS_IN_A_PIECE // max(len(stream.schema), 1), 1)
        yield from (_to_frame(batch[start : start + size]) for start in range(0, len(batch), size))


def to_frame_or_path(given: Any) -> Any:
    """Return a path as a Path, and another library's table as a DataFrame. Leave the rest."""
    if isinstance(given, str | PathLike):
        return Path(given)
    return _to_frame(_open_stream(given).read_all()) if is_arrow_table(given) else given
