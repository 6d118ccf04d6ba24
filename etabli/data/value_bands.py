"""Grouping of a column's values into named bands: numbers by quartile, dates by year."""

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
    """A function from a column to the names of its bands. With no cuts, each value is a band."""

    cuts: list[float]

    @property
    def names(self) -> list[str]:
        """Return the name of each band, from lowest to highest. The list is empty with no cuts."""
        middle = [f"over {low:g}, up to {high:g}" for low, high in pairwise(self.cuts)]
        return [f"up to {self.cuts[0]:g}", *middle, f"over {self.cuts[-1]:g}"] if self.cuts else []

    def in_order(self, present: Collection[str]) -> list[str]:
        """Return the `present` band names from lowest to highest, or else sorted as labels."""
        return [name for name in dict.fromkeys(self.names) if name in present] or sorted_labels(
            present
        )

    def __call__(self, column: pd.Series) -> pd.Series:
        """Return the name of each value's band. Missing values stay missing."""
        column = _convert_dates_to_years(column)
        if self.cuts:
            names = np.array(self.names)
            column = pd.Series(names[np.searchsorted(self.cuts, column)], column.index).where(
                column.notna()
            )
        elif column.dtype.kind == "f":
            column = column.map("{:.12g}".format, na_action="ignore")
        return column.astype("str")


def fit_value_bands(training: pd.Series) -> Bands:
    """Return bands cut at the quartiles of a training column. Dates count as their years.

    A column that is not numeric, or that has few distinct values, gets one band per value.
    """
    training = _convert_dates_to_years(training)
    if training.dtype.kind != "f" or training.nunique() <= MOST_NUMERIC_GROUPS:
        return Bands([])
    return Bands(np.unique(training.quantile([0.25, 0.5, 0.75], "lower")).tolist())


def _convert_dates_to_years(column: pd.Series) -> pd.Series:
    """Return the years of a date column, and any other column unchanged."""
    return column.dt.year.astype(float) if column.dtype.kind == "M" else column
