"""statsforecast's models, chosen and fitted for each series when it is forecast."""

import warnings
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from etabli.core.extras import require_extra
from etabli.data.series.panel import Panel
from etabli.estimators.base import COUNT
from etabli.estimators.forecasters.base import Forecaster

FEWEST_VALUES = 7
# A longer one is taken out first: with a state for each of its steps, a fit would take minutes.
LONGEST_FITTED_SEASON = 12
FEWEST_SEASONS_READ = 4


class StatisticalForecaster(Forecaster):
    _parameter_constraints: ClassVar = {"max_steps": COUNT}

    def __init__(self, max_steps: int = 400) -> None:
        self.max_steps = max_steps

    @abstractmethod
    def _model(self, models: Any, season: int) -> Any: ...

    def forecast(self, panel: Panel) -> np.ndarray:
        require_extra("forecasting", "this kind", "statsforecast")
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # of the candidates that its search drops
            from statsforecast import models

            return np.array([self._of_one(models, one, panel) for one in panel.histories()])

    def _of_one(self, models: Any, values: np.ndarray, panel: Panel) -> np.ndarray:
        values = values[-max(self.max_steps, FEWEST_SEASONS_READ * panel.season) :]
        if not np.ptp(values):
            return np.full(panel.horizon, values[0])
        if len(values) < FEWEST_VALUES:
            return np.full(panel.horizon, np.nan)
        season = panel.season if len(values) >= 2 * panel.season else 1
        model = self._model(models, season if season <= LONGEST_FITTED_SEASON else 1)
        if season > LONGEST_FITTED_SEASON:
            model = models.MSTL(season, model)
        unit = np.abs(values).mean()  # its optimisers stop by absolute tolerances
        try:
            return np.asarray(model.forecast(values / unit, panel.horizon)["mean"] * unit)
        except Exception:  # it raises the bare class where no candidate fits
            return np.full(panel.horizon, np.nan)


class ETSForecaster(StatisticalForecaster):
    """Exponential smoothing of a level, a trend and a season, in the form with the best AICc.

    Parameters
    ----------
    max_steps : int, default=400
        Of a history, the last so many are read; and four seasons at least.

    Examples
    --------
    >>> panel = Panel.of([np.arange(30)], horizon=2)
    >>> ETSForecaster().fit(panel).predict(panel).round()
    array([[30., 31.]])
    """

    def _model(self, models: Any, season: int) -> Any:
        return models.AutoETS(season, "ZZZ" if season > 1 else "ZZN")


class ThetaForecaster(StatisticalForecaster):
    """A smoothed level with half the long trend, once any season is taken out.

    Parameters
    ----------
    max_steps : int, default=400
        Of a history, the last so many are read; and four seasons at least.

    Examples
    --------
    >>> panel = Panel.of([[10, 20, 40, 30] * 6], horizon=2, season=4)
    >>> ThetaForecaster().fit(panel).predict(panel).round()
    array([[10., 20.]])
    """

    def _model(self, models: Any, season: int) -> Any:
        return models.Theta(season)


class ARIMAForecaster(StatisticalForecaster):
    """Seasonal ARIMA, with the orders that a stepwise search finds by AICc.

    Parameters
    ----------
    max_steps : int, default=400
        Of a history, the last so many are read; and four seasons at least.

    Examples
    --------
    >>> panel = Panel.of([np.arange(30) + np.resize([0, 0.1, 0.05], 30)], horizon=2)
    >>> ARIMAForecaster().fit(panel).predict(panel).round()
    array([[30., 31.]])
    """

    def _model(self, models: Any, season: int) -> Any:
        return models.AutoARIMA(season_length=season, approximation=True)
