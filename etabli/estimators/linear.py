"""Linear models that standardise their inputs, choose their penalty, and can be monotonic.

scikit-learn does each fit. The coefficients are then converted back, so that they apply to the
inputs as they were given.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn import linear_model, metrics

from etabli.data.disk_matrix import DiskMatrix
from etabli.estimators import base, losses
from etabli.estimators.inner_splits import make_folds_with_every_class
from etabli.estimators.linear_from_disk import compute_deviance, compute_log_loss, fit_from_disk
from etabli.estimators.scaling import standardisation

FOLDS, PENALTIES, USUAL_PENALTY = 3, (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01, 0.001), 1.0
BY_VALIDATION = base.one_of("cv")


class _Linear(base.Estimator):
    """The scaling, the choice of the penalty and the constraints that both linear models share."""

    monotone: Any
    coef_: np.ndarray
    intercept_: np.ndarray

    def _learn(
        self,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray,
        build: Callable[[float, int], Any],
        penalty: float | None,
        folds: Any,
    ) -> None:
        """Fit the model that `build` makes of a penalty and a row count, and keep its coefficients.

        With no `penalty`, it is chosen on the `folds`, for standardised inputs.
        """
        means, scales = np.zeros(X.shape[1]), np.ones(X.shape[1])
        if penalty is None and isinstance(X, DiskMatrix):  # so many rows leave it little to decide
            penalty, scales = USUAL_PENALTY, standardisation(X.head)[1].astype(float)
        elif penalty is None:
            means, scales, _ = standardisation(X)
            means = means * (not sparse.issparse(X))  # centring would fill a sparse matrix
            X = X @ sparse.diags(1 / scales) if sparse.issparse(X) else (X - means) / scales
            penalty = self._choose_penalty(X, y, weights, build, folds)

        def fit_columns(is_used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Fit with only these columns. Return their slopes once scaled, and the intercepts."""
            if isinstance(X, DiskMatrix):
                slopes, intercepts = fit_from_disk(
                    X, y, weights, *self._describe_loss(), penalty * scales**2, is_used
                )
                return slopes * scales, intercepts
            matrix = X if is_used.all() else X @ sparse.diags(is_used.astype(float))
            model = build(penalty, len(y)).fit(matrix, y, sample_weight=weights)
            return np.atleast_2d(model.coef_) * is_used, np.atleast_1d(model.intercept_)

        signs = np.zeros(X.shape[1]) if self.monotone is None else np.asarray(self.monotone)
        # A coefficient with the wrong sign is set to 0, and the others are fitted again.
        is_used = np.ones(X.shape[1], bool)
        while True:
            slopes, intercepts = fit_columns(is_used)
            if (slopes[-1] * signs >= 0).all():
                break
            is_used[np.argmin(slopes[-1] * signs)] = False
        self.penalty_, self.coef_ = penalty, np.asarray(slopes / scales, float)
        self.intercept_ = intercepts - self.coef_ @ means

    def _describe_loss(self) -> tuple[Any, int]:
        """Return the loss for a fit from disk, and the number of scores that it takes."""
        raise NotImplementedError

    def _choose_penalty(
        self,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray,
        build: Callable[[float, int], Any],
        folds: Any,
    ) -> float:
        """Lower the penalty for as long as that clearly lowers the held-out loss, and return it."""
        best, lowest = USUAL_PENALTY, np.inf
        for penalty in PENALTIES if folds else ():
            loss = 0.0
            for train, held in folds:
                model = build(penalty, len(train)).fit(
                    X[train], y[train], sample_weight=weights[train]
                )
                loss += self._measure_loss(model, X[held], y[held], weights[held])
            if loss > 0.999 * lowest and penalty < 100:
                break
            best, lowest = (penalty, loss) if loss < lowest else (best, lowest)
        return best

    def _measure_loss(self, model: Any, X: Any, y: np.ndarray, weights: np.ndarray) -> float:
        """Return a fitted scikit-learn model's loss on held-out rows."""
        raise NotImplementedError

    def _compute_scores(self, X: Any) -> np.ndarray:
        """Validate `X`, and return its linear predictors, with one column for each."""
        return np.asarray(self._rows_to_score(X) @ self.coef_.T + self.intercept_)


class LinearClassifier(base.Classifier, _Linear):
    """A logistic regression that can choose its penalty, and keep the signs of coefficients.

    Parameters
    ----------
    C : float or "cv", default="cv"
        The inverse of the strength of the L2 penalty. With "cv", the inputs are standardised and it
        is chosen by cross-validation.
    max_iter : int, default=2000
        The most iterations of the solver.
    class_weight : "balanced" or dict, optional
        The weight of each class. With "balanced", every class has the same total weight.
    monotone : array of shape (features,), optional
        For two classes: 1 where the second class's probability may only rise with a feature, −1
        where it may only fall, and 0 elsewhere.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> LinearClassifier().fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    learns_from_disk = True
    _parameter_constraints: ClassVar = {
        "C": base.POSITIVE + BY_VALIDATION,
        "max_iter": base.COUNT,
        "class_weight": base.CLASS_WEIGHT,
    }

    def __init__(
        self,
        C: float | str = "cv",
        max_iter: int = 2000,
        class_weight: Any = None,
        monotone: Any = None,
    ) -> None:
        self.C = C
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.monotone = monotone

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        X, codes, weights = self._prepare_fit(X, y, sample_weight)

        def build(penalty: float, rows: int) -> Any:
            """Return scikit-learn's logistic regression with this penalty."""
            return linear_model.LogisticRegression(C=1 / penalty, max_iter=self.max_iter)

        penalty = None if isinstance(self.C, str) else 1 / self.C
        folds = None
        if penalty is None and not isinstance(X, DiskMatrix):
            folds = make_folds_with_every_class(codes, FOLDS, groups, times)
        self._learn(X, codes, weights, build, penalty, folds)
        return self

    def _describe_loss(self) -> tuple[Any, int]:
        """Return the log loss, with one score for two classes and otherwise one for each."""
        return compute_log_loss, len(self.classes_) if len(self.classes_) > 2 else 1

    def _measure_loss(self, model: Any, X: Any, y: np.ndarray, weights: np.ndarray) -> float:
        """Return the weighted sum of the log losses."""
        return float(-weights @ np.log(model.predict_proba(X)[np.arange(len(y)), y].clip(1e-12)))

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self._compute_scores(X)
        return np.asarray(softmax(scores * [0, 1] if scores.shape[1] == 1 else scores, axis=1))


class LinearRegressor(base.Regressor, _Linear):
    """A linear or generalised linear model, with a choice of loss.

    Parameters
    ----------
    alpha : float or "cv", default="cv"
        The strength of the L2 penalty, as in ridge regression. With "cv", the inputs are
        standardised and it is chosen by cross-validation. "mae" and "quantile" use no penalty.
    loss : {"mse", "mae", "huber", "quantile", "poisson", "gamma", "tweedie"}, default="mse"
        What the fit minimises. With the last three, the model predicts the logarithm of the mean,
        so its effects multiply.
    power : float, default=1.5
        The power of the Tweedie loss, between 1 and 2.
    quantile : float, default=0.5
        The quantile that the quantile loss predicts.
    monotone : array of shape (features,), optional
        1 where the prediction may only rise with a feature, −1 where it may only fall, else 0.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> LinearRegressor(loss="poisson").fit(X, 4 ** X[:, 0]).predict([[0.5]]).round(1)
    array([2.])
    """

    _parameter_constraints: ClassVar = losses.LOSS_PARAMETERS | {
        "alpha": base.NOT_NEGATIVE + BY_VALIDATION
    }

    def __init__(
        self,
        alpha: float | str = "cv",
        loss: str | None = "mse",
        power: float = 1.5,
        quantile: float = 0.5,
        monotone: Any = None,
    ) -> None:
        self.alpha = alpha
        self.loss = loss
        self.power = power
        self.quantile = quantile
        self.monotone = monotone

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        X, y = self._rows_to_fit(X, y, y_numeric=True)
        weights = base.row_weights(sample_weight, X)
        targets = losses.scale_target(self, np.asarray(y, float), weights)
        penalty = None if isinstance(self.alpha, str) else float(self.alpha)
        folds = None
        if (
            penalty is None
            and self.loss not in ("mae", "quantile")
            and not isinstance(X, DiskMatrix)
        ):
            folds = make_folds_with_every_class(np.zeros(len(y), int), FOLDS, groups, times)
        self._learn(
            X, targets, np.ones(len(y)) if weights is None else weights, self._build, penalty, folds
        )
        if losses.get_tweedie_power(self):
            self.intercept_ = self.intercept_ + np.log(self.spread_)
        else:
            self.coef_, self.intercept_ = (
                self.coef_ * self.spread_,
                self._restore_units(self.intercept_),
            )
        return self

    @property
    def learns_from_disk(self) -> bool:
        """Whether the loss is smooth, as a fit in a few passes needs it to be."""
        return self.loss not in ("mae", "quantile", "huber")

    def _describe_loss(self) -> tuple[Any, int]:
        """Return the squared error or the deviance, which takes one score."""
        return partial(compute_deviance, power=losses.get_tweedie_power(self) or 0), 1

    def _build(self, penalty: float, rows: int) -> Any:
        """Return scikit-learn's model for the loss, with the penalty on the scale of a ridge's."""
        if power := losses.get_tweedie_power(self):
            return linear_model.TweedieRegressor(
                power=power, alpha=penalty / rows, link="log", max_iter=1000, tol=1e-6
            )
        if self.loss in ("mae", "quantile"):
            level = self.quantile if self.loss == "quantile" else 0.5
            return linear_model.QuantileRegressor(quantile=level, alpha=0, solver="highs-ipm")
        if self.loss == "huber":
            return linear_model.HuberRegressor(
                epsilon=losses.HUBER_WIDTH, alpha=penalty, max_iter=1000
            )
        return linear_model.Ridge(penalty)

    def _measure_loss(self, model: Any, X: Any, y: np.ndarray, weights: np.ndarray) -> float:
        """Return the weighted mean of the deviance, or for Huber's loss of the absolute error."""
        if self.loss == "huber":
            return float(np.average(np.abs(model.predict(X) - y), weights=weights))
        power = losses.get_tweedie_power(self) or 0
        predicted = model.predict(X).clip(1e-12 if power else -np.inf, 1e12)
        return float(
            metrics.mean_tweedie_deviance(y, predicted, sample_weight=weights, power=power)
        )

    def predict(self, X: Any) -> np.ndarray:
        scores = self._compute_scores(X)[:, 0]
        return (
            np.exp(scores.clip(-losses.LARGEST_LOG, losses.LARGEST_LOG))
            if losses.get_tweedie_power(self)
            else scores
        )
