"""Rows from whatever MLflow makes of a request. Text in one is a value, and never a path."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError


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
