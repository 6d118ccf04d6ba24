"""Probabilities for classifiers that only give a margin."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

from etabli.estimators.base import Classifier

FOLDS = 3


class PlattCalibratedClassifier(Classifier):
    """Fits a logistic curve to out-of-fold margins.

    scikit-learn's calibrator refuses a class with fewer rows than folds. Here such data falls
    back to the margins of the training rows themselves.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, estimator: Any, class_weight: Any = None) -> None:
        self.estimator = estimator
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any) -> Self:
        X, codes, weights = self._begin(X, y)
        self.estimator_ = clone(self.estimator).fit(X, codes)
        if np.bincount(codes).min() >= FOLDS:
            # Shuffled, because in a file sorted by time each stretch is a different problem.
            folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
            margins = cross_val_predict(
                self.estimator, X, codes, cv=folds, method="decision_function"
            )
        else:
            margins = self.estimator_.decision_function(X)
        margins = margins.reshape(len(codes), -1)
        self.scaler_ = StandardScaler().fit(margins)
        self.curve_ = LogisticRegression(C=10, max_iter=1000)
        self.curve_.fit(self.scaler_.transform(margins), codes, weights)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        margins = self.estimator_.decision_function(X).reshape(X.shape[0], -1)
        return np.asarray(self.curve_.predict_proba(self.scaler_.transform(margins)))
