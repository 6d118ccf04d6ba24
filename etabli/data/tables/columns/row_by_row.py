"""Rows to predict for, each read as it would be alone.

Other rows may settle what a lone row leaves open. They never change a reading: that is refused.
"""

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.ranges import Ranges
from etabli.data.schema import Schema
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.missing import DOUBTFUL_MARKS
from etabli.data.tables.readers.table import Table, as_text
from etabli.settings.sections import DateOrder, ReadOptions


class RowByRowConverter(Converter):
    def __init__(self, table: Table, options: ReadOptions, schema: Schema, ranges: Ranges) -> None:
        super().__init__(table, options, schema.missing_codes)
        self.ranges = ranges

    def _missing_labels(self, name: str, schema: Schema) -> set[str]:
        """NA and its like are gaps, unless they were labels in training."""
        is_text = schema.columns[name].type == "text"
        unknown = set() if is_text else DOUBTFUL_MARKS - set(schema.labels_like_marks)
        return {*schema.missing_labels, *unknown}

    def _is_near(self, name: str, values: np.ndarray) -> np.ndarray:
        """Whether each is no further from the training range than that is wide."""
        low, high = map(float, self.ranges[name]) if name in self.ranges else (-np.inf, np.inf)
        return np.asarray((low - values <= high - low) & (values - high <= high - low))

    def _in_percent(self, name: str, values: np.ndarray, has_signs: bool) -> np.ndarray:
        """Among rates of 1% to 5%, a bare 0.8 is no fraction."""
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
        return super()._in_percent(name, values, False)

    def _with_comma(self, name: str, schema: Schema) -> np.ndarray | bool:
        if self.options.decimal:
            return self.options.decimal == ","
        numbers, proven = self.cells(name).numbers, self._proven_decimal(name, schema)
        alone = self._decimals_alone(name, schema)
        is_doubtful = np.abs(numbers.point - numbers.comma) > 0
        is_refused = is_doubtful & ((alone != proven) & (alone != "") if proven else alone == "")
        if is_refused.any():
            raise self._decimal_in_doubt(name, numbers.cells[is_refused][0])
        return proven == "," if proven else np.asarray(alone == ",")

    def _decimals_alone(self, name: str, schema: Schema) -> np.ndarray:
        """Each cell's mark by the dialect, or "" where training speaks for the other one."""
        numbers = self.cells(name).numbers
        by_comma, by_point = (self._usual_decimal(name, mark, schema) or "" for mark in ",.")
        usual = np.where(numbers.cells.str.contains(",", regex=False), by_comma, by_point)
        if name not in self.ranges:
            return usual
        fits = {mark: self._is_near(name, numbers.values(mark)) for mark in ".,"}
        for mark, other in (".,", ",."):
            is_habit = schema.decimal == other and self.table.separator in (schema.separator, None)
            usual[(usual == mark) & fits[other] & (~fits[mark] | is_habit)] = ""
        return usual

    def order_of(self, name: str, schema: Schema) -> DateOrder | None:
        found, cells = super().order_of(name, schema), self.cells(name)
        if self.options.date_order or cells.dates.doubtful.empty:
            return found
        dotted = cells.dates.doubtful[cells.dates.doubtful.str.count(r"\.") >= 2]
        alone = schema.columns[name].date_order or ("day_first" if len(dotted) else None)
        if alone and alone != found:
            cell = next(iter(dotted), cells.dates.doubtful[0])
            raise EtabliError(
                f"line {cells.line_of(cell)}, column {name!r}: on its own, {cell} would be read "
                f"{alone.replace('_', ' ')}, but other dates here are written the other way. "
                "Set data.date_order to day_first or month_first.",
                option="date_order",
            )
        return found
