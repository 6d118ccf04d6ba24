"""Base classes and hyperparameter constraints that the estimators share."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from etabli.data.disk_matrix import DiskMatrix
from etabli.estimators.sklearn_internals import Interval, StrOptions, check_parameters, row_weights

COUNT = [Interval(Integral, 1, None, closed="left")]
POSITIVE = [Interval(Real, 0, None, closed="neither")]
NOT_NEGATIVE = [Interval(Real, 0, None, closed="left")]
SHARE = [Interval(Real, 0, 1, closed="right")]
SHARE_BELOW_ONE = [Interval(Real, 0, 1, closed="left")]
CLASS_WEIGHT = [StrOptions({"balanced"}), dict, None]


def one_of(*options: str) -> list[Any]:
    """Return the constraint that a hyperparameter is one of these strings."""
    return [StrOptions(set(options))]


# The constraints on the training loop's hyperparameters, which the neural networks share.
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
    """The base of estimators that take a matrix and validate their input as scikit-learn does."""

    takes_sparse: ClassVar[bool] = True
    allows_gaps: ClassVar[bool] = False
    dtypes: ClassVar[tuple[type, ...]] = (np.float64, np.float32)

    def _validate_input(self, X: Any, y: Any = "no_validation", **checks: Any) -> Any:
        """Validate `X` and return it as an array or CSR matrix, paired with `y` if given."""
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
        """Check the hyperparameters, and return the validated `X`, paired with `y` if given."""
        check_parameters(self)
        if isinstance(X, DiskMatrix):  # which an encoder makes, so its numbers need no check
            self.n_features_in_ = X.width
            return X, np.asarray(y)
        return self._validate_input(X, y, **checks)

    def _rows_to_score(self, X: Any) -> Any:
        """Return the validated `X`. The estimator must have been fitted to the same features."""
        # For a server's single row, scikit-learn's checks take as long as the prediction.
        if self._is_plain_row(X):
            return X
        check_is_fitted(self)
        return self._validate_input(X, reset=False)

    def _is_plain_row(self, X: Any) -> bool:
        """Return whether `X` is one row of finite floats, in the form that the fit was given."""
        return (
            type(X) is np.ndarray
            and X.shape == (1, getattr(self, "n_features_in_", None))
            and X.dtype in self.dtypes
            and not hasattr(self, "feature_names_in_")
            and bool(np.isfinite(X).all())
        )

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the estimator to the training rows.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)
        y : array of shape (rows,)
            The target. An unsupervised estimator ignores it.
        groups, times : array of shape (rows,), optional
            Only for estimators that use early stopping or calibration. They then hold out whole
            groups, or the latest rows, instead of random rows.
        sample_weight : array of shape (rows,), optional
            Only for supervised estimators: the weight of each row.
        unlabelled : array or sparse matrix, optional
            Only for semi-supervised estimators: further rows whose target is not known.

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
    """The base of classifiers. A subclass implements `fit` and `predict_proba`."""

    classes_: Any

    def _prepare_fit(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        """Validate the data, set `classes_`, and return `X`, the class indices and the row weights.

        The row weights combine `sample_weight` and `class_weight`. Data with only one class raises
        a ValueError.
        """
        X, y = self._rows_to_fit(X, y)
        if isinstance(X, DiskMatrix):  # The classes are numbered already, and copies take memory.
            self.classes_, codes = np.arange(int(y.max()) + 1), y
        else:
            check_classification_targets(y)
            self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("there is only one class to learn. A classifier needs at least two.")
        class_weight = self.get_params(deep=False).get("class_weight")
        if (weights := row_weights(sample_weight, X)) is None:
            if class_weight is None and isinstance(X, DiskMatrix):
                return X, codes, np.broadcast_to(1.0, len(y))
            return X, codes, compute_sample_weight(class_weight, y)
        class_totals = np.bincount(codes, weights)
        if np.count_nonzero(class_totals) < 2:
            raise ValueError(
                "there is only one class with any weight. Give rows of at least two classes a "
                "weight above 0."
            )
        if class_weight == "balanced":
            return (
                X,
                codes,
                weights * class_totals.mean() / np.where(class_totals > 0, class_totals, 1)[codes],
            )
        return X, codes, weights * compute_sample_weight(class_weight, y)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability for each class, in the order of `classes_`.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable class, according to `predict_proba`.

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
    """The base of regressors. They standardise the target, so their defaults suit any unit."""

    center_: Any
    spread_: Any

    def _prepare_fit(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """Validate the data, and return `X` and the standardised target.

        The target's mean and standard deviation are stored in `center_` and `spread_`.
        """
        X, y = self._rows_to_fit(X, y, y_numeric=True)
        self.center_, self.spread_ = float(np.mean(y)), float(np.std(y)) or 1.0
        return X, (y - self.center_) / self.spread_

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of each row, in the target's original unit.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        raise NotImplementedError

    def _restore_units(self, standardised: np.ndarray) -> np.ndarray:
        """Convert standardised predictions back to the target's original unit."""
        return np.asarray(standardised, float) * self.spread_ + self.center_
