"""The detection of a season's length from the values alone, without dates."""

import numpy as np
import pandas as pd

LONGEST, MOST_SERIES, MOST_VALUES = 400, 40, 2_000
FEWEST_CYCLES = 3
WEAKEST, NEARLY_BEST = 0.2, 0.7


def count_steps_to_show(season: int) -> int:
    """Return the shortest history from which the changes over a season can be measured."""
    return season + max(season // 8, 2) if season > 1 else 0


def detect_season(series: list[np.ndarray]) -> int:
    """Return the number of steps in a season, or 1 if the series have none.

    It is the shortest lag at which the detrended series have a strong peak of autocorrelation.

    >>> detect_season([np.arange(70.0) + 9 * (np.arange(70) % 7 == 5)])
    7
    """
    sample = [history[-MOST_VALUES:] for history in series[:: -(-len(series) // MOST_SERIES)]]
    longest = min(LONGEST, int(np.median([len(history) for history in sample])) // FEWEST_CYCLES)
    values = pd.Series(
        np.concatenate([np.append(_standardise(history), np.nan) for history in sample])
    )
    owners = np.repeat(np.arange(len(sample)), [len(history) + 1 for history in sample])
    strengths = np.array(
        [0, 0, *(_measure_seasonality(values, owners, n) for n in range(2, longest + 1)), 0]
    )
    is_peak = (strengths >= np.roll(strengths, 1)) & (strengths >= np.roll(strengths, -1))
    peaks = np.flatnonzero(is_peak & (strengths >= max(WEAKEST, NEARLY_BEST * strengths.max())))
    if not len(peaks):
        return 1
    # A smooth season correlates almost as well at a lag that is one step off. That error adds up
    # over many cycles, so nearby lags are compared by the variance that they explain.
    nearby_lags = range(peaks[0] - peaks[0] // 20, peaks[0] + peaks[0] // 20 + 1)
    residuals = _detrend(values, owners, peaks[0])
    return int(
        max(nearby_lags, key=lambda lag: _measure_explained_variance(residuals, owners, lag))
    )


def _standardise(values: np.ndarray) -> np.ndarray:
    """Centre the values, and divide them by the standard deviation of their changes."""
    return np.asarray((values - values.mean()) / (np.diff(values, prepend=values[0]).std() or 1))


def _detrend(values: pd.Series, owners: np.ndarray, lag: int) -> pd.Series:
    """Subtract a moving average over `lag` steps, and then each series' remaining mean.

    The NaN after each series keeps a window from reaching into the next series.
    """
    residuals = values - values.rolling(lag, center=True).mean()
    return residuals - residuals.groupby(owners).transform("mean")


def _measure_explained_variance(residuals: pd.Series, owners: np.ndarray, lag: int) -> float:
    """Return the variance of the residuals that a season of `lag` steps explains."""
    return float(residuals.groupby([owners, residuals.index % lag]).transform("mean").var())


def _measure_seasonality(values: pd.Series, owners: np.ndarray, lag: int) -> float:
    """Return the autocorrelation at `lag`, minus any positive one at half that lag.

    The series are detrended first. Return 0 if chance could explain the autocorrelation.
    """
    residuals = _detrend(values, owners, lag).to_numpy()

    def correlation(shift: int) -> tuple[float, int]:
        """Return the autocorrelation within series at this shift, and the number of pairs."""
        a, b = residuals[shift:], residuals[:-shift]
        both = ~np.isnan(a + b) & (owners[shift:] == owners[:-shift])
        a, b = a[both], b[both]
        return float(a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-9)), len(a)

    (at_lag, pairs), (at_half_lag, _) = correlation(lag), correlation(lag // 2)
    # A detrended random walk is smooth, so it has only about one independent value per cycle.
    # Its correlations by chance are therefore larger than those of white noise.
    chance_level = max(3 / np.sqrt(max(pairs, 1)), 1.2 * np.sqrt(lag / max(pairs, 1)))
    return at_lag - max(at_half_lag, 0) if at_lag > min(chance_level, 0.9) else 0
