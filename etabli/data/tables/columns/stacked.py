"""The cells of several files as typed values."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, located
from etabli.data.graphs.cells import StructureCells, add_files
from etabli.data.schema import Column, Schema, find_column
from etabli.data.tables.columns.conversion import ORDERS, Converter
from etabli.data.tables.columns.inference import infer_type
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.readers.table import Table, joined
from etabli.settings.sections import Data, DateOrder


class StackConverter(Converter):
    """Types are judged from all the files, and doubts are settled within each."""

    def __init__(self, parts: list[tuple[str, Table]], data: Data) -> None:
        super().__init__(_stacked(parts), data, data.missing_codes)
        names, self.stated = list(self.table.cells), data.types
        self.parts = [
            (
                file,
                Converter(
                    replace(one, cells=one.cells.reindex(columns=names, fill_value="")),
                    data,
                    data.missing_codes,
                ),
            )
            for file, one in parts
        ]

    def convert(self, name: str, schema: Schema, strict: bool = False) -> pd.Series:
        if schema.columns[name].type in ("category", "text") and not find_column(name, self.stated):
            self._compare_types(name)
        values = []
        for file, part in self.parts:
            with located(file):
                values.append(part.convert(name, self._lent(name, schema, file, part), strict))
            self.warnings += [f"{file}: {warning}" for warning in part.warnings]
            part.warnings.clear()
            if schema.columns[name].type == "graph":
                add_files(self.opened, part.cells(name), part.table.folder)
        return pd.concat(values).set_axis(self.table.cells.index)

    def structures(self, name: str, column: Column) -> StructureCells:
        return self.parts[0][1].structures(name, column)

    def _compare_types(self, name: str) -> None:
        """What is labels in all the files together may be a quantity in each of them."""
        having = [
            (file, cells) for file, part in self.parts if len((cells := part.cells(name)).values)
        ]
        types = {file: infer_type(name, cells) for file, cells in having}
        if set(types.values()) == {"number"}:
            units = {unit: file for file, cells in having for unit in cells.numbers.own_units}
            if len(units) > 1:
                where = listing(f"{unit} in {file}" for unit, file in units.items())
                raise EtabliError(f"column {name!r} is in {where}. Convert them to one unit.")
        elif len(set(types.values())) > 1 and {"number", "date", "duration"} & set(types.values()):
            found = listing((f"{type_} in {file}" for file, type_ in types.items()), 6)
            self.warnings.append(f"{name} is read as labels: it looks like {found}.")

    def _lent(self, name: str, schema: Schema, file: str, part: Converter) -> Schema:
        """A file that proves no order of dates borrows one, but only from files of its dialect."""
        column = schema.columns[name]
        if column.type != "date" or not column.date_order or part.cells(name).dates.doubtful.empty:
            return schema
        if part.date_order(part.written(schema, "date")):
            return schema
        lenders = (one for _, one in self.parts if one.date_order([one.cells(name)]))
        if part.table.separator in {one.table.separator for one in lenders}:
            self.warnings.append(
                f"{file}: the order of the dates in {name} is taken from the others."
            )
            return schema
        columns = schema.columns | {name: column.model_copy(update={"date_order": None})}
        return schema.model_copy(update={"columns": columns})

    def remarks(self, rows: pd.DataFrame, schema: Schema) -> list[str]:
        """On exports that overlap, and on files that name the classes otherwise."""
        files = np.repeat(
            [file for file, _ in self.parts], [len(one.table.cells) for _, one in self.parts]
        )
        hashes, notes = pd.util.hash_pandas_object(rows, index=False).to_numpy(), []
        is_copy = pd.Series(files).groupby(hashes).transform("first").to_numpy() != files
        for file, count in Counter(files[is_copy]).items():
            notes.append(f"{file} has {counted(count, 'row')} that an earlier file has too.")
        for target in (name for name in schema.targets if rows[name].dtype == "str"):
            keys = rows[target].map(label_key, "ignore").groupby(files, sort=False)
            sets = [(file, set(own.dropna())) for file, own in keys if own.nunique() > 1]
            for file, own in sets[1:]:
                if not own & sets[0][1]:
                    notes.append(
                        f"{file} and {sets[0][0]} share no class of {target}. Are they spelt alike?"
                    )
        return notes

    def order_of(self, name: str, schema: Schema) -> DateOrder | None:
        """For a file that proves none, the order on which all the others agree."""
        proven = [one for one in ORDERS if len(self.cells(name).dates.only_with(one))]
        if len(proven) > 1:
            return None
        with located(listing((file for file, _ in self.parts), 3)):
            return super().order_of(name, schema)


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
