"""Forecast origins: the history before one, and the rows that are forecast from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.partition import Folds
from etabli.data.rows import Rows
from etabli.data.series.description import AHEAD, LEFT, Series

WEIGHT = "__weight__"
FEWEST_STEPS = 2  # the shortest history that the backtest forecasts from


def join_into_table(rows: Rows) -> pd.DataFrame:
    """Join the features, the target, the column LEFT and any weights into one table."""
    table = pd.concat([rows.features, rows.targets, rows.others[[LEFT]]], axis=1)
    return table if rows.weights is None else table.assign(**{WEIGHT: rows.weights})


def count_steps_back(table: pd.DataFrame, folds: Folds, horizon: int) -> list[int]:
    """Return how many steps each fold's origin lies before a series' end, earliest first."""
    lefts = table[LEFT].groupby(folds.number).max().drop(-1, errors="ignore")
    return [int(left // horizon + 1) * horizon for left in lefts]


def is_forecast_from(back: int, table: pd.DataFrame, series: Series) -> np.ndarray:
    """Return a mask of the rows that are scored from the origin `back` steps before the end.

    Such a row lies within the horizon, has a value, and its series has enough history.
    """
    left = table[LEFT].to_numpy()
    first = pd.Series(left).groupby(series.codes(table)).transform("max").to_numpy()
    is_ahead = (left < back) & (left >= back - series.horizon)
    return np.asarray(is_ahead & (first - back + 1 >= FEWEST_STEPS) & table[series.target].notna())


@dataclass
class Origin:
    """The data at one forecast origin: what a model may learn from, and what it must forecast."""

    history: pd.DataFrame  # the earlier rows of every series, for a model to learn from
    asked: pd.DataFrame  # the rows to forecast, all of series that have a history
    series: Series

    @classmethod
    def of(cls, back: int, table: pd.DataFrame, asked: pd.DataFrame, series: Series) -> Self:
        """Cut `table` at `back` steps before each series' end, and add AHEAD to the asked rows."""
        asked = asked.assign(**{AHEAD: back - asked[LEFT]})
        return cls(table[table[LEFT] >= back], asked, series)

    def rows(self) -> pd.DataFrame:
        """Return a model's input: the asked series' histories, then the rows to forecast."""
        return self.series.with_history(self.asked, self.history)


def has_history(asked: pd.DataFrame, table: pd.DataFrame, series: Series) -> np.ndarray:
    """Return a mask of the asked rows whose series also occurs in `table`."""
    codes = series.codes(pd.concat([table[series.keys], asked[series.keys]]))
    return np.isin(codes[len(table) :], codes[: len(table)])


def measure_scales(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Return the steps `ahead`, `naive_error`, `spread` and `floor` of each row to forecast.

    These come from the history alone, so they are the same for every model.
    """
    panel, ahead = series.panel(rows), rows[AHEAD].to_numpy()
    codes = series.codes(rows)[ahead > 0]
    scales = {"naive_error": panel.naive_errors, "spread": panel.spreads, "floor": panel.floors}
    return pd.DataFrame(
        {"ahead": ahead[ahead > 0]} | {name: values[codes] for name, values in scales.items()}
    )
