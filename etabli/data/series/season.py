"""The length of a season, from the values alone."""

import numpy as np
import pandas as pd

LONGEST, MOST_SERIES, MOST_VALUES = 400, 40, 2_000
FEWEST_CYCLES = 3
WEAKEST, NEARLY_BEST = 0.2, 0.7


def season_of(series: list[np.ndarray]) -> int:
    """The shortest lag at which what a moving average leaves comes back; 1 if there is none.

    >>> season_of([np.arange(70.0) + 9 * (np.arange(70) % 7 == 5)])
    7
    """
    some = [one[-MOST_VALUES:] for one in series[:: -(-len(series) // MOST_SERIES)]]
    longest = min(LONGEST, int(np.median([len(one) for one in some])) // FEWEST_CYCLES)
    values = pd.Series(np.concatenate([np.append(_standard(one), np.nan) for one in some]))
    owners = np.repeat(np.arange(len(some)), [len(one) + 1 for one in some])
    strengths = np.array([0, 0, *(_strength(values, owners, n) for n in range(2, longest + 1)), 0])
    is_peak = (strengths >= np.roll(strengths, 1)) & (strengths >= np.roll(strengths, -1))
    found = np.flatnonzero(is_peak & (strengths >= max(WEAKEST, NEARLY_BEST * strengths.max())))
    if not len(found):
        return 1
    # A smooth season is nearly as alike a step off. Over many cycles, that step adds up.
    near = range(found[0] - found[0] // 20, found[0] + found[0] // 20 + 1)
    rest = _detrended(values, owners, found[0])
    return int(max(near, key=lambda lag: _explained(rest, owners, lag)))


def _standard(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean()) / (np.diff(values, prepend=values[0]).std() or 1))


def _detrended(values: pd.Series, owners: np.ndarray, lag: int) -> pd.Series:
    """The gap after each series keeps a window from reaching into the next."""
    rest = values - values.rolling(lag, center=True).mean()
    return rest - rest.groupby(owners).transform("mean")


def _explained(rest: pd.Series, owners: np.ndarray, lag: int) -> float:
    return float(rest.groupby([owners, rest.index % lag]).transform("mean").var())


def _strength(values: pd.Series, owners: np.ndarray, lag: int) -> float:
    rest = _detrended(values, owners, lag).to_numpy()

    def correlation(shift: int) -> tuple[float, int]:
        a, b = rest[shift:], rest[:-shift]
        both = ~np.isnan(a + b) & (owners[shift:] == owners[:-shift])
        a, b = a[both], b[both]
        return float(a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-9)), len(a)

    (whole, pairs), (half, _) = correlation(lag), correlation(lag // 2)
    # What a wandering level leaves is smooth, so it holds about one chance in a cycle to agree.
    luck = max(3 / np.sqrt(max(pairs, 1)), 1.2 * np.sqrt(lag / max(pairs, 1)))
    return whole - max(half, 0) if whole > min(luck, 0.9) else 0
