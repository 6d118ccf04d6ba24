"""An origin: the history before it, and the rows that are forecast from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.partition import Folds
from etabli.data.rows import Rows
from etabli.data.series.description import AHEAD, LEFT, Series

WEIGHT = "__weight__"
FEWEST_STEPS = 2  # of a history that validation forecasts from


def table_of(rows: Rows) -> pd.DataFrame:
    table = pd.concat([rows.features, rows.targets, rows.others[[LEFT]]], axis=1)
    return table if rows.weights is None else table.assign(**{WEIGHT: rows.weights})


def steps_back(table: pd.DataFrame, folds: Folds, horizon: int) -> list[int]:
    """From a series' last value to the origin of each fold, in the order of time."""
    lefts = table[LEFT].groupby(folds.number).max().drop(-1, errors="ignore")
    return [int(left // horizon + 1) * horizon for left in lefts]


def is_forecast_from(back: int, table: pd.DataFrame, series: Series) -> np.ndarray:
    """A mask of the rows that are scored, from an origin so many steps before each series' end."""
    left = table[LEFT].to_numpy()
    first = pd.Series(left).groupby(series.codes(table)).transform("max").to_numpy()
    is_ahead = (left < back) & (left >= back - series.horizon)
    return np.asarray(is_ahead & (first - back + 1 >= FEWEST_STEPS) & table[series.target].notna())


@dataclass
class Origin:
    history: pd.DataFrame  # of every series, for a model to learn from
    asked: pd.DataFrame  # each of a series that has some history
    series: Series

    @classmethod
    def of(cls, back: int, table: pd.DataFrame, asked: pd.DataFrame, series: Series) -> Self:
        asked = asked.assign(**{AHEAD: back - asked[LEFT]})
        return cls(table[table[LEFT] >= back], asked, series)

    def rows(self) -> pd.DataFrame:
        return self.series.with_history(self.asked, self.history)


def has_history(asked: pd.DataFrame, table: pd.DataFrame, series: Series) -> np.ndarray:
    codes = series.codes(pd.concat([table[series.keys], asked[series.keys]]))
    return np.isin(codes[len(table) :], codes[: len(table)])


def yardsticks(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """For each row that lies ahead, what its history says that no model has a part in."""
    panel, ahead = series.panel(rows), rows[AHEAD].to_numpy()
    codes = series.codes(rows)[ahead > 0]
    found = {"naive_error": panel.naive_errors, "spread": panel.spreads, "floor": panel.floors}
    return pd.DataFrame({"ahead": ahead[ahead > 0]} | {k: one[codes] for k, one in found.items()})
