"""A histogram of one column, which new rows are later compared with to detect drift."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.data.free_form import FREE_FORM, measure_cell_sizes
from etabli.data.tables.columns.labels import TRUTH, add_unpadded_codes, label_key
from etabli.data.tables.readers.table import as_text
from etabli.metrics.drift import measure_independence
from etabli.settings.sections import Case, ColumnType

CUTS, COMPARED_LABELS = 200, 8


class Distribution(BaseModel):
    """The counts of one column's values, by cell (a histogram bin).

    Ordered values have a cell for each quantile, and one for the values between two quantiles.
    Categories have a cell each, from the commonest down, and a last cell for all others.
    """

    type: ColumnType
    case: Case
    rows: int
    missing: int
    independence: float = 1  # effective sample size ÷ rows; below 1 if a group's rows are alike
    counts: list[int] = []
    cuts: list[float] = []
    usual: list[float] = []  # the value that most rows have, if there is one
    labels: list[str] = []

    @classmethod
    def of(
        cls, column: pd.Series, type_: ColumnType, case: Case, groups: Any, cuts: int = CUTS
    ) -> Self:
        """Count a column's values. `groups` gives each row's group, or is None."""
        distribution = cls(
            type=type_, case=case, rows=len(column), missing=int(column.isna().sum())
        )
        if groups is not None:
            traits = _build_traits(measure_cell_sizes(column, type_), distribution.is_ordered)
            distribution.independence = float(measure_independence(traits, pd.factorize(groups)[0]))
        if distribution.is_ordered:
            distribution._count_numbers(distribution.numbers(column.dropna()), cuts)
        else:
            distribution._count_labels(column.value_counts())
        return distribution

    @property
    def is_ordered(self) -> bool:
        """Whether values are counted by quantile: numbers, dates, or sizes of texts and graphs."""
        return self.type in ("number", "date", *FREE_FORM)

    def _count_numbers(self, values: np.ndarray, cuts: int) -> None:
        """Set the quantile cuts, the count of each cell, and the majority value if there is one."""
        distinct, counts = np.unique(values, return_counts=True)
        # In a column that is mostly one value, such as 0, drift shows among the other values.
        # They therefore get quantiles of their own.
        self.usual = distinct[counts > len(values) / 2].tolist()
        parts = [part for part in (values, values[~np.isin(values, self.usual)]) if len(part)]
        levels = np.linspace(0, 1, cuts + 1)
        self.cuts = np.unique(
            [np.quantile(part, levels, method="nearest") for part in parts]
        ).tolist()
        self.counts = self.counts_of(values).tolist()

    def _count_labels(self, sizes: pd.Series) -> None:
        """Set the categories and their counts, merging the spellings of one category."""
        spellings: dict[str, str] = {}
        counts: dict[str, int] = {}
        for label, size in sizes.items():
            spellings.setdefault(key := self._normalise_category(label), as_text(label))
            counts[key] = counts.get(key, 0) + int(size)
        self.labels, self.counts = list(spellings.values()), [*counts.values(), 0]

    def numbers(self, values: pd.Series) -> np.ndarray:
        """Convert values to floats: dates to seconds, and texts and graphs to their sizes."""
        if self.type == "date":
            return np.asarray(values.to_numpy("datetime64[s]").astype(float))
        return np.asarray(np.nan_to_num(measure_cell_sizes(values, self.type).to_numpy(float)))

    def cells_of(self, numbers: Any) -> np.ndarray:
        """Return each number's cell: odd if it equals a cut, and even otherwise."""
        cuts = np.array(self.cuts)
        return np.asarray(cuts.searchsorted(numbers, "left") + cuts.searchsorted(numbers, "right"))

    def counts_of(self, numbers: np.ndarray) -> np.ndarray:
        """Return how many of these numbers fall in each cell."""
        return np.bincount(self.cells_of(numbers), minlength=2 * len(self.cuts) + 1)

    def cell_of(self, label: Any) -> int:
        """Return a category's cell, or -1 for a category that was not seen."""
        return self._cells.get(self._normalise_category(label), -1)

    @cached_property
    def _cells(self) -> dict[str, int]:
        """The cell of each category, by its normalised spelling."""
        return add_unpadded_codes(
            {self._normalise_category(label): n for n, label in enumerate(self.labels)}
        )

    def _normalise_category(self, label: Any) -> str:
        """Return a category's normalised spelling, which its other spellings share."""
        is_boolean = self.type == "boolean"
        key = label_key(as_text(label), "merge" if is_boolean else self.case)
        return TRUTH.get(key, key) if is_boolean else key


def _build_traits(column: pd.Series, is_ordered: bool) -> np.ndarray:
    """Return numeric columns that describe each value, to measure how alike a group's rows are."""
    if is_ordered:
        ranks = (column.rank(pct=True) - 0.5).fillna(0)
        traits = [ranks, ranks.abs()]
    else:
        traits = [column == label for label in column.value_counts().index[:COMPARED_LABELS]]
    return np.column_stack([*traits, column.isna()]).astype(float)
