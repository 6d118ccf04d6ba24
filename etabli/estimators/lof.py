"""Anomaly detection by the local outlier factor, with a limit on the rows that it searches."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.neighbors import LocalOutlierFactor
from sklearn.utils import check_random_state

from etabli.estimators import base


class LocalOutlierDetector(base.Estimator):
    """An anomaly detector that scores new rows by their local outlier factor.

    A row is anomalous if its surroundings are less dense than those of its neighbours. Identical
    training rows count once, unless that would leave too few rows.

    Parameters
    ----------
    n_neighbors : int, default=20
        The number of neighbours that each row is compared with.
    metric : {"euclidean", "manhattan", "cosine"}, default="euclidean"
        The distance between two rows.
    max_rows : int, default=20000
        Neighbours are searched for in a random sample of at most this many training rows.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> int(LocalOutlierDetector().fit(X).score_samples([X[0], [9, 0, 0, 9]]).argmin())
    1
    """

    _parameter_constraints: ClassVar = {
        "n_neighbors": base.COUNT,
        "metric": base.one_of("euclidean", "manhattan", "cosine"),
        "max_rows": base.COUNT,
    }

    def __init__(
        self,
        n_neighbors: int = 20,
        metric: str = "euclidean",
        max_rows: int = 20_000,
        random_state: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.max_rows = max_rows
        self.random_state = random_state

    def cost_notice(self, rows: int) -> str | None:
        """Return a note if this many rows would be sampled, and otherwise None."""
        if rows > self.max_rows:
            return (
                f"neighbours are searched for in a sample of {self.max_rows:,} rows, to save time. "
                "Raise max_rows to use more."
            )
        return None

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._rows_to_fit(X, ensure_min_samples=2)
        X = X[
            np.sort(check_random_state(self.random_state).permutation(X.shape[0])[: self.max_rows])
        ]
        # Duplicate rows have an infinite density, which would make all nearby rows look anomalous.
        # A random projection finds the duplicates.
        projection = X @ np.random.default_rng(0).normal(size=X.shape[1])
        distinct = np.sort(np.unique(projection.round(9), return_index=True)[1])
        self.factor_ = LocalOutlierFactor(self.n_neighbors, metric=self.metric, novelty=True)
        self.factor_.fit(X[distinct] if len(distinct) > self.n_neighbors else X)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's score. Lower is more anomalous, as with scikit-learn's detectors.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        X = self._rows_to_score(X)
        return np.asarray(self.factor_.score_samples(X))
