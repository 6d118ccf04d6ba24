"""A table's cells as typed values. A doubt is settled by evidence in the file, or refused."""

import re
from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.schema import Column, Schema
from etabli.data.tables.columns.dates import read_dates
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.columns.missing import CERTAIN_MARKS, DOUBTFUL_MARKS
from etabli.data.tables.columns.numbers import CURRENCY, read_numbers
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import DateOrder, ReadOptions

ORDERS: tuple[DateOrder, ...] = ("day_first", "month_first")


class Converter:
    def __init__(self, table: Table, options: ReadOptions, missing: Sequence[str]) -> None:
        self.table = table
        self.options = options
        self.missing = missing
        self.warnings: list[str] = []
        self._cells: dict[str, Cells] = {}

    def cells(self, name: str) -> Cells:
        if name not in self._cells:
            self._cells[name] = Cells(self.table.cells[name], self.missing)
        return self._cells[name]

    def written(self, schema: Schema, type_: str) -> list[Cells]:
        """The columns of one type that this file holds as text."""
        return [
            self.cells(name)
            for name, column in self.table.cells.items()
            if name in schema.columns and schema.columns[name].type == type_ and is_text(column)
        ]

    def marks_among_numbers(self, schema: Schema) -> list[str]:
        seen = {
            mark for cells in self.written(schema, "number") for mark in cells.lower[~cells.present]
        }
        return sorted(seen & DOUBTFUL_MARKS)

    def decimal(self, among: list[Cells]) -> str | None:
        """The decimal mark that is stated, or that these columns prove."""
        proven = [mark for mark in ".," if any(len(c.numbers.only_with(mark)) for c in among)]
        return self.options.decimal or (proven[0] if len(proven) == 1 else None)

    def date_order(self, among: list[Cells]) -> DateOrder | None:
        proven = [one for one in ORDERS if any(len(c.dates.only_with(one)) for c in among)]
        return self.options.date_order or (proven[0] if len(proven) == 1 else None)

    def convert(self, name: str, schema: Schema, strict: bool = False) -> pd.Series:
        """With `strict`, a cell that can't be read is an error and not a missing value."""
        column = schema.columns[name]
        if column.type == "number":
            values = self._numbers(name, column, schema, strict)
        elif column.type == "array":
            return self.table.cells[name]
        elif column.type == "date":
            values = self._dates(name, schema)
        else:
            values = self._labels(name, schema)
        return pd.Series(values, index=self.table.cells.index, name=name)

    def _labels(self, name: str, schema: Schema) -> pd.Index:
        cells = self.cells(name)
        marks = CERTAIN_MARKS | set(schema.missing_labels) | {m.lower() for m in self.missing}
        is_missing = cells.lower.isin(marks - {mark.lower() for mark in schema.not_missing})
        if self.missing and schema.columns[name].type != "text":
            is_missing |= cells.distinct.map(label_key).isin(set(map(label_key, self.missing)))
        return cells.distinct.where(~is_missing).take(cells.codes)

    def _numbers(self, name: str, column: Column, schema: Schema, strict: bool) -> np.ndarray:
        if is_text(self.table.cells[name]):
            cells = self.cells(name)
            decimal = self._decimal_of(name, cells, schema)
            other = cells.numbers.values("," if decimal == "." else ".")
            distinct = np.where(
                np.isnan(cells.numbers.values(decimal)), other, cells.numbers.values(decimal)
            )
            self._report_unreadable(name, cells, cells.numbers.readable, "a number", strict)
            values = np.where(cells.present, distinct, np.nan)[cells.codes]
        else:
            values = self.table.cells[name].to_numpy(float, na_value=np.nan)
        marks = read_numbers(pd.Index(self.missing, dtype="str")).point
        values = np.where(np.isfinite(values) & ~np.isin(values, marks), values, np.nan)
        return self._in_unit(name, values, column.unit)

    def _in_unit(self, name: str, values: np.ndarray, trained: str | None) -> np.ndarray:
        """Numbers in two units, or with and without one, are not one quantity."""
        cells = self.cells(name) if is_text(self.table.cells[name]) else None
        units = cells.numbers.units if cells else []
        if len(every := dict.fromkeys([*filter(None, [trained]), *units])) > 1:
            raise EtabliError(
                f"column {name!r} mixes the units {listing(every)}. Convert them to one."
            )
        if cells and units and not _goes_without_saying(units[0], name):
            is_bare = ~cells.numbers.has_unit[cells.codes] & (np.abs(values) > 0)
            if is_bare.any():
                cell = cells.distinct[cells.numbers.has_unit][0]
                raise EtabliError(
                    f"line {cells.line_of(cell)}, column {name!r}: {cell!r} has a unit and line "
                    f"{cells.lines[is_bare][0]} has none. Write them alike, or give the column "
                    "another type in data.types."
                )
            if not trained:
                self.warnings.append(f"{name} is in {units[0]} here, and had no unit in training.")
        if trained == "%" and not units and 0 < np.abs(np.nan_to_num(values)).max(initial=0) <= 1:
            self.warnings.append(
                f"{name} was in % and is now 1 at most, so it is read as fractions."
            )
            return values * 100  # as a spreadsheet stores a cell that it shows as 15%
        return values

    def _decimal_of(self, name: str, cells: Cells, schema: Schema) -> str:
        if cells.numbers.doubtful.empty:
            return "."
        cell, separator = cells.numbers.doubtful[0], self.table.separator
        decimal = self.decimal([cells])
        if not decimal and not len(cells.numbers.only_with(".")):
            decimal = self.decimal(self.written(schema, "number"))
            if not decimal and separator == schema.separator and (separator == ";" or "," in cell):
                decimal = schema.decimal
            # Where commas separate fields, a quoted one marks thousands; where semicolons do,
            # a point may too.
            if not decimal and (separator == "," or (separator != ";" and "," not in cell)):
                decimal = "."
        if not decimal:
            raise EtabliError(
                f"line {cells.line_of(cell)}, column {name!r}: the mark in {cell!r} may be a "
                'decimal or a thousands mark. Name the decimal mark in data.decimal: "." or ",".',
                option="decimal",
            )
        return decimal

    def order_of(self, name: str, schema: Schema) -> DateOrder | None:
        cells = self.cells(name)
        proofs = [cells.dates.only_with(order) for order in ORDERS]
        stated = self.options.date_order
        if all(map(len, proofs)):
            day, month = proofs[0][0], proofs[1][0]
            raise EtabliError(
                f"column {name!r} has the day first on line {cells.line_of(day)} ({day}) and the "
                f"month first on line {cells.line_of(month)} ({month}). Write them in one order."
            )
        for order, proof in zip(ORDERS, proofs, strict=True):
            if len(proof) and stated and stated != order:
                raise EtabliError(
                    f"line {cells.line_of(proof[0])}, column {name!r}: {proof[0]} contradicts "
                    f"data.date_order: {stated}.",
                    option="date_order",
                )
            if len(proof):
                return order
        if cells.dates.doubtful.empty:
            return None
        cell = cells.dates.doubtful[0]
        found = self.date_order(self.written(schema, "date")) or schema.columns[name].date_order
        if not found and cell.count(".") < 2:
            raise EtabliError(
                f"line {cells.line_of(cell)}, column {name!r}: {cell} may have the day or the "
                "month first. Set data.date_order to day_first or month_first.",
                option="date_order",
            )
        return found or "day_first"  # dates with dots have the day first everywhere

    def _dates(self, name: str, schema: Schema) -> np.ndarray:
        cells = self.cells(name)
        distinct = cells.dates.values(self.order_of(name, schema) or "day_first")
        self._report_unreadable(name, cells, cells.dates.readable, "a date", strict=False)
        # A date among the marks is missing however the file spells it.
        marks = read_dates(pd.Index(self.missing, dtype="str"))
        is_value = cells.present & ~np.isin(
            distinct, marks.day_first[~marks.cells.isin(marks.doubtful)]
        )
        return cast(
            np.ndarray, np.where(is_value, distinct, np.datetime64("NaT", "us"))[cells.codes]
        )

    def _report_unreadable(
        self, name: str, cells: Cells, readable: np.ndarray, what: str, strict: bool
    ) -> None:
        unreadable = cells.present & ~readable
        if not unreadable.any():
            return
        cell = cells.distinct[unreadable][0]
        problem = f"line {cells.line_of(cell)}, column {name!r}: {cell!r} is not {what}"
        if strict or cells.share(unreadable) > 0.5:
            raise EtabliError(
                f"{problem}. Correct it, list it in data.missing, "
                "or give the column another type in data.types."
            )
        count = counted(int(cells.counts[unreadable].sum()), "such cell")
        self.warnings.append(f"On {problem}. Counted as missing: {count}.")


def _goes_without_saying(unit: str, name: str) -> bool:
    words = re.split(r"[\W_]+", name.lower())
    is_percent = unit == "%" and ("%" in name or bool({"pct", "percent"} & set(words)))
    return is_percent or unit.lower() in words or bool(re.fullmatch(CURRENCY, unit))
