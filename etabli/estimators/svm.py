"""Support vector machines whose cost stays bounded on large tables."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from etabli.estimators import base
from etabli.estimators.calibration import PlattCalibratedClassifier


class _SupportVector(base.Estimator):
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
        if self.kernel != "linear" and rows > self.max_exact_rows:
            return (
                f"with {rows:,} rows the kernel is approximated from {self.landmarks} of them. "
                "Raise max_exact_rows for the exact one, whose time grows with the rows squared."
            )
        if 20_000 < rows <= self.max_exact_rows:
            return f"an exact kernel on {rows:,} rows may take hours. Lower max_exact_rows."
        return None

    def _machine(self, X: Any, exact: Any, linear: Any, wrap: Any = lambda machine: machine) -> Any:
        kernel = {"kernel": self.kernel, "gamma": self._gamma(X), "degree": self.degree}
        if (self.training_rows or X.shape[0]) <= self.max_exact_rows:
            return wrap(exact.set_params(C=self.C, **kernel))
        linear = wrap(linear.set_params(C=self.C, dual=False, tol=3e-3))
        # Words are already so many dimensions that a few landmarks would lose most of them.
        if self.kernel == "linear" or sparse.issparse(X):
            return linear
        count = min(self.landmarks, X.shape[0])
        features = Nystroem(**kernel, coef0=0, n_components=count, random_state=self.random_state)
        return make_pipeline(features, linear)

    def _fit_machine(self, X: Any, y: np.ndarray, **known: Any) -> None:
        step = f"{self.machine_.steps[-1][0]}__" if isinstance(self.machine_, Pipeline) else ""
        self.machine_.fit(X, y, **{step + name: values for name, values in known.items()})

    def _gamma(self, X: Any) -> float:
        if not isinstance(self.gamma, str):
            return self.gamma
        variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
        return float(1 / (X.shape[1] * (variance or 1 if self.gamma == "scale" else 1)))


class SupportVectorClassifier(base.Classifier, _SupportVector):
    """A support vector machine with probabilities, whose cost stays bounded.

    Parameters
    ----------
    C, kernel, gamma, degree
        As in scikit-learn's `SVC`.
    epsilon : float, default=0.05
        For regression, the error that costs nothing, in standard deviations of the target.
    max_exact_rows : int, default=5000
        Past so many rows the kernel is approximated, or on sparse rows linear.
    landmarks : int, default=300
        The rows that the approximation is made from.
    class_weight : "balanced" or dict, optional
    random_state : int, optional
    training_rows : int, optional
        Counts in place of the rows given, so that folds use the final fit's method.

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
        X, codes, weights = self._begin(X, y, sample_weight)
        own = base.row_weights(sample_weight, X)
        totals = np.bincount(codes, own)
        by_code = dict(
            enumerate((np.bincount(codes, weights) / np.where(totals > 0, totals, 1)).tolist())
        )
        exact, linear = SVC(class_weight=by_code), LinearSVC(class_weight=by_code)
        self.machine_ = self._machine(
            X, exact, linear, lambda one: PlattCalibratedClassifier(one, by_code)
        )
        self._fit_machine(X, codes, groups=groups, times=times, sample_weight=own)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return np.asarray(self.machine_.predict_proba(X))


class SupportVectorRegressor(base.Regressor, _SupportVector):
    """Support vector regression on a standardised target, whose cost stays bounded.

    Parameters
    ----------
    C, kernel, gamma, degree
        As in scikit-learn's `SVC`.
    epsilon : float, default=0.05
        For regression, the error that costs nothing, in standard deviations of the target.
    max_exact_rows : int, default=5000
        Past so many rows the kernel is approximated, or on sparse rows linear.
    landmarks : int, default=300
        The rows that the approximation is made from.
    class_weight : ignored
    random_state : int, optional
    training_rows : int, optional
        Counts in place of the rows given, so that folds use the final fit's method.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> SupportVectorRegressor().fit(X, 10 * X[:, 0]).predict([[0.5]]).round()
    array([5.])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, standard = self._begin(X, y)
        linear = LinearSVR(epsilon=self.epsilon, loss="squared_epsilon_insensitive")
        self.machine_ = self._machine(X, SVR(epsilon=self.epsilon), linear)
        self._fit_machine(X, standard, sample_weight=base.row_weights(sample_weight, X))
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return self._in_units(self.machine_.predict(X))
