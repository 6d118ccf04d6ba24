"""A short cut for rows that leave nothing to interpret: plain numbers and known categories.

Reading a table costs several milliseconds for each column, however few its rows. Any row that is
not plain goes through the usual reader, and a property test holds the two to the same result.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.schema import list_missing_codes
from etabli.data.tables.columns.numbers import parse_numeric_codes
from etabli.data.tables.readers.table import from_frame, tidy
from etabli.prediction.predictor import Predictor
from etabli.prediction.serving.bodies import LARGEST_EXACT, Row
from etabli.prediction.serving.columns import list_categories
from etabli.settings.sections import ReadOptions

MOST_CATEGORIES = 1_000
MISSING = ("", "?")
TEXT = pd.StringDtype("python", np.nan)  # whose single cells are quicker to read than Arrow's


class NotPlainError(Exception):
    """A cell that needs the usual reader."""


class _UnchangingRows(pd.DataFrame):
    """Rows that are only read. Each column's Series is made once, for all of a model's encoders."""

    def __init__(self, arrays: dict[str, Any]) -> None:
        super().__init__(arrays, copy=False)
        made = {
            name: pd.Series(values, self.index, name=name, copy=False)
            for name, values in arrays.items()
        }
        object.__setattr__(self, "_made", made)  # pandas would take it for a new column

    def __getitem__(self, key: Any) -> Any:
        made = vars(self)["_made"]
        return made[key] if isinstance(key, str) and key in made else super().__getitem__(key)


class PlainRows:
    """A reader of the plain rows of one model. It reads none if the model has other columns."""

    def __init__(self, predictor: Predictor) -> None:
        plan = self.plan = predictor.plan
        self.readers: dict[str, tuple[Callable[[Any], Any], Any]] = {}
        types = plan.column_types
        # A cell that holds a missing-value code is not plain, so the code's indicator is always 0.
        flags = {n for n, of in plan.table.indicators.items() if types.get(of) == "number"}
        is_simple = plan.table.modality == "table" and set(plan.features) <= {*plan.inputs, *flags}
        has_steps = any(package.code for package in predictor.stored.packages)
        if not is_simple or has_steps or plan.table.details.get("events"):
            return
        if not set(types.values()) <= {"number", "category", "boolean"}:
            return
        for name, type_ in types.items():
            self.readers[name] = (
                (self._make_number_reader(name), float)
                if type_ == "number"
                else (self._make_category_reader(predictor, name), "str")
            )

    def _make_number_reader(self, name: str) -> Callable[[Any], float]:
        """Return a function that accepts a number inside the training range, or null."""
        schema = self.plan.table
        codes = set(parse_numeric_codes(list_missing_codes(name, schema.missing_codes)))
        low, high = map(float, self.plan.ranges.get(name, [np.inf, -np.inf]))
        may_be_fraction = schema.columns[name].unit == "%"

        def read(cell: Any) -> float:
            """Return the cell as a float, or raise NotPlainError."""
            if cell is None and name != self.plan.exposure:
                return np.nan
            is_inside = type(cell) in (int, float) and low <= cell <= high
            if not is_inside or cell in codes or may_be_fraction or abs(cell) > LARGEST_EXACT:
                raise NotPlainError
            return float(cell)

        return read

    def _make_category_reader(self, predictor: Predictor, name: str) -> Callable[[Any], Any]:
        """Return a function that accepts the texts that the usual reader takes without a doubt."""
        texts = [*list_categories(predictor.stored, name)[:MOST_CATEGORIES], *MISSING]
        cells = pd.DataFrame(dict.fromkeys(self.plan.inputs, np.nan) | {name: texts})
        typed = predictor.typed(from_frame(cells), ReadOptions())[0].reset_index(drop=True)
        unseen = predictor.stored.model.unseen(typed[self.plan.features]).get(name, typed[:0])
        known = dict(zip(texts, typed[name], strict=True)) | {None: np.nan}
        for position in unseen.index:
            known.pop(texts[position], None)

        def read(cell: Any) -> Any:
            """Return the typed category, or raise NotPlainError."""
            if isinstance(cell, list | dict) or cell not in known:
                raise NotPlainError
            return known[cell]

        return read

    def read(self, rows: list[Row]) -> pd.DataFrame | None:
        """Return the typed features, or None unless every row is plain and has some value."""
        if not self.readers or not all(map(self._has_plain_ids, rows)):
            return None
        try:
            cells = {
                name: [read(row[name]) for row in rows] for name, (read, _) in self.readers.items()
            }
        except (NotPlainError, KeyError):
            return None
        if any(all(map(pd.isna, row)) for row in zip(*cells.values(), strict=True)):
            return None
        typed = {
            name: pd.array(cells[name], TEXT) if dtype == "str" else np.array(cells[name])
            for name, (_, dtype) in self.readers.items()
        }
        zeros = np.zeros(len(rows))
        return _UnchangingRows({n: typed.get(n, zeros) for n in self.plan.features})

    def _has_plain_ids(self, row: Row) -> bool:
        """Return whether each id that the row has would be copied to the answer as it is."""
        ids = (row[name] for name in self.plan.ids if name in row)
        return all(type(one) is int or (isinstance(one, str) and tidy(one) == one) for one in ids)
