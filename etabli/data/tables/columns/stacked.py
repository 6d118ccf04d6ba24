"""Conversion of several stacked files to typed values."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, prefix_errors
from etabli.data.graphs.cells import StructureCells, add_files
from etabli.data.row_notes import prefix_note
from etabli.data.schema import Column, Schema, find_column
from etabli.data.tables.columns.conversion import ORDERS, Converter
from etabli.data.tables.columns.inference import infer_type
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.readers.table import Table, concat_tables
from etabli.settings.sections import Data, DateOrder


class StackConverter(Converter):
    """A converter for several files that are stacked into one table.

    Types are inferred from all the files together. Ambiguities, such as the decimal mark, are
    resolved within each file.
    """

    def __init__(self, parts: list[tuple[str, Table]], data: Data) -> None:
        super().__init__(_stack_tables(parts), data, data.missing_codes)
        names, self.stated = list(self.table.cells), data.types
        self.parts = [
            (
                file,
                Converter(
                    replace(table, cells=table.cells.reindex(columns=names, fill_value="")),
                    data,
                    data.missing_codes,
                ),
            )
            for file, table in parts
        ]

    def convert(self, name: str, schema: Schema, strict: bool = False) -> pd.Series:
        """Convert the column in each file separately, and return the concatenated values."""
        if schema.columns[name].type in ("category", "text") and not find_column(name, self.stated):
            self._compare_types(name)
        values = []
        for file, part in self.parts:
            with prefix_errors(file):
                values.append(
                    part.convert(
                        name, self._choose_schema_for_file(name, schema, file, part), strict
                    )
                )
            self.warnings += [prefix_note(file, warning) for warning in part.warnings]
            part.warnings.clear()
            if schema.columns[name].type == "graph":
                add_files(self.opened, part.cells(name), part.table.folder)
        return pd.concat(values).set_axis(self.table.cells.index)

    def structures(self, name: str, column: Column) -> StructureCells:
        """Return the reader of a column of graphs, trees or molecules in the first file."""
        return self.parts[0][1].structures(name, column)

    def _compare_types(self, name: str) -> None:
        """Check a categorical or text column that is a quantity when a file is read alone.

        Raises an error if the files hold numbers in different units, and warns if their types
        differ.
        """
        non_empty = [
            (file, cells) for file, part in self.parts if len((cells := part.cells(name)).values)
        ]
        types = {file: infer_type(name, cells) for file, cells in non_empty}
        if set(types.values()) == {"number"}:
            units = {unit: file for file, cells in non_empty for unit in cells.numbers.own_units}
            if len(units) > 1:
                units_by_file = listing(f"{unit} in {file}" for unit, file in units.items())
                raise EtabliError(
                    f"column {name!r} is in {units_by_file}. Convert them to one unit."
                )
        elif len(set(types.values())) > 1 and {"number", "date", "duration"} & set(types.values()):
            types_by_file = listing((f"{type_} in {file}" for file, type_ in types.items()), 6)
            self.warnings.append(
                f"{name} is not read as a quantity, because its type differs between the files: "
                f"it looks like {types_by_file}. To choose a type, set it in data.types."
            )

    def _choose_schema_for_file(
        self, name: str, schema: Schema, file: str, part: Converter
    ) -> Schema:
        """Return the schema for converting one file, without a date order that it must not borrow.

        A file whose own dates prove no order takes it from the others, with a warning, but only if
        one of them has the same separator.
        """
        column = schema.columns[name]
        if column.type != "date" or not column.date_order or part.cells(name).dates.doubtful.empty:
            return schema
        if part.date_order(part.written(schema, "date")):
            return schema
        lenders = (other for _, other in self.parts if other.date_order([other.cells(name)]))
        if part.table.separator in {other.table.separator for other in lenders}:
            self.warnings.append(
                f"{file}: the order of the dates in {name} is taken from the other files."
            )
            return schema
        columns = schema.columns | {name: column.model_copy(update={"date_order": None})}
        return schema.model_copy(update={"columns": columns})

    def remarks(self, rows: pd.DataFrame, schema: Schema) -> list[str]:
        """Return notes on rows that occur in several files, and on files that share no class."""
        files = np.repeat(
            [file for file, _ in self.parts], [len(part.table.cells) for _, part in self.parts]
        )
        hashes, notes = pd.util.hash_pandas_object(rows, index=False).to_numpy(), []
        is_copy = pd.Series(files).groupby(hashes).transform("first").to_numpy() != files
        for file, count in Counter(files[is_copy]).items():
            notes.append(f"{file} has {counted(count, 'row')} that an earlier file has too.")
        for target in (name for name in schema.targets if rows[name].dtype == "str"):
            keys = rows[target].map(label_key, "ignore").groupby(files, sort=False)
            class_sets = [
                (file, set(classes.dropna())) for file, classes in keys if classes.nunique() > 1
            ]
            for file, file_classes in class_sets[1:]:
                if not file_classes & class_sets[0][1]:
                    notes.append(
                        f"{file} and {class_sets[0][0]} share no class of {target}. "
                        "Check that both files spell the classes the same way."
                    )
        return notes

    def order_of(self, name: str, schema: Schema) -> DateOrder | None:
        """Return the date order on which the files agree, or None if they disagree.

        It is used for a file whose own dates prove no order.
        """
        proven = [order for order in ORDERS if len(self.cells(name).dates.only_with(order))]
        if len(proven) > 1:
            return None
        with prefix_errors(listing((file for file, _ in self.parts), 3)):
            return super().order_of(name, schema)


def _stack_tables(parts: list[tuple[str, Table]]) -> Table:
    """Concatenate the files' tables, with continuing line numbers and notes that name the file.

    A column keeps its declared type only if all the files that have it agree.
    """
    names = list(dict.fromkeys(name for _, table in parts for name in table.cells))
    pieces, starts, last_line = [], [], 0
    for file, table in parts:
        notes = [f"{file}: {note}" for note in table.notes]
        if absent := [name for name in names if name not in table.cells]:
            notes.append(
                f"{file} lacks {listing(map(repr, absent))}: its rows have missing values there."
            )
        # Line numbers continue across the files, so that each still identifies one row.
        cells = table.cells.set_axis(table.cells.index + last_line)
        pieces.append(replace(table, cells=cells, notes=notes))
        starts.append(f"{file} from {cells.index[0]:,}")
        last_line = cells.index[-1]
    whole, tables = concat_tables(pieces), [table for _, table in parts]
    declared = {
        name: kinds[0]
        for name in names
        if len(kinds := list({part.declared.get(name) for part in tables if name in part.cells}))
        == 1
        and kinds[0]
    }
    return replace(
        whole,
        notes=[
            f"The files are stacked, and line numbers continue across them: {listing(starts, 6)}.",
            *whole.notes,
        ],
        coded={},
        categories=[name for table in tables for name in table.categories],
        declared=declared,
    )
