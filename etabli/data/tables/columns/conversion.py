"""Conversion of a table's cells to typed values.

An ambiguity, such as the decimal mark or the date order, is resolved from evidence in the file, or
else raises an error.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.graphs.cells import StructureCells, add_files
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.row_notes import RowNote, RowsError, note_rows
from etabli.data.schema import Column, Schema, list_missing_codes
from etabli.data.tables.columns.dates import parse_date_codes, shift_two_digit_years
from etabli.data.tables.columns.durations import read_durations
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.columns.missing import CERTAIN_MARKS, DOUBTFUL_MARKS
from etabli.data.tables.columns.numbers import PLAIN, is_currency, parse_numeric_codes, takes_flags
from etabli.data.tables.columns.tags import pack_choices
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import DateOrder, ReadOptions

Units = dict[str, list[int]]  # for each unit, the positions of the distinct cells that have it
ORDERS: tuple[DateOrder, ...] = ("day_first", "month_first")


class Converter:
    """A converter of one table's columns to their types. It collects its `warnings`."""

    def __init__(
        self, table: Table, options: ReadOptions, missing: Mapping[str, Sequence[str]]
    ) -> None:
        self.table = table
        self.options = options
        self.missing = missing
        self.warnings: list[str] = []
        self.opened: dict[str, Path] = {}  # the files that cells of graph columns refer to
        self._cells: dict[str, Cells] = {}

    def cells(self, name: str) -> Cells:
        """Return a column's distinct cells, which are computed once and cached."""
        if name not in self._cells:
            self._cells[name] = Cells(
                self.table.cells[name], list_missing_codes(name, self.missing)
            )
        return self._cells[name]

    def written(self, schema: Schema, type_: str) -> list[Cells]:
        """Return the cells of each column of this type that the file holds as text."""
        return [
            self.cells(name)
            for name, column in self.table.cells.items()
            if name in schema.columns and schema.columns[name].type == type_ and is_text(column)
        ]

    def marks_among_numbers(self, schema: Schema) -> list[str]:
        """Return the ambiguous missing-value codes, such as "na", that occur in numeric columns."""
        seen = {
            code for cells in self.written(schema, "number") for code in cells.lower[~cells.present]
        }
        return sorted(seen & DOUBTFUL_MARKS)

    def decimal(self, columns: list[Cells]) -> str | None:
        """Return the decimal mark that is stated or that these columns prove, or else None."""
        proven = [
            mark for mark in ".," if any(len(cells.numbers.only_with(mark)) for cells in columns)
        ]
        return self.options.decimal or (proven[0] if len(proven) == 1 else None)

    def date_order(self, columns: list[Cells]) -> DateOrder | None:
        """Return the date order that is stated or that these columns prove, or else None."""
        proven = [
            order for order in ORDERS if any(len(cells.dates.only_with(order)) for cells in columns)
        ]
        return self.options.date_order or (proven[0] if len(proven) == 1 else None)

    def convert(self, name: str, schema: Schema, strict: bool = False) -> pd.Series:
        """Return one column as values of the type that the schema gives it.

        A number or duration that cannot be read becomes missing, with a warning. It is an error if
        `strict` is set. In these columns and in dates, it is also an error if most cells cannot be
        read.
        """
        column = schema.columns[name]
        if column.type == "number":
            values = self._convert_numbers(name, column, schema, strict)
        elif column.type == "array":
            return self.table.cells[name]
        elif column.type == "date":
            values = self._convert_dates(name, schema)
        elif column.type == "duration":
            values = self._convert_durations(name, column, strict)
        elif column.type in STRUCTURES:
            values, warnings = self.structures(name, column).typed()
            self.warnings += warnings
        else:
            values = self._convert_labels(name, schema)
        return pd.Series(values, index=self.table.cells.index, name=name)

    def indicators(self, names: Collection[str], schema: Schema) -> dict[str, np.ndarray]:
        """Compute the missing-value indicators of these columns: 1 where a cell holds the code."""
        return {
            indicator: self.holds_code(source, str(schema.columns[indicator].indicates), schema)
            * 1.0
            for indicator, source in schema.indicators.items()
            if source in names
        }

    def holds_code(self, name: str, code: str, schema: Schema) -> np.ndarray:
        """Return a mask of the rows whose cell is this missing-value code, in any spelling."""
        type_, column = schema.columns[name].type, self.table.cells[name]
        if type_ == "number" and not is_text(column):
            return np.isin(column.to_numpy(float, na_value=np.nan), parse_numeric_codes([code]))
        cells = self.cells(name)
        is_code = np.asarray(cells.distinct.map(label_key) == label_key(code))
        if type_ == "number":
            numbers = np.where(
                np.isnan(cells.numbers.point), cells.numbers.comma, cells.numbers.point
            )
            is_code |= np.isin(numbers, parse_numeric_codes([code]))
        elif type_ == "date":
            for order in ORDERS:
                is_code |= np.isin(cells.dates.values(order), parse_date_codes([code]))
        return np.asarray(is_code[cells.codes])

    def structures(self, name: str, column: Column) -> StructureCells:
        """Return the reader of a column of graphs, trees or molecules.

        The files that a graph column refers to are recorded in `opened`.
        """
        cells, folder = self.cells(name), self.table.folder
        if column.type == "graph":
            add_files(self.opened, cells, folder)
        return StructureCells(name, cells, column, folder, self.options.limits)

    def remarks(self, rows: pd.DataFrame, schema: Schema) -> list[str]:
        """Return the notes that need all the converted columns. A single file has none."""
        return []

    def _convert_labels(self, name: str, schema: Schema) -> pd.Index:
        """Return a column's cells as text, with missing-value codes replaced by NaN.

        The choices in a cell of tags are sorted and joined in one standard way.
        """
        cells, codes = self.cells(name), list_missing_codes(name, self.missing)
        missing_codes = (
            CERTAIN_MARKS | self._missing_labels(name, schema) | set(map(str.lower, codes))
        )
        is_missing = cells.lower.isin(missing_codes - {code.lower() for code in schema.not_missing})
        if codes and schema.columns[name].type != "text":
            is_missing |= cells.distinct.map(label_key).isin(set(map(label_key, codes)))
        labels = cells.distinct
        if schema.tags and name in schema.targets:
            # In a multi-label target, an empty cell means no labels. Cells are split later.
            is_missing &= (labels != "") | is_missing.all()
        elif (column := schema.columns[name]).type == "tags":
            labels = pd.Index(
                [pack_choices(cell, column.separator) for cell in labels], dtype="str"
            )
        return labels.where(~is_missing).take(cells.codes)

    def _missing_labels(self, name: str, schema: Schema) -> set[str]:
        """Return the codes such as "na" that mean a missing value in a non-numeric column."""
        return set(schema.missing_labels)

    def _convert_durations(self, name: str, column: Column, strict: bool) -> np.ndarray:
        """Return a column of durations in seconds. A number with no unit counts as seconds."""
        cells = self.cells(name)
        seconds = read_durations(cells.distinct, column.unit)
        is_bare = np.isnan(seconds) & cells.distinct.str.fullmatch(PLAIN) & cells.present
        seconds[is_bare] = cells.numbers.point[is_bare] if is_bare.any() else 0
        if (seconds[is_bare] != 0).any():
            message = f"In {name}, numbers with no unit are read as seconds."
            reason = "The number has no unit, and is read as seconds."
            self._warn(message, name, (is_bare & (seconds != 0))[cells.codes], reason)
        self._report_unreadable(name, cells, ~np.isnan(seconds), "a duration", strict)
        return np.asarray(np.where(cells.present, seconds, np.nan)[cells.codes])

    def _convert_numbers(
        self, name: str, column: Column, schema: Schema, strict: bool
    ) -> np.ndarray:
        """Return a column as floats, with NaN for missing-value codes and for infinities."""
        if is_text(self.table.cells[name]):
            cells = self.cells(name)
            point, comma = cells.numbers.point, cells.numbers.comma
            with_comma = (
                self._has_decimal_comma(name, schema) if len(cells.numbers.doubtful) else False
            )
            distinct = np.where(np.isnan(point) | (with_comma & ~np.isnan(comma)), comma, point)
            if not schema.reads_limits:
                distinct = np.where(cells.numbers.is_limit, np.nan, distinct)
            self._report_unreadable(name, cells, ~np.isnan(distinct), "a number", strict)
            values = np.where(cells.present, distinct, np.nan)[cells.codes]
        else:
            values = self.table.cells[name].to_numpy(float, na_value=np.nan)
        missing_numbers = parse_numeric_codes(list_missing_codes(name, self.missing))
        values = np.where(np.isfinite(values) & ~np.isin(values, missing_numbers), values, np.nan)
        units = self._find_units(name, column.unit) if is_text(self.table.cells[name]) else {}
        if units:
            values = self._check_units(name, values, units, column.unit)
        return self._scale_to_percent(name, values, bool(units)) if column.unit == "%" else values

    def _warn(
        self, message: str, name: str, rows: np.ndarray, reason: str, is_fault: bool = False
    ) -> RowNote:
        """Add and return a warning about the rows that the mask `rows` marks."""
        note = note_rows(message, self.table.cells.index[rows], name, reason, is_fault)
        self.warnings.append(note)
        return note

    def _add_up(self, key: tuple[str, str], rows: np.ndarray, example: str) -> tuple[int, str]:
        """Return the count and the example for a warning about the rows that a mask marks."""
        return int(rows.sum()), example

    def _is_mostly(self, share: float) -> bool:
        """Return whether this share of unreadable cells shows that a column has another type."""
        return share > 0.5

    def _find_units(self, name: str, training_unit: str | None) -> Units:
        """Return the units of a column's cells, and warn about any statistical flags."""
        numbers = (cells := self.cells(name)).numbers
        has_flags = takes_flags(training_unit) and all(map(takes_flags, numbers.in_unit))
        if has_flags and numbers.flagged:
            is_flagged = numbers.mask(numbers.flagged)[cells.codes]
            flags = listing(map(repr, numbers.flagged), 5)
            count, flags = self._add_up((name, "flags"), is_flagged, flags)
            message = (
                f"{name} has flags ({flags}) on {counted(count, 'number')}. "
                "The numbers are kept, and the flags are not."
            )
            self._warn(message, name, is_flagged, "The mark after the number is ignored.")
        return numbers.units(has_flags)

    def _check_units(
        self, name: str, values: np.ndarray, units: Units, training_unit: str | None
    ) -> np.ndarray:
        """Return the values of a column whose cells have units. Refuse units that are mixed.

        Numbers in two units, or with and without a unit, are not one quantity. The unit that the
        column had in training counts too. Warns about a unit that is new.
        """
        numbers = (cells := self.cells(name)).numbers
        if len(all_units := dict.fromkeys([*filter(None, [training_unit]), *units])) > 1:
            raise EtabliError(describe_mixed_units(name, all_units))
        if not is_unit_implied(unit := next(iter(units)), name):
            has_unit = numbers.mask(units)
            if (is_bare := ~has_unit[cells.codes] & (np.abs(values) > 0)).any():
                cell = cells.distinct[has_unit][0]
                raise EtabliError(
                    f"line {cells.line_of(cell)}, column {name!r}: {cell!r} has a unit and line "
                    f"{cells.lines[is_bare][0]} has none. Write them alike, or give the column "
                    "another type in data.types."
                )
            if not training_unit:
                message = f"{name} is in {unit} here, and had no unit in training."
                self._warn(message, name, has_unit[cells.codes], describe_wrong_unit(None), True)
        return values

    def _scale_to_percent(self, name: str, values: np.ndarray, has_signs: bool) -> np.ndarray:
        """Return the values in percent: times 100 if none has a % sign and none is over 1.

        A spreadsheet stores a cell that it shows as 15% as 0.15.
        """
        if has_signs or not 0 < np.abs(np.nan_to_num(values)).max(initial=0) <= 1:
            return values
        message = f"{name} was in % in training and is 1 at most here, so it is read as fractions."
        reason = "The value may be a fraction or a percentage. Write it with its % sign."
        self._warn(message, name, self._may_be_percent(name, values), reason, is_fault=True)
        return values * 100

    def _may_be_percent(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return a mask of the values, taken for fractions, that could also be percentages."""
        return np.asarray(np.abs(values) > 0)

    def has_decimal_point(self, name: str, schema: Schema) -> bool:
        """Return whether a cell such as 1.234 would be read as a fraction in this column."""
        decimal = self._proven_decimal(name, schema) or self._usual_decimal(name, "1.234", schema)
        return decimal == "."

    def _has_decimal_comma(self, name: str, schema: Schema) -> np.ndarray | bool:
        """Return whether the decimal mark is a comma, in a column with cells such as 1,234.

        Raises an error if nothing shows which mark it is.
        """
        cell = self.cells(name).numbers.doubtful[0]
        decimal = self._proven_decimal(name, schema) or self._usual_decimal(name, cell, schema)
        if not decimal:
            raise self._build_decimal_error(name, cell)
        return decimal == ","

    def _proven_decimal(self, name: str, schema: Schema) -> str | None:
        """Return the decimal mark that is stated or proved, or else None.

        The column's own cells count first, and then the file's other numeric columns.
        """
        column_decimal = self.decimal([cells := self.cells(name)])
        if column_decimal or len(cells.numbers.only_with(".")):
            return column_decimal
        return self.decimal(self.written(schema, "number"))

    def _usual_decimal(self, name: str, cell: str, schema: Schema) -> str | None:
        """Return the decimal mark that the file's separator suggests for this cell, or None.

        It is also None if the column itself uses both decimal marks.
        """
        separator = self.table.separator
        if len(self.cells(name).numbers.only_with(".")) and not self.decimal([self.cells(name)]):
            return None
        if separator == schema.separator and (separator == ";" or "," in cell) and schema.decimal:
            return schema.decimal
        # If commas separate the fields, a comma in a quoted number marks thousands. If semicolons
        # separate them, a point may mark thousands too, so the doubt remains.
        return "." if separator == "," or (separator != ";" and "," not in cell) else None

    def _build_decimal_error(self, name: str, cell: str) -> EtabliError:
        """Return the error for a cell whose comma or point is ambiguous."""
        return EtabliError(
            f"line {self.cells(name).line_of(cell)}, column {name!r}: the mark in {cell!r} may be "
            'a decimal or a thousands mark. Name the decimal mark in data.decimal: "." or ",".',
            option="decimal",
        )

    def order_of(self, name: str, schema: Schema) -> DateOrder | None:
        """Return a column's order of day and month, or None if no cell depends on it.

        Raises an error if the cells contradict each other or data.date_order, or if the order is
        needed and nothing shows it.
        """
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
                    f"data.date_order: {stated}. Correct the date or the setting.",
                    option="date_order",
                )
            if len(proof):
                return order
        if cells.dates.doubtful.empty:
            return None
        cell = cells.dates.doubtful[0]
        known_order = (
            self.date_order(self.written(schema, "date")) or schema.columns[name].date_order
        )
        if not known_order and cell.count(".") < 2:
            raise EtabliError(
                f"line {cells.line_of(cell)}, column {name!r}: {cell} may have the day or the "
                "month first. Set data.date_order to day_first or month_first.",
                option="date_order",
            )
        return known_order or "day_first"  # Dates with dots have the day first in every country.

    def _convert_dates(self, name: str, schema: Schema) -> np.ndarray:
        """Return a column as datetimes, with NaT for missing and unreadable cells."""
        cells = self.cells(name)
        distinct = cells.dates.values(self.order_of(name, schema) or "day_first")
        self._report_unreadable(name, cells, cells.dates.readable, "a date", strict=False)
        if last_year := schema.columns[name].last_year:
            distinct = shift_two_digit_years(distinct, cells.distinct, last_year)
        # A date that is a missing-value code is missing in whatever format the file writes it.
        is_value = cells.present & ~np.isin(
            distinct, parse_date_codes(list_missing_codes(name, self.missing))
        )
        return np.asarray(np.where(is_value, distinct, np.datetime64("NaT", "us"))[cells.codes])

    def _report_unreadable(
        self, name: str, cells: Cells, readable: np.ndarray, expected: str, strict: bool
    ) -> None:
        """Warn about cells that cannot be read. Raise an error if `strict`, or if most cannot."""
        unreadable = cells.present & ~readable
        if not unreadable.any():
            return
        cell = cells.distinct[unreadable][0]
        problem = f"line {cells.line_of(cell)}, column {name!r}: {cell!r} is not {expected}"
        count, problem = self._add_up((name, expected), unreadable[cells.codes], problem)
        message = f"On {problem}. Counted as missing: {counted(count, 'such cell')}."
        reason = f"The value is not {expected}."
        note = self._warn(message, name, unreadable[cells.codes], reason, is_fault=True)
        if strict or self._is_mostly(cells.share(unreadable)):
            raise RowsError(
                f"{problem}. Correct it, list it in data.missing, "
                "or give the column another type in data.types.",
                note,
            )


def describe_mixed_units(name: str, units: Iterable[str]) -> str:
    """Return the error message for a column whose numbers have several units."""
    return f"column {name!r} mixes the units {listing(units)}. Convert them to one."


def describe_wrong_unit(training_unit: str | None) -> str:
    """Return the sentence about one cell whose unit is not that of the training rows."""
    if training_unit:
        return f"The value has another unit than in training, where it was {training_unit}."
    return "The value has a unit, and the column had none in training."


def is_unit_implied(unit: str, name: str) -> bool:
    """Return whether cells may omit the unit: it is a currency, or is in the column's name."""
    words = re.split(r"[\W_]+", name.lower())
    is_percent = unit == "%" and ("%" in name or bool({"pct", "percent"} & set(words)))
    return is_percent or unit.lower() in words or is_currency(unit)
