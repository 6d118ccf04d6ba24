"""Global forecasters: one model for all the series, which predicts each step ahead directly."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from etabli.data.series.panel import Panel
from etabli.estimators.base import COUNT, NOT_NEGATIVE, POSITIVE, SHARE, one_of
from etabli.estimators.forecasters.base import Forecaster
from etabli.estimators.forecasters.effects import Effects
from etabli.estimators.forecasters.lags import LARGEST, Cases, Lags
from etabli.estimators.forecasters.levels import Levels
from etabli.estimators.sklearn_internals import check_parameters

FEWEST_CASES, CASES_AT_ONCE = 8, 200_000
# The limit on cases times features. With many covariates, fewer cases are used, to save memory.
MOST_CELLS = 25_000_000
SHARE_FOR_YOUNG = 0.1  # the least share of max_cases that the model for young series learns from
LARGEST_MEAN_MOVE = 50  # An expected value depends on rare large moves, so fewer are clipped.
CHOICES = {"base": one_of("season", "level"), "loss": one_of("mae", "mse")}
SHRINKAGES, BLOCKS, MOST_CASES_TO_SHRINK = (1, 30, 1_000, 30_000), 3, 20_000
NEARLY_BEST = 1.02
REWEIGHINGS, SMALLEST_ERROR = 4, 0.2
PENALTY_OF_A_STEP = 200  # It keeps each step's coefficients near those shared by all steps.
NOT_FOR_LIGHTGBM = ("n_estimators", "max_cases", "random_state", "base", "loss")
LIGHTGBM = {
    "max_bin": 63,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class PooledForecaster(Forecaster):
    """The base of forecasters that fit one model to the lag features of all the series.

    The model predicts a "move": the change from a simple forecast, in the series' scale.
    """

    is_local = False
    reads_columns = True
    max_cases: int
    random_state: int | None
    # A model that an earlier release stored lacks these, and takes them from the class.
    base: str = "season"
    loss: str = "mae"
    effects_: Effects | None = None
    window_: int | None = None
    young_: "PooledForecaster | None" = None

    @abstractmethod
    def _fit(self, cases: Cases, moves: np.ndarray, weights: Any) -> None:
        """Fit the model to predict these moves from the cases."""
        ...

    @abstractmethod
    def _predict_moves(self, cases: Cases) -> np.ndarray:
        """Return each case's predicted change from its base, in units of its scale."""

    def fit(self, X: Panel, y: None = None, sample_weight: np.ndarray | None = None) -> Self:
        """Fit one model to the histories of all the series.

        Parameters
        ----------
        X : Panel
        y : ignored
        sample_weight : ndarray, optional
            For each cell of the panel (one step of one series), the weight of its forecast error.

        Returns
        -------
        self
        """
        check_parameters(self)
        self.learn(X, sample_weight)
        self.horizon_ = X.horizon
        return self

    def learn(self, panel: Panel, weights: np.ndarray | None = None) -> None:
        """Fit the model to cases from the panel, and a second model for series that are young."""
        self.effects_ = Effects.fit(panel) if self.base == "level" else None
        self._learn_cases(panel, weights, self.max_cases, np.inf)
        self.young_ = None
        if self.base == "season" and (len(panel) > 1 or panel.is_young.any()):
            self.young_ = young = clone(self).set_params(base="level")
            young.effects_ = Effects.fit(panel)
            share = max(panel.is_young.mean(), SHARE_FOR_YOUNG)
            young._learn_cases(
                panel, weights, int(share * self.max_cases), 2 * panel.steps_of_youth
            )

    def _learn_cases(self, panel: Panel, weights: Any, max_cases: int, oldest: float) -> None:
        """Sample cases from the first `oldest` steps of the series, and fit the model to them.

        `reach_` becomes the furthest step ahead that was learned, or 0 if there are too few cases
        to fit anything.
        """
        lags = self._make_lags(panel)
        max_cases = min(max_cases, MOST_CELLS // lags.width)
        origins, ahead = lags.drawn(max_cases, np.random.default_rng(self.random_state), oldest)
        if weights is not None:
            is_counted = weights[origins + ahead] > 0
            origins, ahead = origins[is_counted], ahead[is_counted]
            weights = weights[origins + ahead]
        self.reach_ = int(ahead.max()) if len(ahead) >= FEWEST_CASES else 0
        if not self.reach_:
            return
        if isinstance(lags, Levels):
            self.window_ = lags.window = lags.choose_window(
                origins, ahead, 2 if self.loss == "mse" else 1
            )
        cases = lags.cases(origins, ahead)
        moves = (panel.observed[origins + ahead] - cases.base) / cases.scale
        if self.loss == "mse":
            # With these weights the errors sum to about 0 in the target's own unit. They are
            # capped, so that a few large series do not decide everything.
            sizes = cases.scale.clip(0, np.quantile(cases.scale, 0.95))
            weights = sizes / sizes.mean() * (1 if weights is None else weights)
        limit = LARGEST_MEAN_MOVE if self.loss == "mse" else LARGEST
        self._fit(cases, moves.clip(-limit, limit), weights)

    def _fit_lines(self, cases: Cases, moves: np.ndarray, weights: Any, alpha: float) -> np.ndarray:
        """Return the coefficients of a linear model for each step ahead."""
        penalty = (
            alpha * _choose_shrinkage(cases, moves, alpha, self.loss) if self.effects_ else alpha
        )
        return _fit_linear_models(cases, moves, weights, penalty, self.loss)

    def _make_lags(self, panel: Panel) -> Lags:
        """Return the builder of features for this model's base."""
        return Levels(panel, self.effects_, self.window_) if self.effects_ else Lags(panel)

    def forecast(self, panel: Panel) -> np.ndarray:
        """Return a row of forecasts for each series, with NaN where the history is too short."""
        forecasts = np.full((len(panel), panel.horizon), np.nan)
        is_ready = (panel.lengths > panel.season) | bool(self.effects_)
        is_ready &= self.reach_ > 0
        if self.young_ and self.young_.reach_ and (is_young := panel.is_young | ~is_ready).any():
            forecasts[is_young] = self.young_._forecast_series(panel.only(is_young))
            is_ready &= ~is_young
        if is_ready.any():
            forecasts[is_ready] = self._forecast_series(panel.only(is_ready))
        return forecasts

    def _forecast_series(self, panel: Panel) -> np.ndarray:
        """Forecast every series. Beyond the steps that it learned, it builds on its forecasts."""
        parts, is_constant = [], panel.is_constant & ~panel.is_young
        while panel.horizon:
            count = min(self.reach_, panel.horizon)
            forecasts, lags = panel.last_season()[:, :count], self._make_lags(panel)
            varying = np.flatnonzero(lags.is_origin[panel.origins] & ~is_constant)
            for chunk in np.array_split(varying, max(len(varying) * count // CASES_AT_ONCE, 1)):
                if len(chunk):
                    ahead = np.tile(np.arange(1, count + 1), len(chunk))
                    cases = lags.cases(panel.origins[chunk].repeat(count), ahead)
                    moved = cases.base + cases.scale * self._predict_moves(cases)
                    forecasts[chunk] = moved.reshape(-1, count)
            parts.append(np.maximum(forecasts, panel.floors[:, None]))
            panel = panel.continued(parts[-1])
        return np.hstack(parts)


def _fit_ridge(
    X: np.ndarray, y: np.ndarray, case_weights: np.ndarray, penalty: float, loss: str
) -> np.ndarray:
    """Return the coefficients of a ridge regression for the squared or the absolute error.

    For the absolute error the cases are reweighted repeatedly, so that an outlier counts by its
    error and not by the square of its error.
    """
    weights = 1 / np.maximum(np.abs(y), 1) if loss == "mae" else np.ones(len(y))
    for _ in range(REWEIGHINGS if loss == "mae" else 1):
        roots = np.sqrt(case_weights * weights / weights.mean())
        rows = X * roots[:, None]
        coefficients = np.linalg.solve(
            rows.T @ rows + penalty * np.eye(X.shape[1]), rows.T @ (roots * y)
        )
        weights = 1 / np.maximum(np.abs(y - X @ coefficients), SMALLEST_ERROR)
    return coefficients


def _choose_shrinkage(cases: Cases, moves: np.ndarray, alpha: float, loss: str) -> float:
    """Return the largest factor of the penalty that predicts held-out cases nearly best.

    A level is a good forecast already, and a few noisy series can't improve on it.
    """
    if len(moves) > MOST_CASES_TO_SHRINK:
        return 1
    X, blocks = cases.moves.astype(float), np.arange(len(moves)) * BLOCKS // len(moves)
    losses = np.zeros(len(SHRINKAGES))
    for is_held in blocks == np.arange(BLOCKS)[:, None]:
        for number, factor in enumerate(SHRINKAGES):
            fitted = _fit_ridge(
                X[~is_held], moves[~is_held], np.ones((~is_held).sum()), alpha * factor, loss
            )
            errors = np.abs(X[is_held] @ fitted - moves[is_held])
            losses[number] += (errors**2 * cases.scale[is_held] if loss == "mse" else errors).sum()
    return SHRINKAGES[np.flatnonzero(losses <= NEARLY_BEST * losses.min())[-1]]


def _fit_linear_models(
    cases: Cases, moves: np.ndarray, weights: Any, alpha: float, loss: str
) -> np.ndarray:
    """Fit a linear model for each step ahead, and return one row of coefficients for each.

    Each is a model shared by all the steps, plus a penalised correction for that step.
    """
    X = cases.moves.astype(float)
    weights = np.ones(len(X)) if weights is None else weights
    common = _fit_ridge(X, moves, weights, alpha, loss)
    coefficients, residuals = np.tile(common, (cases.ahead.max(), 1)), moves - X @ common
    for step in np.unique(cases.ahead):
        is_step = cases.ahead == step
        coefficients[step - 1] += _fit_ridge(
            X[is_step], residuals[is_step], weights[is_step], alpha + PENALTY_OF_A_STEP, loss
        )
    return coefficients


def _predict_linear(cases: Cases, coefficients: np.ndarray) -> np.ndarray:
    """Return each case's prediction from the linear model for its step ahead."""
    return np.asarray(np.einsum("ij,ij->i", cases.moves, coefficients[cases.ahead - 1]))


def _stack_features(cases: Cases) -> np.ndarray:
    """Return all the features of the cases as one matrix."""
    return np.hstack([cases.moves, cases.context])


class LinearForecaster(PooledForecaster):
    """A forecaster with one linear model for each step ahead, on lags and covariates.

    The models are shared by all the series.

    Parameters
    ----------
    alpha : float, default=30
        The ridge penalty. Larger values pull the forecast towards its base.
    max_cases : int, default=300000
        The maximum number of training cases, which are sampled at random. A case is one forecast
        origin with one number of steps ahead.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    base : {"season", "level"}, default="season"
        What a forecast starts from: the same period of the last season, or the recent level. A
        young series always starts from its level.
    loss : {"mae", "mse"}, default="mae"
        The error to minimise. The absolute error gives medians, and the squared error gives
        expected values, which add up.

    Examples
    --------
    >>> panel = Panel.of([np.arange(60)], horizon=2)
    >>> LinearForecaster().fit(panel).predict(panel).round()
    array([[60., 61.]])
    """

    _parameter_constraints: ClassVar = {"alpha": POSITIVE, "max_cases": COUNT} | CHOICES

    def __init__(
        self,
        alpha: float = 30.0,
        max_cases: int = 300_000,
        random_state: int | None = None,
        base: str = "season",
        loss: str = "mae",
    ) -> None:
        self.base = base
        self.loss = loss
        self.alpha = alpha
        self.max_cases = max_cases
        self.random_state = random_state

    def _fit(self, cases: Cases, moves: np.ndarray, weights: Any) -> None:
        """Fit one linear model for each step ahead."""
        self.lines_ = self._fit_lines(cases, moves, weights, self.alpha)

    def _predict_moves(self, cases: Cases) -> np.ndarray:
        """Return the moves that the linear models predict."""
        return _predict_linear(cases, self.lines_)


class BoostingForecaster(PooledForecaster):
    """A LightGBM forecaster on lags, covariates and the forecast of a linear model.

    The model is shared by all the series.

    Parameters
    ----------
    n_estimators : int, default=400
        The number of trees.
    learning_rate : float, default=0.05
        The factor by which each tree's contribution is shrunk. A lower rate needs more trees.
    num_leaves : int, default=63
        The maximum number of leaves in a tree.
    min_child_samples : int, default=50
        The minimum number of cases in a leaf.
    colsample_bytree : float, default=0.5
        The share of the features that each tree may use.
    reg_lambda : float, default=1
        The L2 penalty on the values of the leaves.
    max_cases : int, default=300000
        The maximum number of training cases, which are sampled at random. A case is one forecast
        origin with one number of steps ahead.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    base : {"season", "level"}, default="season"
        What a forecast starts from: the same period of the last season, or the recent level. A
        young series always starts from its level.
    loss : {"mae", "mse"}, default="mae"
        The error to minimise. The absolute error gives medians, and the squared error gives
        expected values, which add up.

    Examples
    --------
    >>> panel = Panel.of([np.arange(60)], horizon=2)
    >>> BoostingForecaster(n_estimators=20).fit(panel).predict(panel).round()
    array([[60., 61.]])
    """

    _parameter_constraints: ClassVar = {
        **dict.fromkeys(["n_estimators", "num_leaves", "min_child_samples", "max_cases"], COUNT),
        "learning_rate": POSITIVE,
        "colsample_bytree": SHARE,
        "reg_lambda": NOT_NEGATIVE,
        **CHOICES,
    }

    def __init__(
        self,
        n_estimators: int = 400,
        learning_rate: float = 0.05,
        num_leaves: int = 63,
        min_child_samples: int = 50,
        colsample_bytree: float = 0.5,
        reg_lambda: float = 1.0,
        max_cases: int = 300_000,
        random_state: int | None = None,
        base: str = "season",
        loss: str = "mae",
    ) -> None:
        self.base = base
        self.loss = loss
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_child_samples = min_child_samples
        self.colsample_bytree = colsample_bytree
        self.reg_lambda = reg_lambda
        self.max_cases = max_cases
        self.random_state = random_state

    def _add_linear_prediction(self, cases: Cases) -> np.ndarray:
        """Return the features, with the linear model's prediction as an extra column."""
        return np.column_stack(
            [_stack_features(cases), _predict_linear(cases, self.lines_).astype(np.float32)]
        )

    def _fit(self, cases: Cases, moves: np.ndarray, weights: Any) -> None:
        """Fit the linear models, and then the trees that use their predictions."""
        import lightgbm

        self.lines_ = self._fit_lines(cases, moves, weights, LinearForecaster().alpha)
        params = {k: v for k, v in self.get_params().items() if k not in NOT_FOR_LIGHTGBM}
        params |= {"seed": self.random_state or 0, "objective": self.loss} | LIGHTGBM
        data = lightgbm.Dataset(self._add_linear_prediction(cases), moves, weight=weights)
        self.trees_ = lightgbm.train(params, data, self.n_estimators).model_to_string()

    def _predict_moves(self, cases: Cases) -> np.ndarray:
        """Return the moves that the trees predict."""
        import lightgbm

        trees = lightgbm.Booster(model_str=self.trees_)
        return np.asarray(trees.predict(self._add_linear_prediction(cases), num_threads=1))


class RegressorForecaster(PooledForecaster):
    """A forecaster that fits any regressor to lags and covariates, across all the series.

    Parameters
    ----------
    regressor : estimator
        A scikit-learn regressor. A clone of it is fitted.
    max_cases : int, default=50000
        The maximum number of training cases, which are sampled at random. A case is one forecast
        origin with one number of steps ahead.
    random_state : int, optional
        The random seed for sampling the cases.
    base : {"season", "level"}, default="season"
        What a forecast starts from: the same period of the last season, or the recent level. A
        young series always starts from its level.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> panel = Panel.of([np.arange(60)], horizon=2)
    >>> RegressorForecaster(Ridge()).fit(panel).predict(panel).round()
    array([[60., 61.]])
    """

    def __init__(
        self,
        regressor: Any,
        max_cases: int = 50_000,
        random_state: int | None = None,
        base: str = "season",
    ) -> None:
        self.base = base
        self.regressor = regressor
        self.max_cases = max_cases
        self.random_state = random_state

    def _fit(self, cases: Cases, moves: np.ndarray, weights: Any) -> None:
        """Fit a clone of the regressor."""
        fit_params = {} if weights is None else {"sample_weight": weights}
        self.regressor_ = clone(self.regressor).fit(_stack_features(cases), moves, **fit_params)

    def _predict_moves(self, cases: Cases) -> np.ndarray:
        """Return the moves that the regressor predicts."""
        return np.ravel(self.regressor_.predict(_stack_features(cases)))
