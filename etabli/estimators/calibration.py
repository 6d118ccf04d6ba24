"""Probabilities for classifiers that give only a margin (a decision function)."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from etabli.estimators.base import Classifier, row_weights
from etabli.estimators.inner_splits import make_folds_with_every_class

FOLDS = 3


class PlattCalibratedClassifier(Classifier):
    """A wrapper that turns a classifier's margins into probabilities (Platt scaling).

    A logistic regression is fitted to the out-of-fold margins. scikit-learn's calibrator refuses a
    class with fewer rows than folds. For such data, this one falls back to the margins of the
    training rows themselves.

    Parameters
    ----------
    estimator : classifier
        Any classifier that has `decision_function`.
    class_weight : "balanced" or dict, optional
        The class weights of the logistic regression. They are not passed to `estimator`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> from sklearn.svm import LinearSVC
    >>> PlattCalibratedClassifier(LinearSVC()).fit(X, y).predict_proba(X[:1]).round(1)
    array([[1., 0., 0.]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, estimator: Any, class_weight: Any = None) -> None:
        self.estimator = estimator
        self.class_weight = class_weight

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        X, codes, weights = self._prepare_fit(X, y, sample_weight)
        sample_weights = row_weights(sample_weight, X)

        def fit_clone(rows: np.ndarray | slice) -> Any:
            """Return a clone of the estimator fitted to these rows, weighted if possible."""
            if sample_weights is None or not has_fit_parameter(self.estimator, "sample_weight"):
                return clone(self.estimator).fit(X[rows], codes[rows])
            return clone(self.estimator).fit(
                X[rows], codes[rows], sample_weight=sample_weights[rows]
            )

        self.estimator_ = fit_clone(slice(None))
        scored_rows, margins = np.arange(len(codes)), []
        if folds := make_folds_with_every_class(codes, FOLDS, groups, times):
            scored_rows = np.concatenate([validation for _, validation in folds])
            for train, validation in folds:
                margins.append(fit_clone(train).decision_function(X[validation]))
        else:
            margins.append(self.estimator_.decision_function(X))
        self._fit_curve(
            np.concatenate(margins)[np.argsort(scored_rows)], np.sort(scored_rows), codes, weights
        )
        return self

    def _fit_curve(self, margins: Any, rows: np.ndarray, codes: Any, weights: Any) -> None:
        """Fit the logistic regression that maps the margins of `rows` to probabilities."""
        margins = margins.reshape(len(rows), -1)
        self.scaler_ = StandardScaler().fit(margins)
        self.curve_ = LogisticRegression(C=10, max_iter=1000)
        self.curve_.fit(self.scaler_.transform(margins), codes[rows], weights[rows])

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        margins = self.estimator_.decision_function(X).reshape(X.shape[0], -1)
        return np.asarray(self.curve_.predict_proba(self.scaler_.transform(margins)))
