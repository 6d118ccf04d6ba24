"""One model across all the series, that forecasts each step ahead straight from the origin."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from etabli.data.series.panel import Panel
from etabli.estimators.base import COUNT, NOT_NEGATIVE, POSITIVE, SHARE
from etabli.estimators.forecasters.base import Forecaster
from etabli.estimators.forecasters.lags import LARGEST, Cases, Lags
from etabli.estimators.sklearn_internals import check_parameters

FEWEST_CASES, CASES_AT_ONCE = 8, 200_000
MOST_CELLS = 25_000_000  # of all the cases, so that many columns cost cases and not memory
REWEIGHINGS, SMALLEST_ERROR = 4, 0.2
PENALTY_OF_A_STEP = 200  # on how far one step's line strays from that of all steps
NOT_FOR_LIGHTGBM = ("n_estimators", "max_cases", "random_state")
LIGHTGBM = {
    "objective": "l1",
    "max_bin": 63,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class PooledForecaster(Forecaster):
    is_local = False
    reads_columns = True
    max_cases: int
    random_state: int | None

    @abstractmethod
    def _fit(self, cases: Cases, moves: np.ndarray, weights: Any) -> None: ...

    @abstractmethod
    def _moves(self, cases: Cases) -> np.ndarray:
        """From each base, in its scale."""

    def fit(self, X: Panel, y: None = None, sample_weight: np.ndarray | None = None) -> Self:
        """Learn from the series' histories.

        Parameters
        ----------
        X : Panel
        y : None
        sample_weight : ndarray, optional
            For each cell of the panel, how much an error in forecasting it counts.

        Returns
        -------
        self
        """
        check_parameters(self)
        self.learn(X, sample_weight)
        self.horizon_ = X.horizon
        return self

    def learn(self, panel: Panel, weights: np.ndarray | None = None) -> None:
        lags = Lags(panel)
        most = min(self.max_cases, MOST_CELLS // lags.width)
        origins, ahead = lags.drawn(most, np.random.default_rng(self.random_state))
        if weights is not None:
            is_counted = weights[origins + ahead] > 0
            origins, ahead = origins[is_counted], ahead[is_counted]
            weights = weights[origins + ahead]
        self.reach_ = int(ahead.max()) if len(ahead) >= FEWEST_CASES else 0
        if self.reach_:
            cases = lags.cases(origins, ahead)
            moves = (panel.observed[origins + ahead] - cases.base) / cases.scale
            self._fit(cases, moves.clip(-LARGEST, LARGEST), weights)

    def forecast(self, panel: Panel) -> np.ndarray:
        """Beyond the steps that it learned, it goes on from its own forecasts."""
        if not self.reach_:
            return np.full((len(panel), panel.horizon), np.nan)
        count = min(self.reach_, panel.horizon)
        forecasts, lags = panel.last_season()[:, :count], Lags(panel)
        moving = np.flatnonzero(panel.usual_changes[panel.origins] > 0)
        for some in np.array_split(moving, max(len(moving) * count // CASES_AT_ONCE, 1)):
            if len(some):
                ahead = np.tile(np.arange(1, count + 1), len(some))
                cases = lags.cases(panel.origins[some].repeat(count), ahead)
                forecasts[some] = (cases.base + cases.scale * self._moves(cases)).reshape(-1, count)
        forecasts = np.maximum(forecasts, panel.floors[:, None])
        if count < panel.horizon:
            forecasts = np.hstack([forecasts, self.forecast(panel.continued(forecasts))])
        return np.where((panel.lengths > panel.season)[:, None], forecasts, np.nan)


def _least_absolute(X: np.ndarray, y: np.ndarray, own: np.ndarray, penalty: float) -> np.ndarray:
    """Ridge regression, reweighed so that a wild case counts by its size and not by its square."""
    weights = 1 / np.maximum(np.abs(y), 1)
    for _ in range(REWEIGHINGS):
        roots = np.sqrt(own * weights / weights.mean())
        rows = X * roots[:, None]
        line = np.linalg.solve(rows.T @ rows + penalty * np.eye(X.shape[1]), rows.T @ (roots * y))
        weights = 1 / np.maximum(np.abs(y - X @ line), SMALLEST_ERROR)
    return line


def _lines(cases: Cases, moves: np.ndarray, weights: Any, alpha: float) -> np.ndarray:
    """A row for each step ahead."""
    X = cases.moves.astype(float)
    weights = np.ones(len(X)) if weights is None else weights
    common = _least_absolute(X, moves, weights, alpha)
    lines, rest = np.tile(common, (cases.ahead.max(), 1)), moves - X @ common
    for step in np.unique(cases.ahead):
        own = cases.ahead == step
        lines[step - 1] += _least_absolute(
            X[own], rest[own], weights[own], alpha + PENALTY_OF_A_STEP
        )
    return lines


def _on_lines(cases: Cases, lines: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", cases.moves, lines[cases.ahead - 1]))


def _matrix(cases: Cases) -> np.ndarray:
    return np.hstack([cases.moves, cases.context])


class LinearForecaster(PooledForecaster):
    """A line for each step ahead, on lags and columns, fitted for the least absolute error.

    Parameters
    ----------
    alpha : float, default=30
        The penalty, which pulls the forecast towards the last season.
    max_cases : int, default=300000
        The pairs of an origin and a step that are drawn to learn from.
    random_state : int, optional

    Examples
    --------
    >>> panel = Panel.of([np.arange(60)], horizon=2)
    >>> LinearForecaster().fit(panel).predict(panel).round()
    array([[60., 61.]])
    """

    _parameter_constraints: ClassVar = {"alpha": POSITIVE, "max_cases": COUNT}

    def __init__(
        self, alpha: float = 30.0, max_cases: int = 300_000, random_state: int | None = None
    ) -> None:
        self.alpha = alpha
        self.max_cases = max_cases
        self.random_state = random_state

    def _fit(self, cases: Cases, moves: np.ndarray, weights: Any) -> None:
        self.lines_ = _lines(cases, moves, weights, self.alpha)

    def _moves(self, cases: Cases) -> np.ndarray:
        return _on_lines(cases, self.lines_)


class BoostingForecaster(PooledForecaster):
    """LightGBM on lags and columns, and on a line's forecast, for the least absolute error.

    Parameters
    ----------
    n_estimators : int, default=400
    learning_rate : float, default=0.05
    num_leaves : int, default=63
    min_child_samples : int, default=50
    colsample_bytree : float, default=0.5
    reg_lambda : float, default=1
    max_cases : int, default=300000
        The pairs of an origin and a step that are drawn to learn from.
    random_state : int, optional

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
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_child_samples = min_child_samples
        self.colsample_bytree = colsample_bytree
        self.reg_lambda = reg_lambda
        self.max_cases = max_cases
        self.random_state = random_state

    def _with_line(self, cases: Cases) -> np.ndarray:
        return np.column_stack([_matrix(cases), _on_lines(cases, self.lines_).astype(np.float32)])

    def _fit(self, cases: Cases, moves: np.ndarray, weights: Any) -> None:
        import lightgbm

        self.lines_ = _lines(cases, moves, weights, LinearForecaster().alpha)
        params = {k: v for k, v in self.get_params().items() if k not in NOT_FOR_LIGHTGBM}
        params |= {"seed": self.random_state or 0} | LIGHTGBM
        data = lightgbm.Dataset(self._with_line(cases), moves, weight=weights)
        self.trees_ = lightgbm.train(params, data, self.n_estimators).model_to_string()

    def _moves(self, cases: Cases) -> np.ndarray:
        import lightgbm

        trees = lightgbm.Booster(model_str=self.trees_)
        return np.asarray(trees.predict(self._with_line(cases), num_threads=1))


class RegressorForecaster(PooledForecaster):
    """Any regressor, on the same lags and columns.

    Parameters
    ----------
    regressor : estimator
    max_cases : int, default=50000
        The pairs of an origin and a step that are drawn to learn from.
    random_state : int, optional

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> panel = Panel.of([np.arange(60)], horizon=2)
    >>> RegressorForecaster(Ridge()).fit(panel).predict(panel).round()
    array([[60., 61.]])
    """

    def __init__(
        self, regressor: Any, max_cases: int = 50_000, random_state: int | None = None
    ) -> None:
        self.regressor = regressor
        self.max_cases = max_cases
        self.random_state = random_state

    def _fit(self, cases: Cases, moves: np.ndarray, weights: Any) -> None:
        more = {} if weights is None else {"sample_weight": weights}
        self.regressor_ = clone(self.regressor).fit(_matrix(cases), moves, **more)

    def _moves(self, cases: Cases) -> np.ndarray:
        return np.ravel(self.regressor_.predict(_matrix(cases)))
