"""Any column as a few named groups: many numbers are cut at their quartiles, dates go by year."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from etabli.data.tables.columns.labels import sorted_labels

MOST_NUMERIC_GROUPS = 12
MISSING = "(missing)"


@dataclass
class Bands:
    cuts: list[float]

    @property
    def names(self) -> list[str]:
        middle = [f"over {low:g}, up to {high:g}" for low, high in pairwise(self.cuts)]
        return [f"up to {self.cuts[0]:g}", *middle, f"over {self.cuts[-1]:g}"] if self.cuts else []

    def in_order(self, present: Collection[str]) -> list[str]:
        return [one for one in dict.fromkeys(self.names) if one in present] or sorted_labels(
            present
        )

    def __call__(self, column: pd.Series) -> pd.Series:
        column = _years(column)
        if self.cuts:
            names = np.array(self.names)
            column = pd.Series(names[np.searchsorted(self.cuts, column)], column.index).where(
                column.notna()
            )
        elif column.dtype.kind == "f":
            column = column.map("{:.12g}".format, na_action="ignore")
        return column.astype("str")


def bands(training: pd.Series) -> Bands:
    training = _years(training)
    if training.dtype.kind != "f" or training.nunique() <= MOST_NUMERIC_GROUPS:
        return Bands([])
    return Bands(np.unique(training.quantile([0.25, 0.5, 0.75], "lower")).tolist())


def _years(column: pd.Series) -> pd.Series:
    return column.dt.year.astype(float) if column.dtype.kind == "M" else column
