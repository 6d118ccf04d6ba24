"""A model that continues series."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from etabli.data.series.description import Series
from etabli.prediction.forecasts import Forecast
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.predictor import RawRows
from etabli.prediction.requests import forecast_request
from etabli.settings.sections import ReadOptions


class Forecaster(LoadedModel):
    """What `etabli.load` returns for the task forecasting."""

    command = "[--history newer.csv] [--future known.csv] -o next.csv"
    calls = "`model.forecast()`"

    def forecast(
        self,
        horizon: int | None = None,
        *,
        future: RawRows | None = None,
        history: RawRows | None = None,
        interval: float = 0.8,
    ) -> pd.DataFrame:
        """Continue each series from its last row, as `etabli forecast` does.

        Parameters
        ----------
        horizon : int, optional
            By default, `split.horizon`.
        future : DataFrame or path, optional
            The columns of `data.known`, for those steps.
        history : DataFrame or path, optional
            Newer rows to start from. Only their series are continued.
        interval : float, default=0.8

        Returns
        -------
        DataFrame
            The series' columns, the time, `prediction`, `lower` and `upper`.
        """
        return self.forecast_table(horizon, future, history, interval, ReadOptions())

    def forecast_table(
        self,
        horizon: int | None,
        future: RawRows | None,
        history: RawRows | None,
        interval: float,
        options: ReadOptions,
        as_text: bool = False,
    ) -> pd.DataFrame:
        later, before = (Path(x) if isinstance(x, str | PathLike) else x for x in (future, history))
        request = Forecast(self.stored, options)
        table = request.table(horizon, later, before, interval, as_text)
        for note in request.notes:
            warnings.warn(note, stacklevel=3)
        return table

    def respond(self, request: Any, params: dict[str, Any]) -> pd.DataFrame:
        series = Series.of(self.plan.table)
        return self.forecast(**forecast_request(request, params, [series.target, *series.wide]))
