"""A line for trees to start from. Like them, it goes level beyond the values that it has seen."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from etabli.data.matrices import dense

MOST_COLUMNS, ROWS_FOR_A_COLUMN = 300, 20


@dataclass
class BoundedLine:
    columns: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    slopes: np.ndarray
    intercept: float = 0

    @classmethod
    def through(cls, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Self:
        from sklearn.linear_model import Ridge

        # Indicators and rare words are left to the trees, which lose nothing on them.
        filled, ones = (np.asarray(one.sum(axis=0)).ravel() for one in (X != 0, X == 1))
        fullest = np.argsort(-filled, kind="stable")
        most = min(MOST_COLUMNS, len(y) // ROWS_FOR_A_COLUMN)
        columns = np.sort(fullest[(filled > ones)[fullest]][:most])
        values = _values(X, columns)
        line = cls(columns, values.min(axis=0), values.max(axis=0), np.zeros(len(columns)))
        if len(columns):
            spans = np.where(line.highest > line.lowest, line.highest - line.lowest, 1)
            ridge = Ridge(1.0).fit(values / spans, y, weights)
            line.slopes, line.intercept = ridge.coef_ / spans, float(ridge.intercept_)
        return line

    def times(self, factor: float) -> Self:
        return replace(self, slopes=self.slopes * factor, intercept=self.intercept * factor)

    def terms(self, X: Any) -> np.ndarray:
        return np.asarray(_values(X, self.columns).clip(self.lowest, self.highest) * self.slopes)

    def of(self, X: Any) -> np.ndarray:
        return np.asarray(self.terms(X).sum(axis=1) + self.intercept)


def _values(X: Any, columns: np.ndarray) -> np.ndarray:
    return np.asarray(dense(X[:, columns]), float)
