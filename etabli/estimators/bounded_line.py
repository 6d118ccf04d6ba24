"""A linear model for boosted trees to start from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from etabli.data.matrices import to_dense

MOST_COLUMNS, ROWS_FOR_A_COLUMN = 300, 20


@dataclass
class BoundedLine:
    """A linear model that, like a tree, stays constant outside the range of its training data."""

    columns: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    slopes: np.ndarray
    intercept: float = 0

    @classmethod
    def through(
        cls, X: Any, y: np.ndarray, weights: np.ndarray | None, monotone: Any = None
    ) -> Self:
        """Fit a ridge regression to the non-indicator columns with the most non-zero values.

        A slope whose sign is against the column's entry in `monotone` is set to 0.
        """
        from sklearn.linear_model import Ridge

        # Indicators and rare words are left to the trees, which model them just as well.
        nonzero_counts, one_counts = (
            np.asarray(mask.sum(axis=0)).ravel() for mask in (X != 0, X == 1)
        )
        densest_first = np.argsort(-nonzero_counts, kind="stable")
        max_columns = min(MOST_COLUMNS, len(y) // ROWS_FOR_A_COLUMN)
        columns = np.sort(densest_first[(nonzero_counts > one_counts)[densest_first]][:max_columns])
        values = _take_dense_columns(X, columns)
        model = cls(columns, values.min(axis=0), values.max(axis=0), np.zeros(len(columns)))
        if len(columns):
            spans = np.where(model.highest > model.lowest, model.highest - model.lowest, 1)
            ridge = Ridge(1.0).fit(values / spans, y, weights)
            model.slopes, model.intercept = ridge.coef_ / spans, float(ridge.intercept_)
        if monotone is not None:
            model.slopes = np.where(
                model.slopes * np.asarray(monotone)[columns] < 0, 0, model.slopes
            )
        return model

    def times(self, factor: float) -> Self:
        """Return a copy whose predictions are multiplied by `factor`."""
        return replace(self, slopes=self.slopes * factor, intercept=self.intercept * factor)

    def terms(self, X: Any) -> np.ndarray:
        """Return each used column's contribution to each row's prediction."""
        return np.asarray(
            _take_dense_columns(X, self.columns).clip(self.lowest, self.highest) * self.slopes
        )

    def of(self, X: Any) -> np.ndarray:
        """Return the prediction for each row."""
        return np.asarray(self.terms(X).sum(axis=1) + self.intercept)


def _take_dense_columns(X: Any, columns: np.ndarray) -> np.ndarray:
    """Return these columns of `X` as a dense array of floats."""
    return np.asarray(to_dense(X[:, columns]), float)
