"""The reader of Parquet files, with or without the metadata that pandas adds."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from etabli.core.errors import EtabliError, NoRowsError
from etabli.data.archives import check_decompressed
from etabli.data.tables.readers.declared import read_parquet_record
from etabli.data.tables.readers.table import Table, check_width, from_frame
from etabli.settings.sections import Limits

CELLS_IN_A_PIECE = 500_000
# Nullable dtypes give an integer column the same type in every piece, with or without nulls.
NULLABLE = {
    pyarrow.type_for_alias(name.lower()): pd.api.types.pandas_dtype(name)
    for name in (f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))
}


def read_parquet_pieces(source: Path | bytes, limits: Limits) -> Iterator[Table]:
    """Yield a Parquet file's rows as tables of bounded size.

    Raises an error if the file is damaged, has no rows or is over the limits.
    """
    line = 1
    try:
        file = pyarrow.parquet.ParquetFile(
            pyarrow.BufferReader(source) if isinstance(source, bytes) else source,
            buffer_size=1 << 20,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # Nanoseconds cannot hold dates before 1677.
        )
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_decompressed(sum(group.total_byte_size for group in groups), limits)
        check_width(width := len(file.schema_arrow), limits)
        metadata = _readable_metadata(file.schema_arrow)
        declared = read_parquet_record(file.schema_arrow).get("types", {})
        for batch in file.iter_batches(max(CELLS_IN_A_PIECE // max(width, 1), 1_000)):
            frame = batch.replace_schema_metadata(metadata).to_pandas(
                integer_object_nulls=True, types_mapper=NULLABLE.get
            )
            yield replace(
                from_frame(_restore_index_columns(frame, file, line - 1), line), declared=declared
            )
            line += len(frame)
    except EtabliError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise EtabliError(f"the Parquet file is damaged ({error}).") from None
    if line == 1:
        raise NoRowsError("the file has no rows.")


def _readable_metadata(schema: pyarrow.Schema) -> dict[str, str] | None:
    """Return the file's pandas metadata in a form that pandas can read, or None if it has none.

    pandas records some dtypes, such as Arrow lists, that it cannot read back. Arrow dtypes are
    therefore replaced by object.
    """
    if not (metadata := schema.pandas_metadata):
        return None
    for column in metadata["columns"]:
        if str(column["numpy_type"]).endswith("[pyarrow]"):
            column["numpy_type"] = "object"
    return {"pandas": json.dumps(metadata)}


def _restore_index_columns(frame: pd.DataFrame, file: Any, before: int) -> pd.DataFrame:
    """Return the piece with its named pandas index as columns, which is how users see it.

    pandas stores an evenly spaced index only as a range. `before` is the number of rows in earlier
    pieces.
    """
    for stored_index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", []):
        if isinstance(stored_index, dict):
            full_index = pd.RangeIndex(
                stored_index["start"],
                stored_index["stop"],
                stored_index["step"],
                name=stored_index["name"],
            )
            if len(full_index) == file.metadata.num_rows:
                frame.index = full_index[before : before + len(frame)]
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame
