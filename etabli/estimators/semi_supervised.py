"""Classifiers that also learn from rows with no label, which `fit` takes as `unlabelled`."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

from etabli.compatibility.names import RenamedAttributes
from etabli.estimators import base


def _append_unlabelled(X: Any, codes: np.ndarray, unlabelled: Any) -> tuple[Any, np.ndarray]:
    """Return `X` and the class indices with the unlabelled rows appended, as class -1."""
    if unlabelled is None or not unlabelled.shape[0]:
        return X, codes
    stack = sparse.vstack if sparse.issparse(X) else np.vstack
    return stack([X, unlabelled]), np.append(codes, np.full(unlabelled.shape[0], -1))


class SelfTrainingLogistic(base.Classifier):
    """A logistic regression that also learns from unlabelled rows, by self-training.

    In each round, its confident predictions for unlabelled rows become their labels, and it is
    fitted again.

    Parameters
    ----------
    C : float, default=10.0
        The inverse of the strength of the L2 penalty. Smaller values regularise more.
    threshold : float, default=0.8
        A prediction becomes a label if its probability is above this.
    max_iter : int, default=10
        The maximum number of rounds.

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
        X, codes, _ = self._prepare_fit(X, y)
        X, codes = _append_unlabelled(X, codes, unlabelled)
        self.model_, self.n_iter_ = LogisticRegression(C=self.C, max_iter=2000), 1
        if (codes < 0).any():
            self_training = SelfTrainingClassifier(
                self.model_, self.threshold, max_iter=self.max_iter
            )
            self.model_, self.n_iter_ = (
                self_training.fit(X, codes).estimator_,
                self_training.n_iter_,
            )
        else:
            self.model_.fit(X, codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return np.asarray(self.model_.predict_proba(X))


class LabelSpreadingClassifier(RenamedAttributes, base.Classifier):
    """A classifier that spreads labels to unlabelled rows along a nearest-neighbour graph.

    A new row gets the mean class probabilities of its nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=7
        The number of nearest neighbours that each row is linked to.
    alpha : float, default=0.9
        How much a row takes from its neighbours, between 0 and 1. Near 0, it keeps its own label.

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
        X, codes, _ = self._prepare_fit(X, y)
        prior = np.bincount(codes) / len(codes)
        X, codes = _append_unlabelled(X, codes, unlabelled)
        self.neighbours_ = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(codes))).fit(X)
        # The graph is made symmetric. In scikit-learn's own graph, a label cannot spread from a row
        # that is not among the nearest neighbours of any other row.
        graph = self.neighbours_.kneighbors_graph(X)
        graph = graph.maximum(graph.T)
        spreading = LabelSpreading(lambda *_: graph, alpha=self.alpha, max_iter=1000).fit(X, codes)
        is_reached = spreading.label_distributions_.sum(axis=1, keepdims=True) > 0
        self.label_distributions_ = np.where(is_reached, spreading.label_distributions_, prior)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return np.asarray(self.label_distributions_[self.neighbours_.kneighbors(X)[1]].mean(axis=1))
