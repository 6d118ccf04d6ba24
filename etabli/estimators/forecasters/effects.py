"""The factors by which known covariates and the season multiply a series, shared across series."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from etabli.data.series.panel import Panel

HARMONICS, LONGEST_STEPPED_SEASON = 3, 24
FEWEST_SEASONS = 1.4  # with less history, a season can't be told from a trend
MOST_GROUPS, SMALLEST_GROUP, MOST_GROUPED_COLUMNS = 12, 5, 240
MOST_NUMBERS = 4_000_000  # in the matrix of one fit; beyond it, only some series are used
NEWTON_STEPS, PENALTY, PENALTY_OF_A_GROUP = 6, 1.0, 10.0
LARGEST_LOG = 3.0


@dataclass
class Effects:
    """A Poisson regression in which each series has its own level, and the effects are shared.

    A group of series with one static category, such as a product family, may have its own effects.
    """

    has_season: bool
    groups: np.ndarray  # the columns of the static covariates that mark a group
    coefficients: np.ndarray  # one row for all series, and then one for each group

    @classmethod
    def fit(cls, panel: Panel) -> Self:
        """Estimate the effects from the series whose values are amounts, which add up."""
        has_season = panel.season > 1 and panel.lengths.max() >= FEWEST_SEASONS * panel.season
        width = panel.known.shape[1] + _make_season_columns(panel, has_season).shape[1]
        is_marker = ((panel.static == 0) | (panel.static == 1)).all(axis=0)
        sizes = panel.static.sum(axis=0) * is_marker
        groups = np.flatnonzero((sizes >= SMALLEST_GROUP) & (sizes < len(panel)))
        groups = groups[np.argsort(-sizes[groups], kind="stable")]
        groups = groups[: min(MOST_GROUPS, MOST_GROUPED_COLUMNS // max(width, 1))]
        effects = cls(has_season, groups, np.zeros((1 + len(groups), width)))
        is_usable = _are_amounts(panel)[panel.owners] & ~np.isnan(panel.observed)
        every = -(-int(is_usable.sum()) * effects.coefficients.size // MOST_NUMBERS)
        if len(cells := np.flatnonzero(is_usable & (panel.owners % max(every, 1) == 0))) and width:
            effects.coefficients = effects._solve(panel, cells)
        return effects

    def _make_columns(self, panel: Panel) -> np.ndarray:
        """Return each cell's known covariates and season, relative to its series' first cell."""
        columns = np.hstack([panel.known, _make_season_columns(panel, self.has_season)])
        return np.asarray(columns - columns[panel.starts[panel.owners]])

    def _mark_groups(self, panel: Panel) -> np.ndarray:
        """Return for each series a 1, and then whether it is in each group."""
        return np.column_stack([np.ones(len(panel)), panel.static[:, self.groups]])

    def _solve(self, panel: Panel, cells: np.ndarray) -> np.ndarray:
        """Return the coefficients that fit these cells, by Newton's method with a ridge penalty."""
        starts, owners = np.unique(panel.owners[cells], return_index=True, return_inverse=True)[1:]

        def sum_by_series(values: np.ndarray) -> np.ndarray:
            """Return for each cell the sum of the values of its series."""
            return np.asarray(np.add.reduceat(values, starts)[owners])

        # Each series is divided by its mean, so that small and large ones count the same.
        y, counts = panel.observed[cells].clip(0), sum_by_series(np.ones(len(cells)))
        y = y * counts / sum_by_series(y)
        columns = self._make_columns(panel)[cells]
        units = (columns - sum_by_series(columns) / counts[:, None]).std(axis=0)
        units = np.where(units > 1e-9, units, np.inf)
        marks = self._mark_groups(panel)[panel.owners[cells]]
        X = (marks[:, :, None] * (columns / units)[:, None]).reshape(len(cells), -1)
        # The last column takes up a common trend, which is not carried into the forecasts.
        X = np.column_stack([X, panel.ages[cells] / panel.lengths.max()])
        noise = np.mean(np.diff(y) ** 2) / 2 + 1e-6 if len(y) > 1 else 1.0
        is_shared = np.arange(X.shape[1]) < len(units)
        penalties = 100 * noise * np.where(is_shared, PENALTY, PENALTY_OF_A_GROUP)
        penalties[-1], fitted = 1e-3, np.zeros(X.shape[1])
        for _ in range(NEWTON_STEPS):
            means = np.exp((X @ fitted).clip(-2 * LARGEST_LOG, 2 * LARGEST_LOG))
            means *= counts / sum_by_series(means)
            centred = X - sum_by_series(X * means[:, None]) / counts[:, None]
            curvature = centred.T @ (centred * means[:, None]) + np.diag(penalties)
            step = np.linalg.solve(curvature, centred.T @ (y - means) - penalties * fitted)
            fitted += step / max(np.abs(centred @ step).max(), 1)  # a long step may overshoot
        return np.asarray(fitted[:-1].reshape(self.coefficients.shape) / units)

    def multipliers(self, panel: Panel) -> np.ndarray:
        """Return each cell's factor. It is 1 throughout a series that is not of amounts."""
        by_series = self._mark_groups(panel) @ self.coefficients * _are_amounts(panel)[:, None]
        logs = np.einsum("ij,ij->i", self._make_columns(panel), by_series[panel.owners])
        return np.asarray(np.exp(logs.clip(-LARGEST_LOG, LARGEST_LOG)))


def _are_amounts(panel: Panel) -> np.ndarray:
    """Return a mask of the series whose positive values far outweigh any negative ones."""
    values = np.nan_to_num(panel.observed)
    totals, sizes = (np.add.reduceat(part, panel.starts) for part in (values, np.abs(values)))
    return np.asarray(totals > sizes / 2)


def _make_season_columns(panel: Panel, has_season: bool) -> np.ndarray:
    """Return a column for each step of a short season, or a few waves for a long one."""
    if not has_season:
        return np.empty((len(panel.steps), 0))
    positions = panel.steps[:, None] % panel.season
    if panel.season <= LONGEST_STEPPED_SEASON:
        return np.asarray(positions == np.arange(panel.season), float)
    angles = 2 * np.pi * positions * np.arange(1, HARMONICS + 1) / panel.season
    return np.hstack([np.sin(angles), np.cos(angles)])
