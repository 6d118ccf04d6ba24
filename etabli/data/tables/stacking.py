"""Several files as one table. Their columns are matched by name, and each keeps its own dialect."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, listing, located
from etabli.data.schema import Schema, find_column
from etabli.data.tables.columns.conversion import ORDERS, Converter
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table, joined
from etabli.settings.sections import ColumnType, Data, DateOrder


class StackConverter(Converter):
    """Types are judged from all the files, and doubts are settled within each."""

    def __init__(self, parts: list[tuple[str, Table]], data: Data) -> None:
        super().__init__(_stacked(parts), data, data.missing)
        names = list(self.table.cells)
        self.parts = [
            (
                file,
                Converter(
                    replace(one, cells=one.cells.reindex(columns=names, fill_value="")),
                    data,
                    data.missing,
                ),
            )
            for file, one in parts
        ]

    def convert(self, name: str, schema: Schema, strict: bool = False) -> pd.Series:
        values = []
        for file, part in self.parts:
            with located(file):
                values.append(part.convert(name, schema, strict))
            self.warnings += [f"{file}: {warning}" for warning in part.warnings]
            part.warnings.clear()
        return pd.concat(values).set_axis(self.table.cells.index)

    def order_of(self, name: str, schema: Schema) -> DateOrder | None:
        """For a file that proves none, the order on which all the others agree."""
        proven = [one for one in ORDERS if len(self.cells(name).dates.only_with(one))]
        if len(proven) > 1:
            return None
        with located(listing((file for file, _ in self.parts), 3)):
            return super().order_of(name, schema)


def stack(paths: list[Path], data: Data, target_type: ColumnType | None) -> StackConverter:
    stated: dict[str, str] = dict(data.types) | dict.fromkeys(
        data.targets if target_type else [], str(target_type)
    )
    parts, names = [], dict[str, None]()
    for path in paths:
        with located(path.name):
            table = read_table(path, data, [*data.targets, *names])
        own = list(table.cells)
        table = table.as_typed(
            {find_column(name, own) or name: one for name, one in stated.items()}
        )
        others = [name for name in names if name not in own]
        alike = {name: find_column(name, others) or name for name in own if name not in names}
        table.cells = table.cells.rename(columns=alike)
        table.declared = {alike.get(name, name): one for name, one in table.declared.items()}
        if table.cells.columns.has_duplicates:
            raise EtabliError(
                f"{path.name}: two of its columns would both be the same one of {paths[0].name}."
            )
        if names and 2 * len(names.keys() & set(table.cells)) < min(len(names), len(own)):
            raise EtabliError(
                f"{path.name} has mostly other columns than {paths[0].name}: {listing(own, 8)}. "
                "Several files are stacked. To join them, give SQL in --query or data.query."
            )
        names |= dict.fromkeys(table.cells)
        parts.append((path.name, table))
    return StackConverter(parts, data)


def _stacked(parts: list[tuple[str, Table]]) -> Table:
    names = list(dict.fromkeys(name for _, table in parts for name in table.cells))
    pieces, starts, last = [], [], 0
    for file, table in parts:
        notes = [f"{file}: {note}" for note in table.notes]
        if absent := [name for name in names if name not in table.cells]:
            notes.append(f"{file} lacks {listing(map(repr, absent))}: its rows have a gap there.")
        # So that a line still names one row.
        cells = table.cells.set_axis(table.cells.index + last)
        pieces.append(replace(table, cells=cells, notes=notes))
        starts.append(f"{file} from {cells.index[0]:,}")
        last = cells.index[-1]
    whole, tables = joined(pieces), [table for _, table in parts]
    declared = {
        name: kinds[0]
        for name in names
        if len(kinds := list({one.declared.get(name) for one in tables if name in one.cells})) == 1
        and kinds[0]
    }
    return replace(
        whole,
        notes=[
            f"The files are stacked, and lines are counted on: {listing(starts, 6)}.",
            *whole.notes,
        ],
        coded={},
        categories=[name for table in tables for name in table.categories],
        declared=declared,
    )
