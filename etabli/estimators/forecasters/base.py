"""What every forecaster is, and the one that all others must beat."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from etabli.data.series.panel import Panel
from etabli.estimators.sklearn_internals import check_parameters


class Forecaster(BaseEstimator, ABC):
    """To write one, give it `forecast`; and `learn`, if it learns across series."""

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {}
    # Whether it takes each series alone, so that they can be spread over workers.
    is_local: ClassVar[bool] = True
    reads_columns: ClassVar[bool] = False  # the static, known and past ones

    def fit(self, X: Panel, y: None = None) -> Self:
        """Learn from the series' histories.

        Parameters
        ----------
        X : Panel
        y : None

        Returns
        -------
        self
        """
        check_parameters(self)
        self.learn(X)
        self.horizon_ = X.horizon
        return self

    def predict(self, X: Panel) -> np.ndarray:
        """Continue each series. One that was never negative is never forecast so.

        Parameters
        ----------
        X : Panel

        Returns
        -------
        ndarray of shape (series, horizon)
            The last season again, for a series that it can't forecast.
        """
        return self.forecasts(X)[0]

    def forecasts(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        """With a mask of the series that got their last season instead."""
        own = np.asarray(self.forecast(panel), float).reshape(len(panel), panel.horizon)
        has_failed = ~np.isfinite(own).all(axis=1)
        own = np.where(has_failed[:, None], panel.last_season(), own)
        return np.maximum(own, panel.floors[:, None]), has_failed

    def learn(self, panel: Panel) -> None:
        pass

    @abstractmethod
    def forecast(self, panel: Panel) -> np.ndarray:
        """A row for each series; of NaN, for one that it can't forecast."""


class LastSeason(Forecaster):
    """The last season again; with no season, the last value.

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
        return panel.last_season()
