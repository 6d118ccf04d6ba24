"""Totals over series, as data.totals asks. A total's forecast is the sum of its series'."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.core.errors import listing
from etabli.data.series.description import Series, number_series
from etabli.data.series.panel import Panel
from etabli.data.tables.readers.table import as_text
from etabli.tasks.forecasting.origins import describe_panel

ALL = "(all)"  # in a total's row, the value of a column that it sums over
MOST_UNKNOWN = 0.1  # the unknown values that a sum may lack, for each known one


@dataclass
class Totals:
    """The totals of some forecasts, with a line for each total and step."""

    labels: pd.DataFrame  # the columns that name the total, and the time
    about: pd.DataFrame  # as `describe_panel` returns it; `group` is the level of the total
    members: sparse.csr_array  # a row for each line, which marks the forecasts that it sums

    @classmethod
    def of(cls, asked: pd.DataFrame, history: pd.DataFrame, origin: int, series: Series) -> Self:
        """Lay out the totals of the asked rows, which are forecast from the step `origin`.

        The asked rows must have the columns that the totals are taken by.
        """
        ahead, past = series.steps(asked) - origin, series.steps(history)
        horizon, length = int(ahead.max()), origin - int(past.min()) + 1
        values, parts = history[series.target].fillna(0).to_numpy(), []
        is_blank = history[series.target].isna().to_numpy()
        for columns in series.totals:
            codes = number_series(pd.concat([asked[columns], history[columns]]), columns)
            asked_codes, past_codes = np.split(codes, [len(asked)])
            cells = past_codes * length + past - past.min()
            sums = np.bincount(cells, values, (codes.max() + 1) * length).reshape(-1, length)
            unknown, known = (
                np.bincount(cells, mask, sums.size).reshape(sums.shape)
                for mask in (is_blank, ~is_blank)
            )
            # A sum that lacks many of its values is not a fall in demand.
            sums[(known == 0) | (unknown > MOST_UNKNOWN * known)] = np.nan
            panel = Panel.of((_trim_start(row) for row in sums), horizon, series.season)
            lines, firsts, places = np.unique(
                asked_codes * horizon + ahead - 1, return_index=True, return_inverse=True
            )
            about = describe_panel(panel, lines // horizon, lines % horizon + 1)
            labels = {
                name: asked[name].iloc[firsts].map(as_text).to_numpy() if name in columns else ALL
                for name in (*series.total_columns, *series.keys)
            }
            labels[series.time] = series.frequency.times(origin + about.ahead)
            members = sparse.csr_array((np.ones(len(asked)), (places, np.arange(len(asked)))))
            parts.append(
                cls(pd.DataFrame(labels), about.assign(group=name_level(columns)), members)
            )
        return cls.stack(parts)

    @classmethod
    def stack(cls, parts: list[Self]) -> Self:
        """Join totals of the same forecasts into one, in which each run keeps its own number."""
        about = pd.concat(
            [
                part.about.assign(run=part.about.run * len(parts) + n)
                for n, part in enumerate(parts)
            ],
            ignore_index=True,
        )
        labels = pd.concat([part.labels for part in parts], ignore_index=True)
        return cls(labels, about, sparse.vstack([part.members for part in parts], format="csr"))

    def widened(self, spreads: np.ndarray) -> pd.DataFrame:
        """Return `about` with these spreads of new series added, which no history shows."""
        return self.about.assign(
            spread=np.hypot(self.about.spread, np.sqrt(self.add_up(spreads**2)))
        )

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of the values for each line."""
        return np.asarray(self.members @ values)


def name_level(columns: list[str]) -> str:
    """Name one entry of data.totals, for the leaderboard and the report."""
    return f"by {listing(columns)}" if columns else "grand total"


def _trim_start(values: np.ndarray) -> np.ndarray:
    """Drop the steps before a total's first value. With no value, it gets one step of 0."""
    is_known = ~np.isnan(values)
    return values[is_known.argmax() :] if is_known.any() else np.zeros(1)
