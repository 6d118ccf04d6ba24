"""Classifiers that also learn from rows with no label, which `fit` takes as `unlabelled`."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

from etabli.compatibility.names import RenamedAttributes
from etabli.estimators import base


def _with_unlabelled(X: Any, codes: np.ndarray, unlabelled: Any) -> tuple[Any, np.ndarray]:
    if unlabelled is None or not unlabelled.shape[0]:
        return X, codes
    stack = sparse.vstack if sparse.issparse(X) else np.vstack
    return stack([X, unlabelled]), np.append(codes, np.full(unlabelled.shape[0], -1))


class SelfTrainingLogistic(base.Classifier):
    """A logistic regression that adopts its own confident answers as labels, round by round.

    Parameters
    ----------
    C : float, default=10.0
        The inverse of the penalty.
    threshold : float, default=0.8
        The probability from which an answer is adopted.
    max_iter : int, default=10
        The most rounds.

    Examples
    --------
    >>> import numpy as np
    >>> unlabelled = np.array([[1.0], [2.0], [3.0], [17.0], [18.0], [19.0]])
    >>> SelfTrainingLogistic().fit([[0], [20]], [0, 1], unlabelled).predict([[4], [16]])
    array([0, 1])
    """

    _parameter_constraints: ClassVar = {
        "C": base.POSITIVE,
        "threshold": base.SHARE_BELOW_ONE,
        "max_iter": base.COUNT,
    }

    def __init__(self, C: float = 10.0, threshold: float = 0.8, max_iter: int = 10) -> None:
        self.C = C
        self.threshold = threshold
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        X, codes, _ = self._begin(X, y)
        X, codes = _with_unlabelled(X, codes, unlabelled)
        self.model_, self.n_iter_ = LogisticRegression(C=self.C, max_iter=2000), 1
        if (codes < 0).any():
            rounds = SelfTrainingClassifier(self.model_, self.threshold, max_iter=self.max_iter)
            self.model_, self.n_iter_ = rounds.fit(X, codes).estimator_, rounds.n_iter_
        else:
            self.model_.fit(X, codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return np.asarray(self.model_.predict_proba(X))


class LabelSpreadingClassifier(RenamedAttributes, base.Classifier):
    """Labels flow along the graph of nearest neighbours. A new row takes its neighbours' mean.

    Parameters
    ----------
    n_neighbors : int, default=7
    alpha : float, default=0.9
        How much a row takes from its neighbours, against keeping its own label.

    Examples
    --------
    >>> import numpy as np
    >>> unlabelled = np.array([[1.0], [2.0], [3.0], [17.0], [18.0], [19.0]])
    >>> LabelSpreadingClassifier(3).fit([[0], [20]], [0, 1], unlabelled).predict([[4], [16]])
    array([0, 1])
    """

    _parameter_constraints: ClassVar = {
        "n_neighbors": base.COUNT,
        "alpha": [base.Interval(base.Real, 0, 1, closed="neither")],
    }

    def __init__(self, n_neighbors: int = 7, alpha: float = 0.9) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        X, codes, _ = self._begin(X, y)
        prior = np.bincount(codes) / len(codes)
        X, codes = _with_unlabelled(X, codes, unlabelled)
        self.neighbours_ = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(codes))).fit(X)
        # Both ways: in scikit-learn's own graph, a label can't leave a row that no other is near.
        graph = self.neighbours_.kneighbors_graph(X)
        graph = graph.maximum(graph.T)
        spread = LabelSpreading(lambda *_: graph, alpha=self.alpha, max_iter=1000).fit(X, codes)
        is_reached = spread.label_distributions_.sum(axis=1, keepdims=True) > 0
        self.label_distributions_ = np.where(is_reached, spread.label_distributions_, prior)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return np.asarray(self.label_distributions_[self.neighbours_.kneighbors(X)[1]].mean(axis=1))
