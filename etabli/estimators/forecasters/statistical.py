"""statsforecast's models, chosen and fitted for each series when it is forecast."""

import warnings
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from etabli.core.extras import require_extra
from etabli.data.series.panel import Panel
from etabli.estimators.base import COUNT, SHARE, one_of
from etabli.estimators.forecasters.base import Forecaster

# A longer season is removed first, by MSTL. With a state for each step, a fit would take minutes.
LONGEST_FITTED_SEASON = 12
FEWEST_SEASONS_READ = 4


class StatisticalForecaster(Forecaster):
    """The base of forecasters that fit a separate statsforecast model to each series."""

    _parameter_constraints: ClassVar = {"max_steps": COUNT}
    fewest_values: ClassVar[int] = 7
    has_season: ClassVar[bool] = True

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
        if len(values) < self.fewest_values:
            return np.full(panel.horizon, np.nan)
        if not np.ptp(values):
            return np.full(panel.horizon, values[0])
        season = panel.season if self.has_season and len(values) >= 2 * panel.season else 1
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


class IntermittentForecaster(StatisticalForecaster):
    """A forecaster of demand that is often zero. It gives the expected demand in each period.

    Parameters
    ----------
    method : {"imapa", "adida", "tsb", "croston"}, default="tsb"
        IMAPA and ADIDA smooth the demand after summing it over longer periods. TSB smooths the
        chance of a demand and its size. Croston's method, here with Syntetos and Boylan's
        correction, smooths the time between demands, and so never notices that they have stopped.
    smoothing : float, default=0.1
        For TSB, the weight of the latest period.
    max_steps : int, default=400
        Only this many of the latest values of a series are used, or four seasons if that is more.

    Examples
    --------
    >>> panel = Panel.of([[0, 0, 6] * 12], horizon=2)
    >>> IntermittentForecaster("adida").fit(panel).predict(panel).round()
    array([[2., 2.]])
    """

    _parameter_constraints: ClassVar = {
        "method": one_of("imapa", "adida", "tsb", "croston"),
        "smoothing": SHARE,
        "max_steps": COUNT,
    }
    fewest_values: ClassVar[int] = 1
    has_season: ClassVar[bool] = False

    def __init__(self, method: str = "tsb", smoothing: float = 0.1, max_steps: int = 400) -> None:
        self.smoothing = smoothing
        self.method = method
        self.max_steps = max_steps

    def _build_model(self, models: Any, season: int) -> Any:
        """Return statsforecast's model for the method."""
        if self.method == "tsb":
            return models.TSB(self.smoothing, self.smoothing)
        by_method = {"imapa": models.IMAPA, "adida": models.ADIDA, "croston": models.CrostonSBA}
        return by_method[self.method]()
