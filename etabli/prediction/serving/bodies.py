"""Reading the body of a request. Text in it is always a value, and never a path."""

import io
import json
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.schema import find_column
from etabli.prediction.requests import parse_csv_request
from etabli.prediction.serving.refusals import RequestError

Row = dict[str, Any]
LARGEST_EXACT = 2**53
HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def parse_json(body: bytes, keys: Collection[str]) -> dict[str, Any]:
    """Return the JSON object in a body, which may have only these keys."""
    try:
        # JSON can hold half of a character, which no table can.
        text = json.dumps(json.loads(body), ensure_ascii=False)
        content = json.loads(HALF_CHARACTER.sub("\ufffd", text))
    except (ValueError, RecursionError):
        raise RequestError("The body is not valid JSON.") from None
    if not isinstance(content, dict) or not content.keys() <= set(keys):
        raise RequestError(f"The body must be an object with the keys: {', '.join(keys)}.")
    return content


def parse_csv(body: bytes) -> pd.DataFrame:
    """Return the cells of a comma-separated body as text."""
    try:
        return parse_csv_request(io.BytesIO(body))
    except EtabliError:
        raise RequestError("The body is not a CSV table in UTF-8.") from None


def check_rows(rows: Any, key: str, most: int) -> list[Row]:
    """Return the value of `key` if it is a list of rows that is neither empty nor too long."""
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise RequestError(f"{key} must be a list of one or more objects, by column.")
    check_count(len(rows), most)
    return rows


def check_count(count: int, most: int) -> None:
    """Refuse more rows than the limit."""
    if count > most:
        raise RequestError(f"There are {count:,} rows, and the limit is {most:,}.", 413)


def respell_keys(rows: list[Row], names: tuple[str, ...]) -> list[Row]:
    """Return the rows with the model's own spelling of each column, since rows may differ in it."""
    return [dict(zip(_respell(tuple(row), names), row.values(), strict=True)) for row in rows]


@lru_cache(maxsize=1)
def _respell(keys: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    """Return the keys, with each one that stands for one of the names replaced by that name."""
    own = {find_column(name, keys): name for name in names if name not in keys}
    return [key if key in names else own.get(key, key) for key in keys]


def to_frame(rows: list[Row], most_columns: int) -> pd.DataFrame:
    """Return rows as a table, in which each column's dtype follows from its values."""
    if len({key for row in rows for key in row}) > most_columns:
        raise RequestError(f"The rows have more than {most_columns:,} different columns.", 413)
    typed = (cells := pd.DataFrame(rows, dtype=object)).infer_objects()
    for name, column in typed.select_dtypes(float).items():
        # A long id beside a missing one would be rounded.
        if (column.abs() >= LARGEST_EXACT).any():
            typed[name] = cells[name]
    return typed
