"""Series end to end on an even grid: each one's history, and then the steps to forecast."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

RECENT_SEASONS, FEWEST_RECENT_STEPS, WEIGHT_OF_RECENT = 3, 12, 0.75


@dataclass
class Panel:
    """What a forecaster learns from and continues. It holds no value from after an origin.

    A cell is one step of one series.

    Examples
    --------
    >>> Panel.of([[1, 5, 2, 6, np.nan, 7]], horizon=2, season=2).naive_errors
    array([1.])
    """

    observed: np.ndarray  # of each cell; NaN in a gap, and after the origin
    starts: np.ndarray  # each series' first cell
    origins: np.ndarray  # and the last of its history
    horizon: int
    season: int
    steps: np.ndarray  # of each cell, alike across the series
    known: np.ndarray  # a row for each cell
    past: np.ndarray  # likewise. After the origin, the origin's row is repeated
    static: np.ndarray  # a row for each series

    @classmethod
    def of(cls, series: Iterable[Any], horizon: int, season: int = 1) -> Self:
        """From the values alone, with NaN in the gaps."""
        parts = [np.append(np.asarray(one, float), np.full(horizon, np.nan)) for one in series]
        sizes = np.array([len(one) for one in parts])
        ends, nothing = sizes.cumsum(), np.empty((sizes.sum(), 0))
        steps = np.concatenate([np.arange(size) for size in sizes])
        layout = ends - sizes, ends - horizon - 1, horizon, season, steps
        return cls(np.concatenate(parts), *layout, nothing, nothing, nothing[: len(sizes)])

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray(self.origins - self.starts + 1)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each cell's series."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts, append=len(self.observed)))

    @cached_property
    def ages(self) -> np.ndarray:
        return np.asarray(np.arange(len(self.observed)) - self.starts[self.owners])

    @cached_property
    def values(self) -> np.ndarray:
        """With the gaps of the histories filled."""
        values = self.observed.copy()
        is_gap = np.isnan(values) & (self.ages < self.lengths[self.owners])
        for series in np.unique(self.owners[is_gap]):
            own = np.s_[self.starts[series] : self.origins[series] + 1]
            values[own] = _filled(values[own], self.season)
        return values

    def histories(self) -> list[np.ndarray]:
        return [self.values[a : b + 1] for a, b in zip(self.starts, self.origins, strict=True)]

    def changes(self, values: np.ndarray, lag: int) -> np.ndarray:
        """Of each cell since `lag` steps before, where its series goes back so far."""
        return np.where(self.ages >= lag, values - np.roll(values, lag), np.nan)

    def recent_mean(self, values: np.ndarray, steps: int | None = None) -> np.ndarray:
        """For each cell, of its series' last so many values up to there; by default of all."""
        parts = pd.DataFrame({"sum": np.nan_to_num(values), "count": ~np.isnan(values)})
        totals = parts.groupby(self.owners).cumsum().to_numpy(float)
        if steps:
            totals = totals - np.roll(totals, steps, axis=0) * (self.ages >= steps)[:, None]
        return np.asarray(totals[:, 0] / np.where(totals[:, 1], totals[:, 1], np.nan))

    @cached_property
    def usual_changes(self) -> np.ndarray:
        """For each cell, how far its series has lately moved in a season: its scale there."""
        sizes = np.abs(self.changes(self.values, self.season))
        recent = self.recent_mean(sizes, max(RECENT_SEASONS * self.season, FEWEST_RECENT_STEPS))
        return WEIGHT_OF_RECENT * recent + (1 - WEIGHT_OF_RECENT) * self.recent_mean(sizes)

    @cached_property
    def naive_errors(self) -> np.ndarray:
        """What MASE divides by: a series' mean change in a season or, failing that, in a step."""
        by_season, by_step = (
            self.recent_mean(np.abs(self.changes(self.observed, lag)))[self.origins]
            for lag in (self.season, 1)
        )
        return np.where(by_season > 0, by_season, np.where(by_step > 0, by_step, np.nan))

    @property
    def spreads(self) -> np.ndarray:
        """The unit of each series' intervals. A lone value says only how large the series is."""
        usual, last = self.usual_changes[self.origins], np.abs(self.values[self.origins])
        otherwise = np.where(self.lengths > 1, np.nan_to_num(self.naive_errors), last)
        return np.where(usual > 0, usual, otherwise)

    @property
    def floors(self) -> np.ndarray:
        """0 for each series that was never negative."""
        return np.where(np.fmin.reduceat(self.observed, self.starts) < 0, -np.inf, 0)

    def last_season(self) -> np.ndarray:
        """A row for each series: its last season again or, if it has had none, its last value."""
        back = np.arange(self.horizon) % self.season - self.season + 1
        has_season = self.lengths >= self.season
        return np.asarray(self.values[self.origins[:, None] + back * has_season[:, None]])

    def continued(self, forecasts: np.ndarray) -> Self:
        """As if these first steps had come true."""
        count, observed = forecasts.shape[1], self.values.copy()
        observed[self.origins[:, None] + 1 + np.arange(count)] = forecasts
        origins, horizon = self.origins + count, self.horizon - count
        return replace(self, observed=observed, origins=origins, horizon=horizon)


def _filled(values: np.ndarray, season: int) -> np.ndarray:
    """A line across each gap, with the season's usual shape laid on it."""
    steps, is_there = np.arange(len(values)), ~np.isnan(values)
    if not is_there.any():
        return np.zeros(len(values))

    def across(some: np.ndarray) -> np.ndarray:
        return np.interp(steps, steps[is_there], some[is_there])

    shape = np.zeros(len(values))
    if season > 1 and len(values) >= 2 * season:
        level = pd.Series(across(values)).rolling(season, center=True).mean()
        shape = (values - level).groupby(steps % season).transform("median").fillna(0).to_numpy()
    guesses = (across(values - shape) + shape).clip(np.nanmin(values), np.nanmax(values))
    return np.where(is_there, values, guesses)
