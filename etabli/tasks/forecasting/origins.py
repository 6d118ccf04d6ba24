"""Forecast origins: the history before one, and the rows that are forecast from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.partition import Folds
from etabli.data.rows import Rows
from etabli.data.series.description import AHEAD, LEFT, Series
from etabli.data.series.panel import Panel

WEIGHT = "__weight__"
FEWEST_STEPS = 2  # the shortest history that a backtest needs
ZERO_SHARES = (0.2, 0.65)  # from these shares of zeros on, a series is intermittent, and then rare


def join_into_table(rows: Rows) -> pd.DataFrame:
    """Join the features, the target, the column LEFT and any weights into one table."""
    table = pd.concat([rows.features, rows.targets, rows.others[[LEFT]]], axis=1)
    return table if rows.weights is None else table.assign(**{WEIGHT: rows.weights})


def count_steps_back(table: pd.DataFrame, folds: Folds, horizon: int) -> list[int]:
    """Return how many steps each fold's origin lies before the end, earliest first."""
    lefts = table[LEFT].groupby(folds.number).max().drop(-1, errors="ignore")
    return [int(left // horizon + 1) * horizon for left in lefts]


def is_forecast_from(back: int, table: pd.DataFrame, series: Series) -> np.ndarray:
    """Return a mask of the rows that models forecast from the origin `back` steps before the end.

    Such a row lies within the horizon, has a value, and its series has a history.
    """
    first = table[LEFT].groupby(series.codes(table)).transform("max").to_numpy()
    fewest = 1 if series.origins == "shared" else FEWEST_STEPS
    return np.asarray(is_within_horizon(back, table, series) & (first - back + 1 >= fewest))


def is_within_horizon(back: int, table: pd.DataFrame, series: Series) -> np.ndarray:
    """Return a mask of the rows with a value in the horizon after the origin `back`."""
    left = table[LEFT].to_numpy()
    return np.asarray(
        (left < back) & (left >= back - series.horizon) & table[series.target].notna()
    )


@dataclass
class Origin:
    """The data at one forecast origin: what a model may learn from, and what it must forecast."""

    history: pd.DataFrame  # the earlier rows of every series, for a model to learn from
    asked: pd.DataFrame  # the rows to forecast, all of series that have a history
    series: Series

    @classmethod
    def of(cls, back: int, table: pd.DataFrame, asked: pd.DataFrame, series: Series) -> Self:
        """Cut `table` at `back` steps before the end, and add AHEAD to the asked rows."""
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
    """Describe each row to forecast, from its series' history. `rows` is a model's input."""
    ahead = rows[AHEAD].to_numpy()
    return describe_panel(series.panel(rows), series.codes(rows)[ahead > 0], ahead[ahead > 0])


def describe_panel(panel: Panel, codes: np.ndarray, ahead: np.ndarray) -> pd.DataFrame:
    """Return a line for each forecast of the series `codes`, with what its scoring and bands need.

    These come from the history alone, so they are the same for every model. `group` says which
    series have errors of a similar shape.
    """
    seasonal, last = panel.usual_changes[panel.origins], np.abs(panel.values[panel.origins])
    otherwise = np.where(panel.lengths > 1, np.nan_to_num(panel.naive_errors), last)
    shapes = np.array(["steady", "intermittent", "rare"])[
        np.digitize(panel.zero_shares, ZERO_SHARES)
    ]
    scales = {
        "naive_error": panel.naive_errors,
        "spread": panel.spreads,
        "seasonal_change": np.where(seasonal > 0, seasonal, otherwise),
        "level": panel.levels,
        "floor": panel.floors,
        "history": np.where(panel.is_young, "young", "established"),
        "group": np.where(panel.is_young & (shapes == "steady"), "young", shapes),
    }
    return pd.DataFrame(
        {"ahead": ahead, "run": codes} | {name: values[codes] for name, values in scales.items()}
    )
