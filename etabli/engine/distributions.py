"""One column's values as counts, which new rows can later be held against."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.data.free_form import FREE_FORM, sizes_of
from etabli.data.tables.columns.labels import TRUTH, label_key, with_short_codes
from etabli.data.tables.readers.table import as_text
from etabli.metrics.drift import independence
from etabli.settings.sections import Case, ColumnType

CUTS, COMPARED_LABELS = 200, 8


class Distribution(BaseModel):
    """Counts by cell.

    Ordered values have a cell for each quantile, and one for what lies between two. Categories
    have a cell for each label, from the commonest, and a last one for all others.
    """

    type: ColumnType
    case: Case
    rows: int
    missing: int
    independence: float = 1  # the share of rows that count as draws: a group is nearly one draw
    counts: list[int] = []
    cuts: list[float] = []
    usual: list[float] = []  # the value that most rows have, if there is one
    labels: list[str] = []

    @classmethod
    def of(
        cls, column: pd.Series, type_: ColumnType, case: Case, groups: Any, cuts: int = CUTS
    ) -> Self:
        found = cls(type=type_, case=case, rows=len(column), missing=int(column.isna().sum()))
        if groups is not None:
            traits = _traits(sizes_of(column, type_), found.is_ordered)
            found.independence = float(independence(traits, pd.factorize(groups)[0]))
        if found.is_ordered:
            found._count_numbers(found.numbers(column.dropna()), cuts)
        else:
            found._count_labels(column.value_counts())
        return found

    @property
    def is_ordered(self) -> bool:
        return self.type in ("number", "date", *FREE_FORM)

    def _count_numbers(self, values: np.ndarray, cuts: int) -> None:
        distinct, counts = np.unique(values, return_counts=True)
        # In a column that is mostly 0, all that can change is among its other values.
        self.usual = distinct[counts > len(values) / 2].tolist()
        parts = [part for part in (values, values[~np.isin(values, self.usual)]) if len(part)]
        levels = np.linspace(0, 1, cuts + 1)
        self.cuts = np.unique(
            [np.quantile(one, levels, method="nearest") for one in parts]
        ).tolist()
        self.counts = self.counts_of(values).tolist()

    def _count_labels(self, sizes: pd.Series) -> None:
        spellings: dict[str, str] = {}
        counts: dict[str, int] = {}
        for label, size in sizes.items():
            spellings.setdefault(key := self._key(label), as_text(label))
            counts[key] = counts.get(key, 0) + int(size)
        self.labels, self.counts = list(spellings.values()), [*counts.values(), 0]

    def numbers(self, values: pd.Series) -> np.ndarray:
        if self.type == "date":
            return np.asarray(values.to_numpy("datetime64[s]").astype(float))
        return np.asarray(np.nan_to_num(sizes_of(values, self.type).to_numpy(float)))

    def cells_of(self, numbers: Any) -> np.ndarray:
        cuts = np.array(self.cuts)
        return np.asarray(cuts.searchsorted(numbers, "left") + cuts.searchsorted(numbers, "right"))

    def counts_of(self, numbers: np.ndarray) -> np.ndarray:
        return np.bincount(self.cells_of(numbers), minlength=2 * len(self.cuts) + 1)

    def cell_of(self, label: Any) -> int:
        """Return a label's cell, which is -1 for a new one."""
        return self._cells.get(self._key(label), -1)

    @cached_property
    def _cells(self) -> dict[str, int]:
        return with_short_codes({self._key(label): n for n, label in enumerate(self.labels)})

    def _key(self, label: Any) -> str:
        is_boolean = self.type == "boolean"
        key = label_key(as_text(label), "merge" if is_boolean else self.case)
        return TRUTH.get(key, key) if is_boolean else key


def _traits(column: pd.Series, is_ordered: bool) -> np.ndarray:
    """List the ways in which a group's rows may be alike."""
    if is_ordered:
        ranks = (column.rank(pct=True) - 0.5).fillna(0)
        traits = [ranks, ranks.abs()]
    else:
        traits = [column == label for label in column.value_counts().index[:COMPARED_LABELS]]
    return np.column_stack([*traits, column.isna()]).astype(float)
