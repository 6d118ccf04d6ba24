"""The source of a table's cells: one file, several stacked files, or a query."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from etabli.core.errors import EtabliError, prefix_errors
from etabli.data.events.building import build_training_table
from etabli.data.schema import find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table
from etabli.data.tables.sql.query import find_query_files, query_files
from etabli.data.tables.sql.tables import Query
from etabli.data.tables.stacking import stack
from etabli.settings.sections import ColumnType, Data, Split


class Origin(NamedTuple):
    """A table's converter, with the files and the query that the table came from."""

    converter: Converter
    name: str | None  # the prefix of messages, or None if they name their own file
    files: list[Path]
    query: Query | None = None
    read_later: Callable[[Path], Table] | None = None  # reads a test file that is not a table


def read_origin(
    paths: list[Path], data: Data, target_type: ColumnType | None, split: Split | None = None
) -> Origin:
    """Read the table from data.events, data.query, several stacked files or one file.

    With `split`, a query is checked for looking ahead. Time series have their own backtest instead.
    """
    if data.events:
        table, query, logs = build_training_table(paths, data)
        return Origin(Converter(table, data, data.missing_codes), "data.events", logs, query)
    if data.query:
        files = find_query_files(data.query, paths)
        table, query = query_files(files, data, target_type, split)
        return Origin(
            Converter(table, data, data.missing_codes), "data.query", list(files.values()), query
        )
    if len(paths) > 1:
        return Origin(stack(paths, data, target_type), None, paths)
    with prefix_errors(paths[0].name):
        table = read_table(paths[0], data, data.targets)
    return Origin(Converter(table, data, data.missing_codes), paths[0].name, paths)


def drop_absent_columns_from_settings(
    data: Data, split: Split, origin: Origin
) -> tuple[Data, Split]:
    """Return the settings without their mentions of columns that the table does not have.

    These are the columns that are derived later, or that a query leaves out. Raises an error if a
    target is derived.
    """
    present = list(origin.converter.table.cells)
    sources = (
        [name for schema in origin.query.tables.values() for name in schema.columns]
        if origin.query
        else []
    )

    def is_here(name: str | None, others: Collection[str] = data.derive) -> bool:
        """Return False only for a name that is not in the table and is among `others`."""
        return not name or bool(find_column(name, present)) or not find_column(name, others)

    if derived := [name for name in data.targets if not is_here(name)]:
        raise EtabliError(
            f"data.target: {derived[0]!r} is derived, so its source columns would leak it to the "
            "model. Compute it in data.query instead, and leave those columns out of the result."
        )
    updates = {
        "types": {
            name: type_
            for name, type_ in data.types.items()
            if is_here(name, {*data.derive, *sources})
        },
        "missing": {
            name: codes for name, codes in data.missing_codes.items() if is_here(name, sources)
        },
        "last_year": {
            name: year for name, year in data.last_year.items() if is_here(name, sources)
        },
        "ignore": [
            name
            for name in data.ignore
            if is_here(name, {*data.derive, *(sources if data.events else [])})
        ],
        "id": list(filter(is_here, data.ids)) or None,
    }
    time = split.time if is_here(split.time) else None
    return data.model_copy(update=updates), split.model_copy(update={"time": time})
