"""The base class of forecasters, and the baseline that all others should beat."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from etabli.data.series.panel import Panel
from etabli.estimators.sklearn_internals import check_parameters


class Forecaster(BaseEstimator, ABC):
    """The base of forecasters.

    A subclass implements `forecast`. If it learns across series, it also implements `learn`.
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {}
    # Whether it models each series separately, so that the series can be spread over workers.
    is_local: ClassVar[bool] = True
    reads_columns: ClassVar[bool] = False  # Whether it uses static, known and past covariates.

    def fit(self, X: Panel, y: None = None) -> Self:
        """Fit the forecaster to the histories of the series.

        Parameters
        ----------
        X : Panel
        y : ignored

        Returns
        -------
        self
        """
        check_parameters(self)
        self.learn(X)
        self.horizon_ = X.horizon
        return self

    def predict(self, X: Panel) -> np.ndarray:
        """Forecast each series. A series that was never negative gets no negative forecast.

        Parameters
        ----------
        X : Panel

        Returns
        -------
        ndarray of shape (series, horizon)
            A series that the model cannot forecast gets a repeat of its last season.
        """
        return self.forecasts(X)[0]

    def forecasts(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        """Return the forecasts, and a mask of the series that fell back to their last season."""
        predictions = np.asarray(self.forecast(panel), float).reshape(len(panel), panel.horizon)
        has_failed = ~np.isfinite(predictions).all(axis=1)
        predictions = np.where(has_failed[:, None], panel.last_season(), predictions)
        return np.maximum(predictions, panel.floors[:, None]), has_failed

    def learn(self, panel: Panel) -> None:
        """Learn what the series have in common. By default this does nothing."""
        pass

    @abstractmethod
    def forecast(self, panel: Panel) -> np.ndarray:
        """Return a row of forecasts for each series, with NaN for one that cannot be forecast."""


class LastSeason(Forecaster):
    """The seasonal naive baseline, which repeats the last season of each series.

    If there is no season, it repeats the last value.

    Parameters
    ----------
    None

    Examples
    --------
    >>> panel = Panel.of([[1, 5, 2, 6]], horizon=3, season=2)
    >>> LastSeason().fit(panel).predict(panel)
    array([[2., 6., 2.]])
    """

    def forecast(self, panel: Panel) -> np.ndarray:
        """Return each series' last season up to the horizon, or NaN if it has no whole season."""
        return np.where((panel.lengths >= panel.season)[:, None], panel.last_season(), np.nan)
