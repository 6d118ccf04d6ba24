"""A loaded model that forecasts time series."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from etabli.data.series.description import Series
from etabli.data.tables.arrow_tables import to_frame_or_path
from etabli.prediction.forecasting.forecast import Forecast
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.predictor import RawRows
from etabli.prediction.requests import parse_forecast_request
from etabli.settings.sections import ReadOptions
from etabli.tasks.forecasting.outlook import Request


class Forecaster(LoadedModel):
    """A model that forecasts time series. `etabli.load` returns it for the task forecasting."""

    command = "[--history newer.csv] [--future known.csv] -o next.csv"
    calls = "`model.forecast()`"

    def forecast(
        self,
        horizon: int | None = None,
        *,
        future: RawRows | None = None,
        history: RawRows | None = None,
        interval: float = 0.8,
        quantiles: Sequence[float] | float | str | None = None,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """Forecast each series from its last row, as `etabli forecast` does.

        Parameters
        ----------
        horizon : int, optional
            The number of steps to forecast. By default, `split.horizon`.
        future : DataFrame or path, optional
            The values of the covariates in `data.known` for those steps, and any new series.
        history : DataFrame or path, optional
            Newer rows to start from. Only the series in these rows are forecast.
        interval : float, default=0.8
            The level of the prediction interval.
        quantiles : list of float, optional
            The quantiles to add, such as [0.5, 0.95] for the columns `q0.5` and `q0.95`.
        cumulative : bool, default=False
            Whether each row is the total from the first step to that one.

        Returns
        -------
        DataFrame
            The columns that identify the series, the time, `prediction`, `lower`, `upper`, any
            quantiles, and the `method` that made the forecast.
        """
        request = Request.of(interval, quantiles, cumulative)
        return self.forecast_table(horizon, future, history, request, ReadOptions())

    def forecast_table(
        self,
        horizon: int | None,
        future: RawRows | None,
        history: RawRows | None,
        request: Request,
        options: ReadOptions,
        for_file: bool = False,
    ) -> pd.DataFrame:
        """Return the forecast, reading any files with `options`. Notes are issued as warnings.

        `for_file` formats the table for writing to a file.
        """
        future_rows, history_rows = map(to_frame_or_path, (future, history))
        forecast = Forecast(self.stored, options)
        table = forecast.table(horizon, future_rows, history_rows, request, for_file)
        for note in forecast.notes:
            warnings.warn(note, stacklevel=3)
        return table

    def respond(self, request: Any, params: dict[str, Any]) -> pd.DataFrame:
        """Return the forecast that an MLflow request asks for."""
        series = Series.of(self.plan.table)
        return self.forecast(
            **parse_forecast_request(request, params, [series.target, *series.wide])
        )
