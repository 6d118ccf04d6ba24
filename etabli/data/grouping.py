"""The groups that a fairness constraint compares: each combination of some columns' values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.tables.columns.labels import map_later_spellings, respell, usual_spellings
from etabli.data.value_bands import MISSING, Bands, fit_value_bands
from etabli.settings.sections import Case

# The rows that a group needs in each class. With fewer, its rates are noise, and a fairness
# constraint would fit that noise.
FEWEST_ROWS = 15

Key = tuple[str, ...]


@dataclass
class Grouping:
    """A mapping from rows to group codes.

    Small groups are pooled into one. If that pool is small too, it joins the largest group.
    """

    bands: dict[str, Bands]
    spellings: dict[str, dict[str, str]]
    case: Case
    numbers: dict[Key, int]  # The code of each group that is large enough, largest first.
    rest: int = 0  # The code shared by the small groups and by any group not seen in training.

    @classmethod
    def of(cls, rows: pd.DataFrame, classes: np.ndarray, case: Case) -> Self:
        """Fit a grouping on all the columns of `rows`. `classes` is each row's class, 0 or 1."""
        cuts = {name: fit_value_bands(column) for name, column in rows.items()}
        usual = {
            name: map_later_spellings(usual_spellings(cut(rows[name]), case))
            for name, cut in cuts.items()
        }
        grouping = cls(cuts, usual, case, {})
        counts = pd.DataFrame(classes[:, None] == [0, 1], grouping.keys(rows))
        counts = counts.groupby(level=0).sum()
        is_large = counts.min(axis=1) >= FEWEST_ROWS
        large = counts[is_large].sum(axis=1).sort_values(ascending=False, kind="stable")
        grouping.numbers = {key: number for number, key in enumerate(large.index)}
        grouping.rest = len(large) if counts[~is_large].sum().min() >= FEWEST_ROWS else 0
        return grouping

    def __len__(self) -> int:
        return max(len(self.numbers), self.rest + 1)

    def _labels(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return each grouping column as the names of its bands, spelt as in training."""
        return {
            name: respell(cut(rows[name]), self.spellings[name], self.case)[0]
            for name, cut in self.bands.items()
        }

    def keys(self, rows: pd.DataFrame) -> pd.Index:
        """Return each row's combination of values, as a tuple."""
        labels = (column.fillna(MISSING) for column in self._labels(rows).values())
        return pd.Index(list(zip(*labels, strict=True)), tupleize_cols=False)

    def codes(self, rows: pd.DataFrame) -> np.ndarray:
        """Return each row's group code."""
        return np.array([self.numbers.get(key, self.rest) for key in self.keys(rows)], int)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return the values that were not seen in training, for each column that has any."""
        new = {
            name: labels[~labels.isin(list(self.spellings[name].values()))].dropna()
            for name, labels in self._labels(rows).items()
        }
        return {name: cells for name, cells in new.items() if len(cells)}
