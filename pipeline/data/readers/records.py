"""Formats whose rows carry their own names and types: JSON and Parquet."""

import json
import re
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from pipeline.config.settings import Limits
from pipeline.core.errors import EtabliError
from pipeline.data.readers.cells import Table, check_width, from_frame
from pipeline.data.readers.unpacking import check_decompressed

REMARK = r"(?:#|//|```)[^\r\n]*"  # comments, and the fences of text copied from a page
BETWEEN_RECORDS = re.compile(rf"[\s,]+|{REMARK}")


def read_parquet(content: bytes, limits: Limits) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_decompressed(sum(group.total_byte_size for group in groups), limits)
        check_width(len(file.schema_arrow), limits)
        frame = file.read().to_pandas(integer_object_nulls=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise EtabliError(f"the Parquet file is damaged ({error}).") from None
    # pandas stores a named index apart, but to the user it is a column.
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return from_frame(frame.reset_index(named) if named else frame)


def read_json(text: str, limits: Limits) -> Table:
    """One object a line, or one array of objects. Nested objects become dotted columns."""
    records = [_flat(record) for record in _records(text)]
    check_width(len({name for record in records for name in record}), limits)
    return from_frame(pd.DataFrame(records, dtype=object))


def _records(text: str) -> list[dict[str, Any]]:
    decoder, records = json.JSONDecoder(), []
    text, place = text.replace("\r\n", "\n").replace("\r", "\n"), 0
    while place < len(text):
        if skipped := BETWEEN_RECORDS.match(text, place):
            place = skipped.end()
            continue
        try:
            value, place = decoder.raw_decode(text, place)
        except json.JSONDecodeError as error:
            raise EtabliError(f"line {error.lineno} is not valid JSON: {error.msg}.") from None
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
