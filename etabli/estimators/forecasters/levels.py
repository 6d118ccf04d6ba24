"""Features that start from a series' recent level, for series that can't rely on their last season.

A young series has no last season, and in intermittent demand one value says little. A case's base
is the recent level, times the effects of covariates and season that were learned across series.
"""

from dataclasses import replace

import numpy as np

from etabli.data.series.panel import Panel
from etabli.estimators.forecasters.effects import Effects
from etabli.estimators.forecasters.lags import LARGEST, Cases, Lags

WINDOWS = (1, 2, 4, 8, 13, 26, None)  # the steps that a level is averaged over; None is all
ROBUST_WINDOWS = (2, 4, 13)
OLDEST_AGE = 26  # beyond this, a model is not told how old a series is
# Until a series has shown how much it varies, it is taken to vary by this share of its size.
USUAL_VARIATION = 0.3


class Levels(Lags):
    """A builder of features for the cases of one panel, which needs only one value of history."""

    def __init__(self, panel: Panel, effects: Effects, window: int | None) -> None:
        super().__init__(panel)
        self.window, self.season, self.factors = window, 1, effects.multipliers(panel)
        adjusted = self.values / self.factors
        changes = replace(panel, observed=adjusted, season=1).usual_changes
        sizes = panel.recent_mean(np.abs(adjusted))
        self.scales = np.nan_to_num(changes) + USUAL_VARIATION * sizes / (panel.ages + 1)

    @property
    def is_origin(self) -> np.ndarray:
        """A mask of the cells from which a case can start."""
        return np.asarray(self.scales > 0)

    def _average(self, values: np.ndarray, steps: int | None, origins: np.ndarray) -> np.ndarray:
        """Return the mean of the last `steps` values up to each origin."""
        return np.asarray(self.panel.recent_mean(values, steps)[origins])

    def _find_level(self, steps: int | None, origins: np.ndarray) -> np.ndarray:
        """Return the level over the last `steps` values, without the shared effects."""
        return np.asarray(
            self._average(self.values, steps, origins) / self._average(self.factors, steps, origins)
        )

    def choose_window(self, origins: np.ndarray, ahead: np.ndarray, power: int) -> int | None:
        """Return the window whose level forecasts these cases best, by this power of the error."""
        targets = origins + ahead
        actual, sizes = (
            self.values[targets] / self.factors[targets],
            self.panel.spreads[self.panel.owners[origins]],
        )
        sizes = np.where(sizes > 0, sizes, np.inf)
        losses = [
            np.mean(np.abs((actual - self._find_level(n, origins)) / sizes) ** power)
            for n in WINDOWS
        ]
        return WINDOWS[int(np.argmin(losses))]

    def cases(self, origins: np.ndarray, ahead: np.ndarray) -> Cases:
        """Return one row of features for each origin and its step ahead."""
        panel, targets = self.panel, origins + ahead
        factor, level = self.factors[targets], self._find_level(self.window, origins)
        base, scale = level * factor, self.scales[origins] * factor
        zero_share = self._average((self.values == 0) * 1.0, 13, origins)
        moves = [(self._find_level(n, origins) - level) * factor for n in WINDOWS]
        moves += [self._average(self.values, self.window, origins) - base]
        moves += [
            self._measure_own_effect(origins, factor),
            base * zero_share,
            scale,
            scale * zero_share,
        ]
        # The squared mean of square roots is a level that one large order hardly moves.
        roots = np.sqrt(np.abs(self.values / self.factors)) * np.sign(self.values)
        robust = (self._average(roots, n, origins) for n in ROBUST_WINDOWS)
        moves += [(np.sign(root) * root**2 - level) * factor for root in robust]
        size = (base / scale).clip(-LARGEST, LARGEST)
        covariates = self._build_covariate_features(origins, ahead, origins)
        parts = [np.column_stack(moves) / scale[:, None], size[:, None] / 4, covariates]
        parts += [covariates * size[:, None] / 4]
        cells = np.arange(len(self.values))
        last_nonzero = np.maximum.accumulate(
            np.where((self.values != 0) | (panel.ages == 0), cells, 0)
        )
        context = [
            ahead,
            panel.ages[origins].clip(0, OLDEST_AGE),
            zero_share,
            np.log(factor / self.factors[origins]),
        ]
        context += [
            (cells - last_nonzero)[origins],
            panel.known[targets],
            panel.static[panel.owners[origins]],
        ]
        return Cases(
            base,
            scale,
            ahead,
            np.nan_to_num(np.hstack(parts)).clip(-LARGEST, LARGEST).astype(np.float32),
            np.nan_to_num(np.column_stack(context)).astype(np.float32),
        )

    def _measure_own_effect(self, origins: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """Return how far the series' own response to the effects moves its forecast.

        It comes from a regression of its values on its factors, and is shrunk if they are noisy.
        """
        y, x = self.values, self.factors
        mean_y, mean_x, mean_xy, mean_xx, mean_yy = (
            self._average(values, None, origins) for values in (y, x, x * y, x * x, y * y)
        )
        count, level = self.panel.ages[origins] + 1, mean_y / mean_x
        variance = np.maximum(mean_xx - mean_x**2, 0)
        excess = mean_xy - mean_x * mean_y - level * variance
        noise = np.maximum(mean_yy - 2 * level * mean_xy + level**2 * mean_xx, 0)
        plausible = count * (USUAL_VARIATION * level) ** 2
        prior = np.divide(noise, plausible, out=np.full(len(level), np.inf), where=plausible > 0)
        prior += 1e-9
        return np.asarray(excess / (variance + prior) * (factor - mean_x))
