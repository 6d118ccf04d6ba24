"""Rows from whatever MLflow makes of a request. Text in one is a value, and never a path."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.schema import find_column

FORECAST_OPTIONS = ("horizon", "interval")


def cells_of_csv(body: Any) -> pd.DataFrame:
    """Read a CSV request as text, for the model to type as it types a file."""
    try:
        lines = pd.read_csv(body, header=None, dtype="str", keep_default_na=False)
    except ValueError as error:
        raise EtabliError(f"this is not a CSV table: {error}") from None
    return lines[1:].set_axis(list(lines.iloc[0]), axis=1).reset_index(drop=True)


def rows_of(request: Any, features: list[str]) -> pd.DataFrame:
    if isinstance(request, pd.DataFrame):
        return request
    if isinstance(request, pd.Series) and len(features) > 1:  # a row of a DataFrame
        request = request.to_dict()
    if isinstance(request, dict):
        return _of_columns({name: _plain(values) for name, values in request.items()})
    items = _plain(request)
    items = items if isinstance(items, list) else [items]
    if items and all(isinstance(item, dict) for item in items):
        return _of_cells([{name: _plain(cell) for name, cell in row.items()} for row in items])
    if len(features) == 1 and not all(_is_row_of_one(item) for item in items):
        return _of_columns({features[0]: items})
    return _of_cells(items if all(isinstance(item, list) for item in items) else [items])


def _of_columns(columns: dict[str, Any]) -> pd.DataFrame:
    """Lists are columns. A lone value stands for every row, or for the one row."""
    lengths = {name: len(values) for name, values in columns.items() if isinstance(values, list)}
    if len(set(lengths.values())) > 1:
        raise EtabliError(f"the columns differ in length: {lengths}. Write null for a gap.")
    rows = range(max(lengths.values(), default=1))
    return _of_cells([{n: v[i] if n in lengths else v for n, v in columns.items()} for i in rows])


def _of_cells(rows: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(rows, dtype=object).infer_objects()


def _is_row_of_one(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 1 and not isinstance(item[0], list)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind == "M":
        value = value.astype("datetime64[us]")  # finer ones would become whole numbers
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value


def forecast_request(request: Any, params: dict[str, Any], valued: list[str]) -> dict[str, Any]:
    """The arguments of `forecast`. Rows with a value in a `valued` column are the history."""
    asked = {key: params[key] for key in FORECAST_OPTIONS if params.get(key)}
    if isinstance(request, dict) and request.keys() <= {*FORECAST_OPTIONS, "history", "future"}:
        given = {key: _plain(one) for key, one in request.items() if one is not None}
        return asked | {
            key: _option(key, one) if key in FORECAST_OPTIONS else rows_of(one, [])
            for key, one in given.items()
        }
    if request is None or (rows := rows_of(request, [])).empty:
        return asked
    if set(rows) <= set(FORECAST_OPTIONS):
        return asked | {str(key): _option(str(key), one.tolist()) for key, one in rows.items()}
    names = list(map(str, rows))
    values = rows.set_axis(names, axis=1)[[n for one in valued if (n := find_column(one, names))]]
    is_history = (values.notna() & (values != "")).any(axis=1).to_numpy(bool)
    parts = {"history": rows[is_history], "future": rows[~is_history]}
    return asked | {key: part for key, part in parts.items() if len(part)}


def _option(key: str, value: Any) -> Any:
    value = value[0] if isinstance(value, list) and value else value
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    return int(value) if key == "horizon" and isinstance(value, float) and value % 1 == 0 else value
