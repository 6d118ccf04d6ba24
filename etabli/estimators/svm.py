"""Support vector machines that approximate their kernel on large tables, to stay fast."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from etabli.estimators import base
from etabli.estimators.calibration import PlattCalibratedClassifier


class _SupportVector(base.Estimator):
    """The hyperparameters and the choice of method that both support vector machines share."""

    _parameter_constraints: ClassVar = {
        "C": base.POSITIVE,
        "kernel": base.one_of("rbf", "linear", "poly", "sigmoid"),
        "gamma": base.one_of("scale", "auto") + base.POSITIVE,
        "degree": base.COUNT,
        "epsilon": base.NOT_NEGATIVE,
        "max_exact_rows": base.COUNT,
        "landmarks": base.COUNT,
        "class_weight": base.CLASS_WEIGHT,
    }

    def __init__(
        self,
        C: float = 3.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        epsilon: float = 0.05,
        max_exact_rows: int = 5000,
        landmarks: int = 300,
        class_weight: Any = None,
        random_state: int | None = None,
        training_rows: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.epsilon = epsilon
        self.max_exact_rows = max_exact_rows
        self.landmarks = landmarks
        self.class_weight = class_weight
        self.random_state = random_state
        self.training_rows = training_rows

    def cost_notice(self, rows: int) -> str | None:
        """Return a note if the kernel is approximated or very slow on this many rows, else None."""
        if self.kernel != "linear" and rows > self.max_exact_rows:
            return (
                f"with {rows:,} rows the kernel is approximated from {self.landmarks} of them. "
                "Raise max_exact_rows to use the exact kernel, whose training time grows with the "
                "square of the number of rows."
            )
        if 20_000 < rows <= self.max_exact_rows:
            return f"an exact kernel on {rows:,} rows may take hours. Lower max_exact_rows."
        return None

    def _build_machine(
        self, X: Any, exact: Any, linear: Any, wrap: Any = lambda machine: machine
    ) -> Any:
        """Return the unfitted model that suits the number of rows, with `wrap` applied to its SVM.

        Up to `max_exact_rows` the SVM is `exact`. Above that it is `linear`, after a Nyström
        approximation unless the kernel is linear or the rows are sparse.
        """
        kernel = {"kernel": self.kernel, "gamma": self._compute_gamma(X), "degree": self.degree}
        if (self.training_rows or X.shape[0]) <= self.max_exact_rows:
            return wrap(exact.set_params(C=self.C, **kernel))
        linear = wrap(linear.set_params(C=self.C, dual=False, tol=3e-3))
        # Sparse text features have so many dimensions that a few landmarks would lose most of them.
        if self.kernel == "linear" or sparse.issparse(X):
            return linear
        count = min(self.landmarks, X.shape[0])
        features = Nystroem(**kernel, coef0=0, n_components=count, random_state=self.random_state)
        return make_pipeline(features, linear)

    def _fit_machine(self, X: Any, y: np.ndarray, **fit_params: Any) -> None:
        """Fit `machine_`. If it is a pipeline, the fit parameters go to its last step."""
        step = f"{self.machine_.steps[-1][0]}__" if isinstance(self.machine_, Pipeline) else ""
        self.machine_.fit(X, y, **{step + name: values for name, values in fit_params.items()})

    def _compute_gamma(self, X: Any) -> float:
        """Return `gamma` as a number, computing "scale" and "auto" as scikit-learn does."""
        if not isinstance(self.gamma, str):
            return self.gamma
        variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
        return float(1 / (X.shape[1] * (variance or 1 if self.gamma == "scale" else 1)))


class SupportVectorClassifier(base.Classifier, _SupportVector):
    """A support vector classifier that gives probabilities and stays fast on large tables.

    Parameters
    ----------
    C : float, default=3.0
        The inverse of the strength of the penalty. Smaller values regularise more.
    kernel : {"rbf", "linear", "poly", "sigmoid"}, default="rbf"
        The kernel, as in scikit-learn's `SVC`.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient, as in `SVC`. Larger values give a more flexible model.
    degree : int, default=3
        The degree of the "poly" kernel.
    epsilon : ignored
        It has no effect in classification.
    max_exact_rows : int, default=5000
        With more rows than this, the kernel is approximated by the Nyström method. If the rows are
        also sparse, a linear kernel is used instead.
    landmarks : int, default=300
        The number of rows from which the kernel is approximated.
    class_weight : "balanced" or dict, optional
        The weight of each class. With "balanced", every class has the same total weight.
    random_state : int, optional
        The random seed for choosing the landmarks.
    training_rows : int, optional
        The number to compare with `max_exact_rows`, instead of the number of rows given to `fit`.
        It lets cross-validation folds use the same method as the final fit.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SupportVectorClassifier().fit(X, y).predict(X[[0, 60, 100]])
    array([0, 1, 2])
    """

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        X, codes, weights = self._prepare_fit(X, y, sample_weight)
        sample_weights = base.row_weights(sample_weight, X)
        totals = np.bincount(codes, sample_weights)
        class_weights = dict(
            enumerate((np.bincount(codes, weights) / np.where(totals > 0, totals, 1)).tolist())
        )
        exact, linear = SVC(class_weight=class_weights), LinearSVC(class_weight=class_weights)
        self.machine_ = self._build_machine(
            X, exact, linear, lambda svm: PlattCalibratedClassifier(svm, class_weights)
        )
        self._fit_machine(X, codes, groups=groups, times=times, sample_weight=sample_weights)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return np.asarray(self.machine_.predict_proba(X))


class SupportVectorRegressor(base.Regressor, _SupportVector):
    """A support vector regressor on a standardised target, which stays fast on large tables.

    Parameters
    ----------
    C : float, default=3.0
        The inverse of the strength of the penalty. Smaller values regularise more.
    kernel : {"rbf", "linear", "poly", "sigmoid"}, default="rbf"
        The kernel, as in scikit-learn's `SVC`.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient, as in `SVC`. Larger values give a more flexible model.
    degree : int, default=3
        The degree of the "poly" kernel.
    epsilon : float, default=0.05
        Errors smaller than this are not penalised. It is in standard deviations of the target.
    max_exact_rows : int, default=5000
        With more rows than this, the kernel is approximated by the Nyström method. If the rows are
        also sparse, a linear kernel is used instead.
    landmarks : int, default=300
        The number of rows from which the kernel is approximated.
    class_weight : ignored
        It has no effect in regression.
    random_state : int, optional
        The random seed for choosing the landmarks.
    training_rows : int, optional
        The number to compare with `max_exact_rows`, instead of the number of rows given to `fit`.
        It lets cross-validation folds use the same method as the final fit.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> SupportVectorRegressor().fit(X, 10 * X[:, 0]).predict([[0.5]]).round()
    array([5.])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, targets = self._prepare_fit(X, y)
        linear = LinearSVR(epsilon=self.epsilon, loss="squared_epsilon_insensitive")
        self.machine_ = self._build_machine(X, SVR(epsilon=self.epsilon), linear)
        self._fit_machine(X, targets, sample_weight=base.row_weights(sample_weight, X))
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return self._restore_units(self.machine_.predict(X))
