"""Conversion of rows for prediction, so that each is read as it would be on its own.

Other rows may resolve an ambiguity that one row leaves open. If they would change how a row is
read, that is an error.
"""

import numpy as np

from etabli.core.errors import EtabliError, counted
from etabli.data.ranges import Ranges
from etabli.data.row_notes import RowsError
from etabli.data.schema import Schema
from etabli.data.tables.columns.conversion import (
    Converter,
    Units,
    describe_mixed_units,
    describe_wrong_unit,
    is_unit_implied,
)
from etabli.data.tables.columns.missing import DOUBTFUL_MARKS
from etabli.data.tables.readers.table import Table, as_text
from etabli.settings.sections import DateOrder, ReadOptions


class RowByRowConverter(Converter):
    """A converter for prediction, which uses the training ranges to check ambiguous cells."""

    def __init__(self, table: Table, options: ReadOptions, schema: Schema, ranges: Ranges) -> None:
        super().__init__(table, options, schema.missing_codes)
        self.ranges = ranges

    def _missing_labels(self, name: str, schema: Schema) -> set[str]:
        """Return the codes such as "na" that are missing: all but those that were categories.

        A text column uses only the codes that were found to be missing in training.
        """
        is_text = schema.columns[name].type == "text"
        unknown = set() if is_text else DOUBTFUL_MARKS - set(schema.labels_like_marks)
        return {*schema.missing_labels, *unknown}

    def _is_near(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return a mask of the values that are near the training range.

        A value is near if it is no further outside the range than the range is wide.
        """
        low, high = map(float, self.ranges[name]) if name in self.ranges else (-np.inf, np.inf)
        return np.asarray((low - values <= high - low) & (values - high <= high - low))

    def _check_units(
        self, name: str, values: np.ndarray, units: Units, training_unit: str | None
    ) -> np.ndarray:
        """Return the values, with NaN and a warning for each whose unit is not that of training.

        Raises an error if the training rows had a unit, and most cells have another.
        """
        numbers = (cells := self.cells(name)).numbers
        expected = [training_unit] if training_unit else self._list_implied(name, units)
        if len(expected) > 1:
            raise EtabliError(describe_mixed_units(name, expected))
        others = {unit: positions for unit, positions in units.items() if unit not in expected}
        if not (is_other := numbers.mask(others) & cells.present).any():
            return values
        cell, rows = cells.distinct[is_other][0], is_other[cells.codes]
        was = f"was in {training_unit}" if training_unit else "had no unit"
        message = (
            f"On line {cells.line_of(cell)}, column {name!r}: {cell!r} has a unit, but the column "
            f"{was} in training. Counted as missing: {counted(int(rows.sum()), 'such cell')}."
        )
        note = self._warn(message, name, rows, describe_wrong_unit(training_unit), is_fault=True)
        if training_unit and cells.share(is_other) > 0.5:
            raise RowsError(describe_mixed_units(name, [training_unit, *others]), note)
        return np.where(rows, np.nan, values)

    def _list_implied(self, name: str, units: Units) -> list[str]:
        """List the units that a column of bare training numbers may well have been in.

        A column that is named as a percentage, but held fractions, was not in %.
        """
        held_fractions = name in self.ranges and max(abs(float(x)) for x in self.ranges[name]) <= 1
        return [
            unit
            for unit in units
            if is_unit_implied(unit, name) and not (unit == "%" and held_fractions)
        ]

    def _scale_to_percent(self, name: str, values: np.ndarray, has_signs: bool) -> np.ndarray:
        """Return the values in percent: times 100 if they are fractions.

        A value is a fraction only if that puts it near the training range, so among rates of 1% to
        5%, a bare 0.8 is not one. Raises an error if only some values are fractions.
        """
        is_fraction = (values != 0) & (np.abs(values) <= 1) & self._is_near(name, values * 100)
        if has_signs:
            numbers = (cells := self.cells(name)).numbers
            is_fraction &= ~numbers.mask(numbers.in_unit)[cells.codes]
        if not is_fraction.any():
            return values
        if (is_percent := ~is_fraction & (np.abs(values) > 0)).any():
            lines = self.table.cells.index
            raise EtabliError(
                f"column {name!r} was in % in training. Here {as_text(values[is_fraction][0])} on "
                f"line {lines[is_fraction][0]} would be a fraction, and "
                f"{as_text(values[is_percent][0])} on line {lines[is_percent][0]} would not. "
                "Write each with its % sign."
            )
        return super()._scale_to_percent(name, values, False)

    def _may_be_percent(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return a mask of the values that lie inside the training range as they are."""
        low, high = map(float, self.ranges[name]) if name in self.ranges else (-np.inf, np.inf)
        return np.asarray((values != 0) & (low <= values) & (values <= high))

    def _has_decimal_comma(self, name: str, schema: Schema) -> np.ndarray | bool:
        """Return whether the decimal mark is a comma, for the column or for each distinct cell.

        Raises an error if a cell stays ambiguous, or if other rows would change how it is read.
        """
        if self.options.decimal:
            return self.options.decimal == ","
        numbers, proven = self.cells(name).numbers, self._proven_decimal(name, schema)
        alone = self._infer_decimal_per_cell(name, schema)
        is_doubtful = np.abs(numbers.point - numbers.comma) > 0
        is_refused = is_doubtful & ((alone != proven) & (alone != "") if proven else alone == "")
        if is_refused.any():
            raise self._build_decimal_error(name, numbers.cells[is_refused][0])
        return proven == "," if proven else np.asarray(alone == ",")

    def _infer_decimal_per_cell(self, name: str, schema: Schema) -> np.ndarray:
        """Return the decimal mark that each distinct cell would get on its own.

        The mark follows from the file's separator. It is "" if that suggests none, or if the
        training data suggests the other mark.
        """
        numbers = self.cells(name).numbers
        by_comma, by_point = (self._usual_decimal(name, mark, schema) or "" for mark in ",.")
        usual = np.where(numbers.cells.str.contains(",", regex=False), by_comma, by_point)
        if name not in self.ranges:
            return usual
        fits = {mark: self._is_near(name, numbers.values(mark)) for mark in ".,"}
        for mark, other in (".,", ",."):
            is_as_in_training = schema.decimal == other and self.table.separator in (
                schema.separator,
                None,
            )
            usual[(usual == mark) & fits[other] & (~fits[mark] | is_as_in_training)] = ""
        return usual

    def order_of(self, name: str, schema: Schema) -> DateOrder | None:
        """Return the date order, or raise an error if a row on its own would get the other one."""
        order, cells = super().order_of(name, schema), self.cells(name)
        if self.options.date_order or cells.dates.doubtful.empty:
            return order
        dotted = cells.dates.doubtful[cells.dates.doubtful.str.count(r"\.") >= 2]
        order_alone = schema.columns[name].date_order or ("day_first" if len(dotted) else None)
        if order_alone and order_alone != order:
            cell = next(iter(dotted), cells.dates.doubtful[0])
            raise EtabliError(
                f"line {cells.line_of(cell)}, column {name!r}: on its own, {cell} would be read "
                f"{order_alone.replace('_', ' ')}, but other dates here are written the other way. "
                "Set data.date_order to day_first or month_first.",
                option="date_order",
            )
        return order
