"""The groups that a fairness constraint compares: each combination of some columns' values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.tables.columns.labels import later_spellings, respell, usual_spellings
from etabli.data.value_bands import MISSING, Bands, bands
from etabli.settings.sections import Case

FEWEST_ROWS = 15  # of each class. The rates of fewer are noise, which a constraint would chase

Key = tuple[str, ...]


@dataclass
class Grouping:
    """The small groups count as one. If even that is small, they count with the largest."""

    bands: dict[str, Bands]
    spellings: dict[str, dict[str, str]]
    case: Case
    numbers: dict[Key, int]  # of the groups that stand alone, from the largest
    rest: int = 0  # that of the others, and of any that comes later

    @classmethod
    def of(cls, rows: pd.DataFrame, classes: np.ndarray, case: Case) -> Self:
        cuts = {name: bands(column) for name, column in rows.items()}
        usual = {n: later_spellings(usual_spellings(cut(rows[n]), case)) for n, cut in cuts.items()}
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
        return {
            name: respell(cut(rows[name]), self.spellings[name], self.case)[0]
            for name, cut in self.bands.items()
        }

    def keys(self, rows: pd.DataFrame) -> pd.Index:
        labels = (one.fillna(MISSING) for one in self._labels(rows).values())
        return pd.Index(list(zip(*labels, strict=True)), tupleize_cols=False)

    def codes(self, rows: pd.DataFrame) -> np.ndarray:
        return np.array([self.numbers.get(key, self.rest) for key in self.keys(rows)], int)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        new = {
            name: labels[~labels.isin(list(self.spellings[name].values()))].dropna()
            for name, labels in self._labels(rows).items()
        }
        return {name: cells for name, cells in new.items() if len(cells)}
