"""What the estimators written here have in common."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from etabli.estimators.sklearn_internals import Interval, StrOptions, check_parameters, row_weights

COUNT = [Interval(Integral, 1, None, closed="left")]
POSITIVE = [Interval(Real, 0, None, closed="neither")]
NOT_NEGATIVE = [Interval(Real, 0, None, closed="left")]
SHARE = [Interval(Real, 0, 1, closed="right")]
SHARE_BELOW_ONE = [Interval(Real, 0, 1, closed="left")]
CLASS_WEIGHT = [StrOptions({"balanced"}), dict, None]


def one_of(*options: str) -> list[Any]:
    return [StrOptions(set(options))]


# The parameters of the training loop, which every network takes.
SCHEDULE = {
    "optimizer": one_of("adam", "sgd"),
    "learning_rate": POSITIVE,
    "weight_decay": NOT_NEGATIVE,
    "batch_size": [*COUNT, None],
    "epochs": COUNT,
    "patience": [*COUNT, None],
    "validation_fraction": SHARE_BELOW_ONE,
}


class Estimator(BaseEstimator):
    """Takes dense or sparse rows, and checks its parameters and input as scikit-learn does."""

    takes_sparse: ClassVar[bool] = True
    allows_gaps: ClassVar[bool] = False
    dtypes: ClassVar[tuple[type, ...]] = (np.float64, np.float32)

    def _checked(self, X: Any, y: Any = "no_validation", **checks: Any) -> Any:
        sparse = "csr" if self.takes_sparse else False
        finite = "allow-nan" if self.allows_gaps else True
        return validate_data(
            self,
            X,
            y,
            accept_sparse=sparse,
            dtype=list(self.dtypes),
            ensure_all_finite=finite,
            **checks,
        )

    def _rows_to_fit(self, X: Any, y: Any = "no_validation", **checks: Any) -> Any:
        check_parameters(self)
        return self._checked(X, y, **checks)

    def _rows_to_score(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._checked(X, reset=False)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from some rows.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)
        y : array of shape (rows,)
            The target. An estimator that needs none ignores it.
        groups, times : array of shape (rows,), optional
            For one that stops early or calibrates: it holds out whole groups, or the latest
            rows.
        sample_weight : array of shape (rows,), optional
            For a supervised one: how much each row counts.
        unlabelled : array or sparse matrix, optional
            For a semi-supervised one: further rows, whose target is not known.

        Returns
        -------
        self
        """
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.takes_sparse
        tags.input_tags.allow_nan = self.allows_gaps
        return tags


class Classifier(ClassifierMixin, Estimator):
    classes_: Any

    def _begin(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        """The checked rows, each one's class as a number, and each one's weight."""
        X, y = self._rows_to_fit(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("there is only one class to learn")
        by_class = self.get_params(deep=False).get("class_weight")
        if (own := row_weights(sample_weight, X)) is None:
            return X, codes, compute_sample_weight(by_class, y)
        totals = np.bincount(codes, own)
        if np.count_nonzero(totals) < 2:
            raise ValueError("there is only one class with any weight")
        if by_class == "balanced":
            return X, codes, own * totals.mean() / np.where(totals > 0, totals, 1)[codes]
        return X, codes, own * compute_sample_weight(by_class, y)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each row a probability for each of `classes_`.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """Give each row its most probable class, by `predict_proba`.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class Regressor(RegressorMixin, Estimator):
    """Learns a standardised target, so that its defaults suit any unit."""

    center_: Any
    spread_: Any

    def _begin(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        X, y = self._rows_to_fit(X, y, y_numeric=True)
        self.center_, self.spread_ = float(np.mean(y)), float(np.std(y)) or 1.0
        return X, (y - self.center_) / self.spread_

    def predict(self, X: Any) -> np.ndarray:
        """Give each row a number, in the target's unit.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        raise NotImplementedError

    def _in_units(self, standard: np.ndarray) -> np.ndarray:
        return np.asarray(standard, float) * self.spread_ + self.center_
