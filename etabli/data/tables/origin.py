"""Where a table's cells come from: one file, a stack of them, or a query."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from etabli.core.errors import EtabliError, located
from etabli.data.schema import find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table
from etabli.data.tables.sql.query import Query, files_of, query_files
from etabli.data.tables.stacking import stack
from etabli.settings.sections import ColumnType, Data, Split


class Origin(NamedTuple):
    converter: Converter
    name: str | None  # for messages, unless they name their file themselves
    files: list[Path]
    query: Query | None = None
    read_later: Callable[[Path], Table] | None = None  # a test file, if it is no table's file


def origin_of(paths: list[Path], data: Data, target_type: ColumnType | None) -> Origin:
    if data.query:
        files = files_of(data.query, paths)
        table, query = query_files(files, data, target_type)
        return Origin(
            Converter(table, data, data.missing_codes), "data.query", list(files.values()), query
        )
    if len(paths) > 1:
        return Origin(stack(paths, data, target_type), None, paths)
    with located(paths[0].name):
        table = read_table(paths[0], data, data.targets)
    return Origin(Converter(table, data, data.missing_codes), paths[0].name, paths)


def settings_as_read(data: Data, split: Split, origin: Origin) -> tuple[Data, Split]:
    """The settings without the columns that are derived later, or that a query has left behind."""
    present = list(origin.converter.table.cells)
    sources = (
        [n for one in origin.query.tables.values() for n in one.columns] if origin.query else []
    )

    def is_here(name: str | None, others: Collection[str] = data.derive) -> bool:
        return not name or bool(find_column(name, present)) or not find_column(name, others)

    for target in (name for name in data.targets if not is_here(name)):
        raise EtabliError(
            f"data.target: {target!r} is derived, so its sources would give it away. "
            "Make it in data.query, and leave them out there."
        )
    own = {
        "types": {n: one for n, one in data.types.items() if is_here(n, {*data.derive, *sources})},
        "missing": {
            name: codes for name, codes in data.missing_codes.items() if is_here(name, sources)
        },
        "last_year": {n: year for n, year in data.last_year.items() if is_here(n, sources)},
        "ignore": list(filter(is_here, data.ignore)),
        "id": data.id if is_here(data.id) else None,
    }
    time = split.time if is_here(split.time) else None
    return data.model_copy(update=own), split.model_copy(update={"time": time})
