"""Any column as a few named groups: many numbers are cut at their quartiles, dates go by year."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

MOST_NUMERIC_GROUPS = 12


@dataclass
class Bands:
    cuts: list[float]

    def __call__(self, column: pd.Series) -> pd.Series:
        column = _years(column)
        if self.cuts:
            middle = [f"over {low:g}, up to {high:g}" for low, high in pairwise(self.cuts)]
            names = np.array([f"up to {self.cuts[0]:g}", *middle, f"over {self.cuts[-1]:g}"])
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
