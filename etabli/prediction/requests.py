"""Conversion of MLflow requests to rows. Text in a request is always a value, never a path."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.schema import find_column
from etabli.data.tables.arrow_tables import is_arrow_table, to_frame_or_path

FORECAST_OPTIONS = ("horizon", "interval", "quantiles", "cumulative")


def parse_csv_request(body: Any) -> pd.DataFrame:
    """Read a CSV request as text, so that the model converts its cells as it does for a file."""
    try:
        lines = pd.read_csv(body, header=None, dtype="str", keep_default_na=False)
    except ValueError as error:
        raise EtabliError(f"this is not a CSV table: {error}") from None
    return lines[1:].set_axis(list(lines.iloc[0]), axis=1).reset_index(drop=True)


def parse_rows(request: Any, features: list[str]) -> pd.DataFrame:
    """Convert a request to a DataFrame. It may be a table, a dict, a list, an array or a value.

    For a model with one feature, a flat list is a column. Otherwise a flat list is one row.
    """
    if is_arrow_table(request):
        request = to_frame_or_path(request)
    if isinstance(request, pd.DataFrame):
        return request
    if isinstance(request, pd.Series) and len(features) > 1:  # a row of a DataFrame
        request = request.to_dict()
    if isinstance(request, dict):
        return _table_from_columns({name: _to_python(values) for name, values in request.items()})
    items = _to_python(request)
    items = items if isinstance(items, list) else [items]
    if items and all(isinstance(item, dict) for item in items):
        return _table_from_rows(
            [{name: _to_python(cell) for name, cell in row.items()} for row in items]
        )
    if len(features) == 1 and not all(_is_row_of_one(item) for item in items):
        return _table_from_columns({features[0]: items})
    return _table_from_rows(items if all(isinstance(item, list) for item in items) else [items])


def _table_from_columns(columns: dict[str, Any]) -> pd.DataFrame:
    """Build a table from a dict whose lists are columns. A single value fills its whole column."""
    lengths = {name: len(values) for name, values in columns.items() if isinstance(values, list)}
    if len(set(lengths.values())) > 1:
        raise EtabliError(
            f"the columns differ in length: {lengths}. Write null for a missing value."
        )
    rows = range(max(lengths.values(), default=1))
    return _table_from_rows(
        [{n: v[i] if n in lengths else v for n, v in columns.items()} for i in rows]
    )


def _table_from_rows(rows: list[Any]) -> pd.DataFrame:
    """Build a table from a list of rows, and infer each column's dtype from its Python values."""
    return pd.DataFrame(rows, dtype=object).infer_objects()


def _is_row_of_one(item: Any) -> bool:
    """Tell whether the item is a list of exactly one value that is not itself a list."""
    return isinstance(item, list) and len(item) == 1 and not isinstance(item[0], list)


def _to_python(value: Any) -> Any:
    """Convert NumPy values, pandas Series and tuples to plain Python values and lists."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "M":
        value = value.astype("datetime64[us]")  # `tolist` turns finer units into integers
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value


def parse_forecast_request(
    request: Any, params: dict[str, Any], valued: list[str]
) -> dict[str, Any]:
    """Convert a request to the keyword arguments of `Forecaster.forecast`.

    In a table, the rows with a value in a `valued` column are the history, and the other rows are
    the future.
    """
    arguments = {key: params[key] for key in FORECAST_OPTIONS if params.get(key)}
    if isinstance(request, dict) and request.keys() <= {*FORECAST_OPTIONS, "history", "future"}:
        fields = {key: _to_python(value) for key, value in request.items() if value is not None}
        return arguments | {
            key: _parse_option(key, value) if key in FORECAST_OPTIONS else parse_rows(value, [])
            for key, value in fields.items()
        }
    if request is None or (rows := parse_rows(request, [])).empty:
        return arguments
    if set(rows) <= set(FORECAST_OPTIONS):
        return arguments | {
            str(key): _parse_option(str(key), column.tolist()) for key, column in rows.items()
        }
    return arguments | split_history_and_future(rows, valued)


def split_history_and_future(rows: pd.DataFrame, valued: list[str]) -> dict[str, pd.DataFrame]:
    """Return the rows with a value in a `valued` column as "history", and the rest as "future"."""
    names = list(map(str, rows))
    values = rows.set_axis(names, axis=1)[[n for name in valued if (n := find_column(name, names))]]
    is_history = (values.notna() & (values != "")).any(axis=1).to_numpy(bool)
    parts = {"history": rows[is_history], "future": rows[~is_history]}
    return {key: part for key, part in parts.items() if len(part)}


def _parse_option(key: str, value: Any) -> Any:
    """Return the value of an option of `forecast`, as a number if it can be read as one.

    Of a list, the first item is used, except for the quantiles.
    """
    if key == "quantiles":
        return ",".join(map(str, value)) if isinstance(value, list) else value
    value = value[0] if isinstance(value, list) and value else value
    if key == "cumulative":
        return str(value).lower() in ("true", "1")
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    return int(value) if key == "horizon" and isinstance(value, float) and value % 1 == 0 else value
