"""A table's cells as typed values. A doubt is settled by evidence in the file, or refused."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.graphs.cells import StructureCells, add_files
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.schema import Column, Schema, codes_for
from etabli.data.tables.columns.dates import dates_among, up_to_year
from etabli.data.tables.columns.durations import read_durations
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.columns.missing import CERTAIN_MARKS, DOUBTFUL_MARKS
from etabli.data.tables.columns.numbers import PLAIN, is_currency, numbers_among, takes_flags
from etabli.data.tables.columns.tags import packed
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import DateOrder, ReadOptions

ORDERS: tuple[DateOrder, ...] = ("day_first", "month_first")


class Converter:
    def __init__(
        self, table: Table, options: ReadOptions, missing: Mapping[str, Sequence[str]]
    ) -> None:
        self.table = table
        self.options = options
        self.missing = missing
        self.warnings: list[str] = []
        self.opened: dict[str, Path] = {}  # the files that cells name
        self._cells: dict[str, Cells] = {}

    def cells(self, name: str) -> Cells:
        if name not in self._cells:
            self._cells[name] = Cells(self.table.cells[name], codes_for(name, self.missing))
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
        elif column.type == "duration":
            values = self._durations(name, column, strict)
        elif column.type in STRUCTURES:
            values, warnings = self.structures(name, column).typed()
            self.warnings += warnings
        else:
            values = self._labels(name, schema)
        return pd.Series(values, index=self.table.cells.index, name=name)

    def indicators(self, names: Collection[str], schema: Schema) -> dict[str, np.ndarray]:
        """Compute the schema's indicators of these columns: 1 where a cell holds the code."""
        return {
            indicator: self.holds_code(source, str(schema.columns[indicator].indicates), schema)
            * 1.0
            for indicator, source in schema.indicators.items()
            if source in names
        }

    def holds_code(self, name: str, code: str, schema: Schema) -> np.ndarray:
        type_, column = schema.columns[name].type, self.table.cells[name]
        if type_ == "number" and not is_text(column):
            return np.isin(column.to_numpy(float, na_value=np.nan), numbers_among([code]))
        cells = self.cells(name)
        is_code = np.asarray(cells.distinct.map(label_key) == label_key(code))
        if type_ == "number":
            numbers = np.where(
                np.isnan(cells.numbers.point), cells.numbers.comma, cells.numbers.point
            )
            is_code |= np.isin(numbers, numbers_among([code]))
        elif type_ == "date":
            for order in ORDERS:
                is_code |= np.isin(cells.dates.values(order), dates_among([code]))
        return np.asarray(is_code[cells.codes])

    def structures(self, name: str, column: Column) -> StructureCells:
        cells, folder = self.cells(name), self.table.folder
        if column.type == "graph":
            add_files(self.opened, cells, folder)
        return StructureCells(name, cells, column, folder, self.options.limits)

    def remarks(self, rows: pd.DataFrame, schema: Schema) -> list[str]:
        """What is left to say once all the columns are converted."""
        return []

    def _labels(self, name: str, schema: Schema) -> pd.Index:
        cells, codes = self.cells(name), codes_for(name, self.missing)
        marks = CERTAIN_MARKS | self._missing_labels(name, schema) | set(map(str.lower, codes))
        is_missing = cells.lower.isin(marks - {mark.lower() for mark in schema.not_missing})
        if codes and schema.columns[name].type != "text":
            is_missing |= cells.distinct.map(label_key).isin(set(map(label_key, codes)))
        labels = cells.distinct
        if schema.tags and name in schema.targets:
            # Beside cells that list labels, a blank one lists none. It is split once it is typed.
            is_missing &= (labels != "") | is_missing.all()
        elif (column := schema.columns[name]).type == "tags":
            labels = pd.Index([packed(cell, column.separator) for cell in labels], dtype="str")
        return labels.where(~is_missing).take(cells.codes)

    def _missing_labels(self, name: str, schema: Schema) -> set[str]:
        return set(schema.missing_labels)

    def _durations(self, name: str, column: Column, strict: bool) -> np.ndarray:
        cells = self.cells(name)
        seconds = read_durations(cells.distinct, column.unit)
        is_bare = np.isnan(seconds) & cells.distinct.str.fullmatch(PLAIN) & cells.present
        seconds[is_bare] = cells.numbers.point[is_bare] if is_bare.any() else 0
        if (seconds[is_bare] != 0).any():
            self.warnings.append(f"In {name}, numbers with no unit are read as seconds.")
        self._report_unreadable(name, cells, ~np.isnan(seconds), "a duration", strict)
        return np.asarray(np.where(cells.present, seconds, np.nan)[cells.codes])

    def _numbers(self, name: str, column: Column, schema: Schema, strict: bool) -> np.ndarray:
        if is_text(self.table.cells[name]):
            cells = self.cells(name)
            point, comma = cells.numbers.point, cells.numbers.comma
            with_comma = self._with_comma(name, schema) if len(cells.numbers.doubtful) else False
            distinct = np.where(np.isnan(point) | (with_comma & ~np.isnan(comma)), comma, point)
            if not schema.reads_limits:
                distinct = np.where(cells.numbers.is_limit, np.nan, distinct)
            self._report_unreadable(name, cells, ~np.isnan(distinct), "a number", strict)
            values = np.where(cells.present, distinct, np.nan)[cells.codes]
        else:
            values = self.table.cells[name].to_numpy(float, na_value=np.nan)
        marks = numbers_among(codes_for(name, self.missing))
        values = np.where(np.isfinite(values) & ~np.isin(values, marks), values, np.nan)
        has_units = is_text(self.table.cells[name]) and self._check_units(name, values, column.unit)
        return self._in_percent(name, values, has_units) if column.unit == "%" else values

    def _check_units(self, name: str, values: np.ndarray, trained: str | None) -> bool:
        """Numbers in two units, or with and without one, are not one quantity."""
        numbers = (cells := self.cells(name)).numbers
        has_flags = takes_flags(trained) and all(map(takes_flags, numbers.in_unit))
        if has_flags and numbers.flagged:
            count = counted(int(cells.counts[numbers.mask(numbers.flagged)].sum()), "number")
            self.warnings.append(
                f"{name} has flags ({listing(map(repr, numbers.flagged), 5)}) on {count}. "
                "The numbers are kept, and the flags are not."
            )
        units = numbers.units(has_flags)
        if len(every := dict.fromkeys([*filter(None, [trained]), *units])) > 1:
            raise EtabliError(
                f"column {name!r} mixes the units {listing(every)}. Convert them to one."
            )
        if units and not _goes_without_saying(unit := next(iter(units)), name):
            has_unit = numbers.mask(units)
            if (is_bare := ~has_unit[cells.codes] & (np.abs(values) > 0)).any():
                cell = cells.distinct[has_unit][0]
                raise EtabliError(
                    f"line {cells.line_of(cell)}, column {name!r}: {cell!r} has a unit and line "
                    f"{cells.lines[is_bare][0]} has none. Write them alike, or give the column "
                    "another type in data.types."
                )
            if not trained:
                self.warnings.append(f"{name} is in {unit} here, and had no unit in training.")
        return bool(units)

    def _in_percent(self, name: str, values: np.ndarray, has_signs: bool) -> np.ndarray:
        """A spreadsheet stores as 0.15 the cell that it shows as 15%."""
        if has_signs or not 0 < np.abs(np.nan_to_num(values)).max(initial=0) <= 1:
            return values
        self.warnings.append(f"{name} was in % and is now 1 at most, so it is read as fractions.")
        return values * 100

    def _with_comma(self, name: str, schema: Schema) -> np.ndarray | bool:
        """For a column with cells such as 1,234: whether its decimal mark is a comma."""
        cell = self.cells(name).numbers.doubtful[0]
        decimal = self._proven_decimal(name, schema) or self._usual_decimal(name, cell, schema)
        if not decimal:
            raise self._decimal_in_doubt(name, cell)
        return decimal == ","

    def _proven_decimal(self, name: str, schema: Schema) -> str | None:
        own = self.decimal([cells := self.cells(name)])
        if own or len(cells.numbers.only_with(".")):
            return own
        return self.decimal(self.written(schema, "number"))

    def _usual_decimal(self, name: str, cell: str, schema: Schema) -> str | None:
        """What the dialect suggests, unless the column itself has both marks."""
        separator = self.table.separator
        if len(self.cells(name).numbers.only_with(".")) and not self.decimal([self.cells(name)]):
            return None
        if separator == schema.separator and (separator == ";" or "," in cell) and schema.decimal:
            return schema.decimal
        # Where commas separate fields, a quoted one marks thousands; where semicolons do,
        # a point may too.
        return "." if separator == "," or (separator != ";" and "," not in cell) else None

    def _decimal_in_doubt(self, name: str, cell: str) -> EtabliError:
        return EtabliError(
            f"line {self.cells(name).line_of(cell)}, column {name!r}: the mark in {cell!r} may be "
            'a decimal or a thousands mark. Name the decimal mark in data.decimal: "." or ",".',
            option="decimal",
        )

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
        if last_year := schema.columns[name].last_year:
            distinct = up_to_year(distinct, cells.distinct, last_year)
        # A date among the marks is missing however the file spells it.
        is_value = cells.present & ~np.isin(distinct, dates_among(codes_for(name, self.missing)))
        return np.asarray(np.where(is_value, distinct, np.datetime64("NaT", "us"))[cells.codes])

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
    return is_percent or unit.lower() in words or is_currency(unit)
