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
# A longer season is removed first, by MSTL. With a state for each step, a fit would take minutes.
LONGEST_FITTED_SEASON = 12
FEWEST_SEASONS_READ = 4


class StatisticalForecaster(Forecaster):
    """The base of forecasters that fit a separate statsforecast model to each series."""

    _parameter_constraints: ClassVar = {"max_steps": COUNT}

    def __init__(self, max_steps: int = 400) -> None:
        self.max_steps = max_steps

    @abstractmethod
    def _build_model(self, models: Any, season: int) -> Any:
        """Return an unfitted model for this season length. `models` is `statsforecast.models`."""
        ...

    def forecast(self, panel: Panel) -> np.ndarray:
        """Fit a model to each series, and return its forecasts, or NaN where that fails."""
        require_extra("forecasting", "this kind", "statsforecast")
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # It warns about candidates that its search rejects.
            from statsforecast import models

            return np.array(
                [self._forecast_series(models, history, panel) for history in panel.histories()]
            )

    def _forecast_series(self, models: Any, values: np.ndarray, panel: Panel) -> np.ndarray:
        """Return the forecasts for one series, or NaN if it is too short or no model fits.

        A constant series is forecast to stay constant.
        """
        values = values[-max(self.max_steps, FEWEST_SEASONS_READ * panel.season) :]
        if not np.ptp(values):
            return np.full(panel.horizon, values[0])
        if len(values) < FEWEST_VALUES:
            return np.full(panel.horizon, np.nan)
        season = panel.season if len(values) >= 2 * panel.season else 1
        model = self._build_model(models, season if season <= LONGEST_FITTED_SEASON else 1)
        if season > LONGEST_FITTED_SEASON:
            model = models.MSTL(season, model)
        # The values are rescaled because statsforecast's optimisers use absolute tolerances.
        unit = np.abs(values).mean()
        try:
            return np.asarray(model.forecast(values / unit, panel.horizon)["mean"] * unit)
        except Exception:  # statsforecast raises a bare Exception if no candidate model fits.
            return np.full(panel.horizon, np.nan)


class ETSForecaster(StatisticalForecaster):
    """Exponential smoothing of level, trend and season, in the form that has the best AICc.

    Parameters
    ----------
    max_steps : int, default=400
        Only this many of the latest values of a series are used, or four seasons if that is more.

    Examples
    --------
    >>> panel = Panel.of([np.arange(30)], horizon=2)
    >>> ETSForecaster().fit(panel).predict(panel).round()
    array([[30., 31.]])
    """

    def _build_model(self, models: Any, season: int) -> Any:
        """Return an automatic ETS model, which considers a season only if `season` is above 1."""
        return models.AutoETS(season, "ZZZ" if season > 1 else "ZZN")


class ThetaForecaster(StatisticalForecaster):
    """The Theta method: a smoothed level plus half the long-term trend, after seasonal adjustment.

    Parameters
    ----------
    max_steps : int, default=400
        Only this many of the latest values of a series are used, or four seasons if that is more.

    Examples
    --------
    >>> panel = Panel.of([[10, 20, 40, 30] * 6], horizon=2, season=4)
    >>> ThetaForecaster().fit(panel).predict(panel).round()
    array([[10., 20.]])
    """

    def _build_model(self, models: Any, season: int) -> Any:
        """Return a standard Theta model."""
        return models.Theta(season)


class ARIMAForecaster(StatisticalForecaster):
    """Seasonal ARIMA, with its orders chosen by a stepwise search for the best AICc.

    Parameters
    ----------
    max_steps : int, default=400
        Only this many of the latest values of a series are used, or four seasons if that is more.

    Examples
    --------
    >>> panel = Panel.of([np.arange(30) + np.resize([0, 0.1, 0.05], 30)], horizon=2)
    >>> ARIMAForecaster().fit(panel).predict(panel).round()
    array([[30., 31.]])
    """

    def _build_model(self, models: Any, season: int) -> Any:
        """Return an automatic ARIMA model, whose search uses approximate fits to save time."""
        return models.AutoARIMA(season_length=season, approximation=True)
