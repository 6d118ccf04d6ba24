"""The forecast of the coming periods: for each series, for new series, and for totals."""

import re
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.threads import one_thread
from etabli.data.series.description import AHEAD, LEFT, Series
from etabli.data.series.timetable import Timetable
from etabli.engine.selection import Choice
from etabli.metrics.bands import LEVELS
from etabli.metrics.conformal import check_level
from etabli.metrics.forecasts import LEVEL
from etabli.models.fitted import Ensemble, Model, weighted_mean
from etabli.tasks.forecasting.bands import Subject, make_forecast_columns
from etabli.tasks.forecasting.new_series import forecast_new_series
from etabli.tasks.forecasting.origins import has_history, measure_scales
from etabli.tasks.forecasting.totals import Totals

METHOD, SIMILAR_SERIES, SUM = "method", "similar_series", "sum"
NUMBER = re.compile(r"\d*\.?\d+")


@dataclass(frozen=True)
class Request:
    """What to add to the forecasts: an interval at `level`, quantiles, and running totals."""

    level: float = LEVEL
    quantiles: tuple[float, ...] = ()
    is_cumulative: bool = False

    def __post_init__(self) -> None:
        check_level(self.level)
        for quantile in self.quantiles:
            if not isinstance(quantile, Real) or not LEVELS[0] <= quantile <= LEVELS[-1]:
                raise EtabliError(
                    f"quantiles: write shares from {LEVELS[0]:g} to {LEVELS[-1]:g}, such as "
                    f"0.5,0.95, not {quantile!r}."
                )

    @classmethod
    def of(cls, level: float, quantiles: Any, is_cumulative: bool) -> Self:
        """Make a request from quantiles that are numbers, or text such as "0.5,0.95"."""
        if isinstance(quantiles, str):
            parts = filter(None, map(str.strip, quantiles.split(",")))
            quantiles = [float(part) if NUMBER.fullmatch(part) else part for part in parts]
        listed = [] if quantiles is None else np.ravel(np.array(quantiles, object)).tolist()
        return cls(level, tuple(dict.fromkeys(listed)), bool(is_cumulative))


def list_coming_rows(rows: pd.DataFrame, series: Series, horizon: int) -> pd.DataFrame:
    """Return a row for each series and step to forecast, with its keys, time and static covariates.

    In `rows`, LEFT counts to each series' own last value, which its forecast starts from. With
    data.totals all the forecasts start from the same step instead, so that they can be added up.
    """
    codes, steps, left = series.codes(rows), series.steps(rows), rows[LEFT].to_numpy()
    firsts = np.unique(codes, return_index=True)[1]
    origins = (steps + left)[firsts]
    if series.totals:
        is_running = origins > origins.max() - series.horizon
        firsts, origins = firsts[is_running], np.full(is_running.sum(), origins.max())
    columns = list(dict.fromkeys([*series.keys, *series.static, *series.total_columns]))
    coming = rows[columns].iloc[firsts.repeat(horizon)].reset_index(drop=True)
    coming[AHEAD] = np.tile(np.arange(1, horizon + 1), len(firsts))
    timetable = Timetable.of(series.frequency, rows[series.time], codes)
    times = timetable.times(origins.repeat(horizon) + coming[AHEAD], codes[firsts].repeat(horizon))
    coming[series.time] = times
    # A new series begins with its first row, which may lie some steps ahead.
    return coming[
        origins.repeat(horizon) + coming[AHEAD] >= steps[firsts].repeat(horizon)
    ].reset_index(drop=True)


def forecast_with_methods(
    model: Model, name: str, rows: pd.DataFrame, series: Series
) -> tuple[np.ndarray, np.ndarray]:
    """Return the forecasts for a model's input, and the name of what made each of them."""
    members, weights = (
        (model.members, model.weights) if isinstance(model, Ensemble) else ([model], [1.0])
    )
    with one_thread():
        forecasts, failures = zip(*(member.answered(rows) for member in members), strict=True)  # type: ignore[attr-defined]
    ahead = rows[AHEAD].to_numpy()
    lengths = series.panel(rows).lengths[series.codes(rows)[ahead > 0]]
    has_season = (series.season > 1) & (lengths >= series.season)
    fallbacks = np.where(has_season, "last_season", "last_value").astype(object)
    methods = np.where(np.any(failures, axis=0), f"{name} with " + fallbacks, name)
    return weighted_mean(list(forecasts), weights), np.where(
        np.all(failures, axis=0), fallbacks, methods
    )


def forecast_coming_rows(
    model: Model,
    name: str,
    choice: Choice,
    coming: pd.DataFrame,
    history: pd.DataFrame,
    series: Series,
    request: Request,
    peers: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Forecast the coming rows. Return the series and time of each forecast, and its columns.

    Any totals follow the series. A series with no history is forecast from `peers`, which by
    default is the history of the others.
    """
    is_new = ~has_history(coming, history, series)
    coming = pd.concat([coming[~is_new], new := coming[is_new]], ignore_index=True)
    rows = series.with_history(coming[: len(coming) - len(new)], history)
    predicted, methods = forecast_with_methods(model, name, rows, series)
    about = measure_scales(rows, series).assign(prediction=predicted, method=methods)
    if len(new):
        similar = forecast_new_series(new, history if peers is None else peers, series)
        similar = similar.assign(run=-1 - similar.run, method=SIMILAR_SERIES)
        about = pd.concat([about, similar], ignore_index=True)
    parts = [(coming, about)]
    if series.totals:
        origin = int((series.steps(coming) - coming[AHEAD]).max())
        totals = Totals.of(coming, history, origin, series)
        sums = totals.add_up(about.prediction.to_numpy())
        lines = totals.widened(np.where(about.method == SIMILAR_SERIES, about.spread, 0))
        parts.append((totals.labels, lines.assign(prediction=sums, method=SUM)))
    answers = []
    for number, (_, lines) in enumerate(parts):
        subject = Subject(of_totals=number > 0, is_cumulative=request.is_cumulative)
        columns = make_forecast_columns(
            choice, lines.prediction.to_numpy(), lines, request.level, request.quantiles, subject
        )
        answers.append(pd.DataFrame(columns | {METHOD: lines.method.astype("str").array}))
    labels = pd.concat([part for part, _ in parts], ignore_index=True)
    return labels, pd.concat(answers, ignore_index=True)
