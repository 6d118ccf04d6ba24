"""Writing tables that arrive in pieces as Parquet: a database's rows, and Arrow streams."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from etabli.data.streaming.scratch import Spool, sort_on_disk
from etabli.data.tables.readers.declared import normalise_frame, trust_types, write_pieces
from etabli.data.tables.readers.table import text_column


def write_long_snapshot(
    frames: Iterable[pd.DataFrame], path: Path, metadata: dict[str, str]
) -> int:
    """Write a database's rows as `write_snapshot` does, without holding them all. Count them."""
    tables, types = _unify(frames, is_database=True)
    columns = list(range((first := next(tables)).num_columns))
    return write_pieces(sort_on_disk(chain([first], tables), columns), types, path, **metadata)


def write_frames(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Write pieces of one DataFrame as `write_declared` would write the whole."""
    write_pieces(*_unify(frames, is_database=False), path)


def _unify(
    frames: Iterable[pd.DataFrame], is_database: bool
) -> tuple[Iterator[Any], dict[str, str]]:
    """Return the pieces as Arrow tables of one schema, and the types that all of them declare.

    Pieces may differ: a column may be empty in one, or hold its first fraction or word in the last.
    """
    stored: dict[str, set[Any]] = {}
    declared: dict[str, set[str | None]] = {}

    def normalise(frame: pd.DataFrame) -> pd.DataFrame:
        """Return the piece in storable dtypes, and note its types."""
        frame, types = normalise_frame(frame)
        types = trust_types(frame, types) if is_database else types
        for name, column in frame.items():
            stored.setdefault(key := str(name), set())
            if column.notna().any():
                stored[key].add(pyarrow.array(column[:0]).type)
                declared.setdefault(key, set()).add(types.get(key))
        return frame

    spool = Spool(map(normalise, frames))
    schema = pyarrow.schema({name: _choose_type(types) for name, types in stored.items()})
    agreed = {name: types.pop() for name, types in declared.items() if len(types) == 1}
    tables = (
        pyarrow.table([_cast(frame[one.name], one.type) for one in schema], schema=schema)
        for frame in spool
    )
    return tables, {name: type_ for name, type_ in agreed.items() if type_}


def _choose_type(types: set[Any]) -> Any:
    """Return the Arrow type that can hold the values of all these types."""
    if len(types) == 1:
        return next(iter(types))
    are_numbers = all(pyarrow.types.is_integer(t) or pyarrow.types.is_floating(t) for t in types)
    return pyarrow.float64() if types and are_numbers else pyarrow.large_string()


def _cast(column: pd.Series, type_: Any) -> Any:
    """Return a column as an Arrow array of this type."""
    if column.isna().all():
        return pyarrow.nulls(len(column), type_)
    if pyarrow.types.is_large_string(type_) and column.dtype != "str":
        column = text_column(column).replace("", None)
    return pyarrow.array(column, from_pandas=True).cast(type_, safe=False)
