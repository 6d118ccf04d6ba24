"""Formats whose rows carry their own names and types: JSON and Parquet."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from etabli.core.errors import EtabliError
from etabli.data.archives import check_decompressed
from etabli.data.tables.readers.table import Table, check_width, from_frame
from etabli.settings.sections import Limits

REMARK = r"(?:#|//|```)[^\r\n]*"  # comments, and the fences of text copied from a page
CELLS_IN_A_PIECE = 500_000
BETWEEN_RECORDS = re.compile(rf"[\s,]+|{REMARK}")


def parquet_pieces(source: Path | bytes, limits: Limits) -> Iterator[Table]:
    try:
        packed = pyarrow.BufferReader(source) if isinstance(source, bytes) else source
        file, line = pyarrow.parquet.ParquetFile(packed, buffer_size=1 << 20, pre_buffer=False), 1
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_decompressed(sum(group.total_byte_size for group in groups), limits)
        check_width(width := len(file.schema_arrow), limits)
        for batch in file.iter_batches(max(CELLS_IN_A_PIECE // max(width, 1), 1_000)):
            frame = batch.to_pandas(integer_object_nulls=True)
            yield from_frame(_with_index(frame, file, line - 1), line)
            line += len(frame)
    except (pyarrow.ArrowException, OSError) as error:
        raise EtabliError(f"the Parquet file is damaged ({error}).") from None
    if line == 1:
        raise EtabliError("the file has no rows.")


def _with_index(frame: pd.DataFrame, file: Any, before: int) -> pd.DataFrame:
    """pandas stores a named index apart, and an even one as a range. To the user it is a column."""
    for one in (file.schema_arrow.pandas_metadata or {}).get("index_columns", []):
        if isinstance(one, dict):
            whole = pd.RangeIndex(one["start"], one["stop"], one["step"], name=one["name"])
            if len(whole) == file.metadata.num_rows:
                frame.index = whole[before : before + len(frame)]
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def is_one_a_line(text: str) -> bool:
    lines = filter(None, map(str.strip, text.split("\n")))
    return all(line.startswith("{") and line.endswith("}") for line in lines)


def json_pieces(texts: Iterable[str], limits: Limits) -> Iterator[Table]:
    rows, lines = 0, 0
    for text in texts:
        yield (piece := json_table(text, limits, rows, lines))
        rows, lines = rows + len(piece.cells), lines + text.count("\n")


def json_table(text: str, limits: Limits, rows_before: int = 0, lines_before: int = 0) -> Table:
    """One object a line, or one array of objects. Nested objects become dotted columns."""
    records = [_flat(record) for record in _records(text, lines_before)]
    check_width(len({name for record in records for name in record}), limits)
    return from_frame(pd.DataFrame(records, dtype=object), rows_before + 1)


def _records(text: str, lines_before: int) -> list[dict[str, Any]]:
    decoder, records = json.JSONDecoder(), []
    text, index = text.replace("\r\n", "\n").replace("\r", "\n"), 0
    while index < len(text):
        if skipped := BETWEEN_RECORDS.match(text, index):
            index = skipped.end()
            continue
        try:
            value, index = decoder.raw_decode(text, index)
        except json.JSONDecodeError as error:
            line = lines_before + error.lineno
            raise EtabliError(f"line {line} is not valid JSON: {error.msg}.") from None
        records.extend(value if isinstance(value, list) else [value])
    is_columns = (
        len(records) == 1
        and isinstance(records[0], dict)
        and all(isinstance(value, list | dict) for value in records[0].values())
    )
    if is_columns or not all(isinstance(record, dict) for record in records):
        raise EtabliError('JSON must hold one object for each row, such as {"age": 31}.')
    return records


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat.update(_flat(value, f"{prefix}{name}."))
        else:
            flat[prefix + name] = json.dumps(value) if isinstance(value, bool) else value
    return flat
