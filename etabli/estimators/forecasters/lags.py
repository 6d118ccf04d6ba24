"""What a model across series sees of one origin and one step ahead.

All is measured from the last season's value for that step, in the series' own recent scale. So
neither a series' size nor its level remains, and nothing is read from beyond the origin.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etabli.data.series.panel import Panel

SEASONS_BACK, STEPS_BACK = 7, 12  # with a season, and with none
LONG_SEASONS_BACK = 3
LARGEST = 20  # in a series' scale


@dataclass
class Cases:
    base: np.ndarray  # the last season's value
    scale: np.ndarray
    ahead: np.ndarray
    moves: np.ndarray  # features that a line can weigh: more of one, more of the target
    context: np.ndarray  # features that only say which sort of case it is


def long_season(season: int) -> int | None:
    """The week that days of hours make up, or the year that weeks of days do."""
    return 7 * season if season % 24 == 0 else 52 * season if season in (5, 6, 7) else None


class Lags:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.season, self.values = panel, panel.season, panel.values

    @property
    def width(self) -> int:
        """About how many features a case has."""
        panel = self.panel
        return 50 + 7 * panel.known.shape[1] + 6 * panel.past.shape[1] + panel.static.shape[1]

    def drawn(self, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The origins and the steps ahead of cases whose truth is in the history."""
        panel = self.panel
        origins = np.flatnonzero((panel.usual_changes > 0) & (panel.ages >= self.season))
        total = len(origins) * panel.horizon
        chosen = np.sort(rng.choice(total, most, False)) if total > most else np.arange(total)
        origins, ahead = origins[chosen // panel.horizon], chosen % panel.horizon + 1
        is_past = origins + ahead <= panel.origins[panel.owners[origins]]
        origins, ahead = origins[is_past], ahead[is_past]
        has_truth = ~np.isnan(panel.observed[origins + ahead])
        return origins[has_truth], ahead[has_truth]

    def cases(self, origins: np.ndarray, ahead: np.ndarray) -> Cases:
        """Each origin has a season and a step of history, and a scale."""
        panel, m = self.panel, self.season
        seasons = -(-ahead // m)
        bases, scale = origins + ahead - seasons * m, panel.usual_changes[origins]
        level = panel.recent_mean(np.abs(self.values), max(m, 4))[origins] / scale
        own = [*self._alike(origins, bases), *self._recent(origins, bases, seasons)]
        own += self._by_long_season(origins, ahead, bases)
        moves = np.column_stack(own) / scale[:, None]
        columns = self._columns(origins, ahead, bases)
        # A holiday may add so much, or so many percent.
        moves = np.hstack([moves, columns, columns * np.minimum(level, LARGEST)[:, None] / 4])
        zeros = panel.recent_mean((self.values == 0) * 1.0, max(2 * m, 12))[origins]
        sizes = np.abs(panel.changes(self.values, m))
        context = [ahead, seasons, panel.steps[origins + ahead] % m, level, zeros]
        context += [
            self.values[bases] / scale,
            panel.recent_mean(sizes, max(m, 4))[origins] / scale,
        ]
        context += [panel.recent_mean(sizes)[origins] / scale]
        more = panel.known[origins + ahead], panel.static[panel.owners[origins]]
        return Cases(
            self.values[bases],
            scale,
            ahead,
            np.nan_to_num(moves).clip(-LARGEST, LARGEST).astype(np.float32),
            np.nan_to_num(np.column_stack([*context, *more])).astype(np.float32),
        )

    def _back(self, cells: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """NaN where a series does not go back so far."""
        is_there = self.panel.ages[cells] >= steps
        return np.where(is_there, self.values[(cells - steps) * is_there], np.nan)

    def _same_step(self, cells: np.ndarray) -> np.ndarray:
        """In this season and in earlier ones. The earliest stands in for those that are lacking."""
        count = SEASONS_BACK if self.season > 1 else STEPS_BACK
        back = np.minimum(np.arange(count), (self.panel.ages[cells] // self.season)[:, None])
        return np.asarray(self.values[cells[:, None] - back * self.season])

    def _alike(self, origins: np.ndarray, bases: np.ndarray) -> list[np.ndarray]:
        same = self._same_step(bases) - self.values[bases, None]
        found = [*same.T[1:], same.mean(axis=1), np.median(same, axis=1), np.median(same[:, :3], 1)]
        last = self._same_step(origins)
        found += [last[:, 0] - last[:, 1:].mean(axis=1)]
        if self.season == 1:
            return found
        beside = self._back(bases, 1), self.values[np.minimum(bases + 1, origins)], last[:, 0]
        return found + [one - self.values[bases] for one in beside]

    def _recent(
        self, origins: np.ndarray, bases: np.ndarray, seasons: np.ndarray
    ) -> list[np.ndarray]:
        """The level and the trend."""
        panel, m, base = self.panel, self.season, self.values[bases]
        span, changes = max(m, 4), panel.changes(self.values, m)
        level = panel.recent_mean(self.values, span)
        found = [level[origins] - base, panel.recent_mean(self.values, 4 * span)[origins] - base]
        found += [changes[origins - n] for n in range(2)] + [changes[bases]]
        found += [panel.recent_mean(changes, max(span // 4, 3))[origins]]
        for steps in (span, 2 * span, 4 * span, None):
            found.append(panel.recent_mean(changes, steps)[origins] * seasons)
        for values, times in ((self.values, 1), (level, seasons)):  # a season that grows with it
            before = values[origins - m]
            growth = np.divide(values[origins], before, out=np.ones(len(base)), where=before > 0)
            found.append(base * (growth.clip(0.5, 2) - 1) * times)
        return found

    def _by_long_season(
        self, origins: np.ndarray, ahead: np.ndarray, bases: np.ndarray
    ) -> list[np.ndarray]:
        if not (long := long_season(self.season)):
            return []
        targets, first = origins + ahead, -(-ahead // long)
        lags = [(first + n) * long for n in range(LONG_SEASONS_BACK)]
        then = np.array([self._back(targets, lag) for lag in lags])
        moved = then - np.array([self._back(bases, lag) for lag in lags])
        found = [*(then - self.values[bases]), *moved]
        for some in (then - self.values[bases], moved):
            found.append(np.median(np.where(np.isnan(some), some[0], some), axis=0))
        changes = self.panel.changes(self.values, long)
        return found + [self.panel.recent_mean(changes, n)[origins] for n in (1, 4, self.season)]

    @cached_property
    def _units(self) -> dict[str, np.ndarray]:
        """Of each column in each series: its spread there, unless it is a yes or no."""
        panel, units = self.panel, {}
        for role in ("known", "past"):
            columns = getattr(panel, role)
            units[role] = np.ones((len(panel), columns.shape[1]))
            for series, (start, origin) in enumerate(zip(panel.starts, panel.origins, strict=True)):
                own = columns[start : origin + 1]
                is_plain = ((own == 0) | (own == 1)).all(axis=0) | (own.std(axis=0) < 1e-9)
                units[role][series] = np.where(is_plain, 1, 2 * own.std(axis=0))
        return units

    def _columns(self, origins: np.ndarray, ahead: np.ndarray, bases: np.ndarray) -> np.ndarray:
        panel, found = self.panel, list[np.ndarray]()
        span, targets = max(2 * self.season, 12), origins + ahead
        places = {"known": (targets, bases, origins), "past": (origins, origins - 1, bases)}
        for role, cells in places.items():
            units = self._units[role][panel.owners[origins]]
            for index, column in enumerate(getattr(panel, role).T):
                usual = panel.recent_mean(column, span)[origins]
                found += [(column[at] - usual) / units[:, index] for at in cells]
        return np.column_stack([np.empty((len(origins), 0)), *found]).clip(-5, 5)
