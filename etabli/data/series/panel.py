"""A panel: time series on an even grid, each with its history and its steps to forecast."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

RECENT_SEASONS, FEWEST_RECENT_STEPS, WEIGHT_OF_RECENT = 3, 12, 0.75
FEWEST_ESTABLISHED_STEPS = 13
FEWEST_SEASONAL_CHANGES = 4  # the mean of fewer may be near 0 by chance
FEWEST_CONSTANT_STEPS = 7  # a shorter series may be constant by chance


@dataclass
class Panel:
    """The time series that a forecaster learns from and continues.

    The series lie end to end in flat arrays, and a cell is one step of one series. A panel holds
    no target value from after a forecast origin, which prevents leakage.

    Examples
    --------
    >>> Panel.of([[1, 5, 2, 6, np.nan, 7, 4, 8]], horizon=2, season=2).naive_errors
    array([1.])
    """

    observed: np.ndarray  # each cell's value; NaN if it is missing or after the origin
    starts: np.ndarray  # each series' first cell
    origins: np.ndarray  # the last cell of each series' history
    horizon: int
    season: int
    steps: np.ndarray  # each cell's step number, on a calendar that all series share
    known: np.ndarray  # covariates known in advance, one row per cell
    past: np.ndarray  # past-only covariates, one row per cell; the origin's row repeats after it
    static: np.ndarray  # static covariates, one row per series
    is_demand: bool = False  # whether the values are sums of events, of which a few may be returns

    @classmethod
    def of(cls, series: Iterable[Any], horizon: int, season: int = 1) -> Self:
        """Build a panel without covariates from each series' values, with NaN where missing."""
        parts = [
            np.append(np.asarray(values, float), np.full(horizon, np.nan)) for values in series
        ]
        sizes = np.array([len(part) for part in parts])
        ends, no_covariates = sizes.cumsum(), np.empty((sizes.sum(), 0))
        steps = np.concatenate([np.arange(size) for size in sizes])
        layout = ends - sizes, ends - horizon - 1, horizon, season, steps
        return cls(
            np.concatenate(parts),
            *layout,
            no_covariates,
            no_covariates,
            no_covariates[: len(sizes)],
        )

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> np.ndarray:
        """Return the number of steps in each series' history."""
        return np.asarray(self.origins - self.starts + 1)

    @property
    def steps_of_youth(self) -> int:
        """Return the length below which a series has too little history to show its own season."""
        return max(self.season + self.season // 4 + 1, FEWEST_ESTABLISHED_STEPS)

    @property
    def is_young(self) -> np.ndarray:
        """Return a mask of the series that are shorter than `steps_of_youth`."""
        return np.asarray(self.lengths < self.steps_of_youth)

    @property
    def is_constant(self) -> np.ndarray:
        """Return a mask of the series that have had one value for more than a few steps."""
        lowest, highest = (f.reduceat(self.observed, self.starts) for f in (np.fmin, np.fmax))
        return np.asarray((lowest == highest) & (self.lengths >= FEWEST_CONSTANT_STEPS))

    @cached_property
    def owners(self) -> np.ndarray:
        """Return the index of each cell's series."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts, append=len(self.observed)))

    @cached_property
    def ages(self) -> np.ndarray:
        """Return the number of steps from the start of its series to each cell."""
        return np.asarray(np.arange(len(self.observed)) - self.starts[self.owners])

    @cached_property
    def values(self) -> np.ndarray:
        """Return the observed values, with the missing values in the histories imputed."""
        values = self.observed.copy()
        is_missing = np.isnan(values) & (self.ages < self.lengths[self.owners])
        for series in np.unique(self.owners[is_missing]):
            history = np.s_[self.starts[series] : self.origins[series] + 1]
            values[history] = _impute_missing(values[history], self.season)
        return values

    def histories(self) -> list[np.ndarray]:
        """Return each series' imputed values, up to and including its origin."""
        return [
            self.values[start : origin + 1]
            for start, origin in zip(self.starts, self.origins, strict=True)
        ]

    def changes(self, values: np.ndarray, lag: int) -> np.ndarray:
        """Return each cell's change over `lag` steps, or NaN if its series starts too late."""
        return np.where(self.ages >= lag, values - np.roll(values, lag), np.nan)

    def recent_mean(self, values: np.ndarray, steps: int | None = None) -> np.ndarray:
        """Return the mean of the last `steps` values up to each cell, within its series.

        Without `steps`, it is the mean of all the values so far. NaN values are skipped.
        """
        parts = pd.DataFrame({"sum": np.nan_to_num(values), "count": ~np.isnan(values)})
        totals = parts.groupby(self.owners).cumsum().to_numpy(float)
        if steps:
            totals = totals - np.roll(totals, steps, axis=0) * (self.ages >= steps)[:, None]
        return np.asarray(totals[:, 0] / np.where(totals[:, 1], totals[:, 1], np.nan))

    @cached_property
    def usual_changes(self) -> np.ndarray:
        """Return the scale of the series at each cell: its mean absolute change over a season.

        Recent changes count more than early ones.
        """
        return self._average_changes(self.season)

    def _average_changes(self, lag: int) -> np.ndarray:
        """Return each cell's mean absolute change over `lag` steps, mostly of the recent ones."""
        sizes = np.abs(self.changes(self.values, lag))
        recent = self.recent_mean(sizes, max(RECENT_SEASONS * self.season, FEWEST_RECENT_STEPS))
        return WEIGHT_OF_RECENT * recent + (1 - WEIGHT_OF_RECENT) * self.recent_mean(sizes)

    @cached_property
    def naive_errors(self) -> np.ndarray:
        """Return each series' denominator of MASE: its mean absolute change over a season.

        If that is 0, or the series has only a few such changes, the change over one step is used.
        It is NaN for a constant series.
        """
        by_season, by_step = (
            self.recent_mean(np.abs(self.changes(self.observed, lag)))[self.origins]
            for lag in (self.season, 1)
        )
        is_seasonal = (by_season > 0) & (self.lengths >= self.season + FEWEST_SEASONAL_CHANGES)
        return np.where(is_seasonal, by_season, np.where(by_step > 0, by_step, np.nan))

    @property
    def spreads(self) -> np.ndarray:
        """Return the scale of each series' prediction intervals.

        It is the usual change over one step or, if that is smaller, over a season. The scale
        therefore never jumps up when a series outgrows its first season. A few equal values take
        their size as the scale.
        """
        by_step, by_season = (self._average_changes(n)[self.origins] for n in (1, self.season))
        has_season = self.lengths >= self.season + FEWEST_SEASONAL_CHANGES
        spreads = np.where(has_season & (by_season < by_step), by_season, by_step)
        is_unknown = ~(spreads > 0) & (self.lengths < FEWEST_CONSTANT_STEPS)
        return np.where(is_unknown, np.abs(self.values[self.origins]) / self.lengths, spreads)

    @property
    def levels(self) -> np.ndarray:
        """Return each series' mean value over the steps that its spread mostly comes from."""
        steps = max(RECENT_SEASONS * self.season, FEWEST_RECENT_STEPS)
        return np.asarray(self.recent_mean(self.values, steps)[self.origins])

    @property
    def zero_shares(self) -> np.ndarray:
        """Return the share of zeros among each series' recent values."""
        steps = max(self.season, 2 * FEWEST_RECENT_STEPS)
        return np.asarray(self.recent_mean((self.values == 0) * 1.0, steps)[self.origins])

    @property
    def floors(self) -> np.ndarray:
        """Return each series' lower bound: 0 if it was never negative, and otherwise -inf.

        Demand with some returns has a bound of 0 too, unless they outweigh its sales.
        """
        if self.is_demand:
            return np.where(
                np.add.reduceat(np.nan_to_num(self.observed), self.starts) < 0, -np.inf, 0
            )
        return np.where(np.fmin.reduceat(self.observed, self.starts) < 0, -np.inf, 0)

    def last_season(self) -> np.ndarray:
        """Return the seasonal naive forecast, with one row per series.

        It repeats the last season, or the last value if the series is shorter than a season.
        """
        back = np.arange(self.horizon) % self.season - self.season + 1
        has_season = self.lengths >= self.season
        return np.asarray(self.values[self.origins[:, None] + back * has_season[:, None]])

    def only(self, is_chosen: np.ndarray) -> Self:
        """Return a panel of the series that the mask chooses."""
        if is_chosen.all():
            return self
        cells, sizes = is_chosen[self.owners], (self.lengths + self.horizon)[is_chosen]
        starts = sizes.cumsum() - sizes
        by_cell = {
            name: getattr(self, name)[cells] for name in ("observed", "steps", "known", "past")
        }
        origins = starts + self.lengths[is_chosen] - 1
        return replace(
            self, starts=starts, origins=origins, static=self.static[is_chosen], **by_cell
        )

    def continued(self, forecasts: np.ndarray) -> Self:
        """Return the panel with these forecasts added to the history, and a shorter horizon."""
        count, observed = forecasts.shape[1], self.values.copy()
        observed[self.origins[:, None] + 1 + np.arange(count)] = forecasts
        origins, horizon = self.origins + count, self.horizon - count
        return replace(self, observed=observed, origins=origins, horizon=horizon)


def _impute_missing(values: np.ndarray, season: int) -> np.ndarray:
    """Impute missing values by linear interpolation plus the usual seasonal pattern."""
    steps, is_observed = np.arange(len(values)), ~np.isnan(values)
    if not is_observed.any():
        return np.zeros(len(values))

    def across(curve: np.ndarray) -> np.ndarray:
        """Interpolate linearly over the steps whose value is missing."""
        return np.interp(steps, steps[is_observed], curve[is_observed])

    seasonal = np.zeros(len(values))
    if season > 1 and len(values) >= 2 * season:
        level = pd.Series(across(values)).rolling(season, center=True).mean()
        seasonal = (values - level).groupby(steps % season).transform("median").fillna(0).to_numpy()
    imputed = (across(values - seasonal) + seasonal).clip(np.nanmin(values), np.nanmax(values))
    return np.where(is_observed, values, imputed)
