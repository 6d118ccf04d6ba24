"""Lag and covariate features for the forecasters that learn across series.

A case is one forecast origin with one number of steps ahead. Its base is the value at the same step
of the last season. Lags are measured from the base, in units of the series' recent scale, so that
series of any size and level are comparable. No value of a series after the origin is used.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etabli.data.series.panel import Panel

SEASONS_BACK, STEPS_BACK = 7, 12  # The number of lags with a season, and without one.
LONG_SEASONS_BACK = 3
LARGEST = 20  # Features and targets are clipped at this many times a series' scale.


@dataclass
class Cases:
    """The features of some cases, with one row for each case."""

    base: np.ndarray  # A simple forecast, such as the value at the same step of the last season.
    scale: np.ndarray  # How much the series has recently changed from one season to the next.
    ahead: np.ndarray  # The number of steps after the origin.
    moves: np.ndarray  # Features that a linear model can use, as the target moves with them.
    context: np.ndarray  # Features that describe the kind of case, for non-linear models.


def find_long_season(season: int) -> int | None:
    """Return the length of a second, longer season, or None if there is none.

    Hourly data with a daily season also has a week, and daily data with a weekly season also has a
    year.
    """
    return 7 * season if season % 24 == 0 else 52 * season if season in (5, 6, 7) else None


class Lags:
    """A builder of features for the cases of one panel."""

    def __init__(self, panel: Panel) -> None:
        self.panel, self.season, self.values = panel, panel.season, panel.values

    @property
    def is_origin(self) -> np.ndarray:
        """A mask of the cells from which a case can start."""
        return np.asarray((self.panel.usual_changes > 0) & (self.panel.ages >= self.season))

    @property
    def width(self) -> int:
        """The approximate number of features of a case."""
        panel = self.panel
        return 50 + 7 * panel.known.shape[1] + 6 * panel.past.shape[1] + panel.static.shape[1]

    def drawn(
        self, most: int, rng: np.random.Generator, oldest: float = np.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sample up to `most` training cases, and return their origins and steps ahead.

        Only cases whose true value is observed in the history are returned, and only from origins
        in the first `oldest` steps of their series.
        """
        panel = self.panel
        origins = np.flatnonzero(self.is_origin & (panel.ages < oldest))
        total = len(origins) * panel.horizon
        chosen = np.sort(rng.choice(total, most, False)) if total > most else np.arange(total)
        origins, ahead = origins[chosen // panel.horizon], chosen % panel.horizon + 1
        is_past = origins + ahead <= panel.origins[panel.owners[origins]]
        origins, ahead = origins[is_past], ahead[is_past]
        has_truth = ~np.isnan(panel.observed[origins + ahead])
        return origins[has_truth], ahead[has_truth]

    def cases(self, origins: np.ndarray, ahead: np.ndarray) -> Cases:
        """Return one row of lag, calendar and covariate features for each origin and its step
        ahead.

        The two arrays are paired by position. Features are divided by the series' usual change at
        the origin, which must be above 0. Each origin needs at least a season plus one step of
        history.
        """
        panel, season = self.panel, self.season
        seasons = -(-ahead // season)
        bases, scale = origins + ahead - seasons * season, panel.usual_changes[origins]
        level = panel.recent_mean(np.abs(self.values), max(season, 4))[origins] / scale
        lag_features = [
            *self._build_seasonal_features(origins, bases),
            *self._build_trend_features(origins, bases, seasons),
        ]
        lag_features += self._build_long_season_features(origins, ahead, bases)
        moves = np.column_stack(lag_features) / scale[:, None]
        covariates = self._build_covariate_features(origins, ahead, bases)
        # A covariate such as a holiday may add a fixed amount or a percentage, so both are offered.
        moves = np.hstack([moves, covariates, covariates * np.minimum(level, LARGEST)[:, None] / 4])
        zero_share = panel.recent_mean((self.values == 0) * 1.0, max(2 * season, 12))[origins]
        sizes = np.abs(panel.changes(self.values, season))
        context = [ahead, seasons, panel.steps[origins + ahead] % season, level, zero_share]
        context += [
            self.values[bases] / scale,
            panel.recent_mean(sizes, max(season, 4))[origins] / scale,
        ]
        context += [panel.recent_mean(sizes)[origins] / scale]
        raw_covariates = panel.known[origins + ahead], panel.static[panel.owners[origins]]
        return Cases(
            self.values[bases],
            scale,
            ahead,
            np.nan_to_num(moves).clip(-LARGEST, LARGEST).astype(np.float32),
            np.nan_to_num(np.column_stack([*context, *raw_covariates])).astype(np.float32),
        )

    def _look_back(self, cells: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """Return the value `steps` before each cell, or NaN where the series is too short."""
        is_there = self.panel.ages[cells] >= steps
        return np.where(is_there, self.values[(cells - steps) * is_there], np.nan)

    def _gather_seasonal_lags(self, cells: np.ndarray) -> np.ndarray:
        """Return each cell's value, followed by the values at the same step of earlier seasons.

        Where a series is too short, its earliest such value is repeated.
        """
        count = SEASONS_BACK if self.season > 1 else STEPS_BACK
        back = np.minimum(np.arange(count), (self.panel.ages[cells] // self.season)[:, None])
        return np.asarray(self.values[cells[:, None] - back * self.season])

    def _build_seasonal_features(self, origins: np.ndarray, bases: np.ndarray) -> list[np.ndarray]:
        """Return features from the same step of earlier seasons, and from adjacent steps."""
        from_base = self._gather_seasonal_lags(bases) - self.values[bases, None]
        features = [
            *from_base.T[1:],
            from_base.mean(axis=1),
            np.median(from_base, axis=1),
            np.median(from_base[:, :3], 1),
        ]
        last = self._gather_seasonal_lags(origins)
        features += [last[:, 0] - last[:, 1:].mean(axis=1)]
        if self.season == 1:
            return features
        neighbours = (
            self._look_back(bases, 1),
            self.values[np.minimum(bases + 1, origins)],
            last[:, 0],
        )
        return features + [values - self.values[bases] for values in neighbours]

    def _build_trend_features(
        self, origins: np.ndarray, bases: np.ndarray, seasons: np.ndarray
    ) -> list[np.ndarray]:
        """Return features for the recent level, trend and growth."""
        panel, season, base = self.panel, self.season, self.values[bases]
        span, changes = max(season, 4), panel.changes(self.values, season)
        level = panel.recent_mean(self.values, span)
        features = [level[origins] - base, panel.recent_mean(self.values, 4 * span)[origins] - base]
        features += [changes[origins - n] for n in range(2)] + [changes[bases]]
        features += [panel.recent_mean(changes, max(span // 4, 3))[origins]]
        for steps in (span, 2 * span, 4 * span, None):
            features.append(panel.recent_mean(changes, steps)[origins] * seasons)
        # These features suit a multiplicative season, whose swings grow with the level.
        for values, multiplier in ((self.values, 1), (level, seasons)):
            before = values[origins - season]
            growth = np.divide(values[origins], before, out=np.ones(len(base)), where=before > 0)
            features.append(base * (growth.clip(0.5, 2) - 1) * multiplier)
        return features

    def _build_long_season_features(
        self, origins: np.ndarray, ahead: np.ndarray, bases: np.ndarray
    ) -> list[np.ndarray]:
        """Return features from the same step of earlier long seasons, if there is a long season."""
        if not (long := find_long_season(self.season)):
            return []
        targets, first = origins + ahead, -(-ahead // long)
        lags = [(first + n) * long for n in range(LONG_SEASONS_BACK)]
        earlier_values = np.array([self._look_back(targets, lag) for lag in lags])
        earlier_changes = earlier_values - np.array([self._look_back(bases, lag) for lag in lags])
        features = [*(earlier_values - self.values[bases]), *earlier_changes]
        for differences in (earlier_values - self.values[bases], earlier_changes):
            features.append(
                np.median(np.where(np.isnan(differences), differences[0], differences), axis=0)
            )
        changes = self.panel.changes(self.values, long)
        return features + [self.panel.recent_mean(changes, n)[origins] for n in (1, 4, self.season)]

    @cached_property
    def _units(self) -> dict[str, np.ndarray]:
        """The scale of each known and past covariate in each series.

        It is two standard deviations, or 1 for a covariate that is binary or constant.
        """
        panel, units = self.panel, {}
        for role in ("known", "past"):
            columns = getattr(panel, role)
            units[role] = np.ones((len(panel), columns.shape[1]))
            for series, (start, origin) in enumerate(zip(panel.starts, panel.origins, strict=True)):
                history = columns[start : origin + 1]
                is_unscaled = ((history == 0) | (history == 1)).all(axis=0) | (
                    history.std(axis=0) < 1e-9
                )
                units[role][series] = np.where(is_unscaled, 1, 2 * history.std(axis=0))
        return units

    def _build_covariate_features(
        self, origins: np.ndarray, ahead: np.ndarray, bases: np.ndarray
    ) -> np.ndarray:
        """Return features for how far the known and past covariates are from their recent means."""
        panel, features = self.panel, list[np.ndarray]()
        span, targets = max(2 * self.season, 12), origins + ahead
        cells_by_role = {"known": (targets, bases, origins), "past": (origins, origins - 1, bases)}
        for role, cells in cells_by_role.items():
            units = self._units[role][panel.owners[origins]]
            for index, column in enumerate(getattr(panel, role).T):
                recent_mean = panel.recent_mean(column, span)[origins]
                features += [(column[at] - recent_mean) / units[:, index] for at in cells]
        return np.column_stack([np.empty((len(origins), 0)), *features]).clip(-5, 5)
