"""Forecasts for series that have no history, from the series that are most like them."""

import numpy as np
import pandas as pd

from etabli.data.series.description import Series
from etabli.tasks.forecasting.bands import NEW

FEWEST_PEERS, FEWEST_RECENT_STEPS, LONGEST_PATTERN = 3, 13, 24
MOST_CATEGORIES, PENALTY = 24, 1.0
CHANGE_PER_DEVIATION = 1.13  # a spread is a mean absolute change, which is this many deviations


def forecast_new_series(asked: pd.DataFrame, history: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Return a line for each asked row, as `measure_scales` does, with its `prediction`.

    A new series gets the recent mean of its peers, which share the most of its keys and static
    covariates. Known covariates and a short season move it as they moved the recent values of all
    series.
    """
    steps = series.steps(history)
    window = max(FEWEST_RECENT_STEPS, 3 * series.season * (series.season <= LONGEST_PATTERN))
    is_observed = history[series.target].notna().to_numpy()
    recent = history[is_observed & (steps > steps[is_observed].max() - window)]
    is_active = (recent[series.target] != 0).groupby(series.codes(recent)).transform("any")
    recent = recent[is_active.to_numpy()] if is_active.any() else recent
    codes, values = series.codes(recent), recent[series.target].to_numpy()
    recent_factors, factors = _estimate_factors(recent, asked, series)
    adjusted = pd.Series(values / recent_factors).groupby(codes)
    levels, variances = adjusted.mean().to_numpy(), adjusted.var(ddof=0).to_numpy()
    runs = series.codes(asked)
    candidates, newcomers = (
        rows.iloc[np.unique(numbers, return_index=True)[1]]
        for rows, numbers in ((recent, codes), (asked, runs))
    )
    peers = _find_peers(newcomers, candidates, series)
    means = np.array([levels[chosen].mean() for chosen in peers])
    deviations = np.sqrt([levels[chosen].var() + variances[chosen].mean() for chosen in peers])
    return pd.DataFrame(
        {
            "ahead": pd.Series(runs).groupby(runs).cumcount() + 1,
            "run": runs,
            "naive_error": np.nan,
            "spread": CHANGE_PER_DEVIATION * deviations[runs] * factors,
            "seasonal_change": CHANGE_PER_DEVIATION * deviations[runs] * factors,
            "floor": 0.0 if values.min() >= 0 or series.gaps == "zero" else -np.inf,
            "level": np.nan,
            "history": NEW,
            "group": NEW,
            "prediction": means[runs] * factors,
        }
    )


def _find_peers(
    newcomers: pd.DataFrame, candidates: pd.DataFrame, series: Series
) -> list[np.ndarray]:
    """Return for each newcomer the positions of the nearest few candidates, with any that tie.

    A category that differs counts 1, and a number counts by its share of the candidates' range.
    """
    columns = []
    for name in dict.fromkeys([*series.keys, *series.static]):
        if name in newcomers and name in candidates:
            both = pd.concat([candidates[name], newcomers[name]])
            if is_number := both.dtype.kind == "f":
                numbers = both.to_numpy() / (np.nan_to_num(both.max() - both.min()) or 1)
            else:
                numbers = pd.factorize(both, use_na_sentinel=False)[0]
            columns.append((is_number, *np.split(numbers, [len(candidates)])))
    peers = []
    for position in range(len(newcomers)):
        distances = np.zeros(len(candidates))
        for is_number, theirs, ours in columns:
            gaps = np.abs(theirs - ours[position])
            distances += np.nan_to_num(gaps, nan=1) if is_number else gaps > 0
        farthest = np.sort(distances)[:FEWEST_PEERS][-1]
        peers.append(np.flatnonzero(distances <= farthest))
    return peers


def _estimate_factors(
    recent: pd.DataFrame, asked: pd.DataFrame, series: Series
) -> tuple[np.ndarray, np.ndarray]:
    """Return the factor by which covariates and season multiply each recent and each asked row."""
    both, codes = pd.concat([recent, asked], ignore_index=True), series.codes(recent)
    columns = [np.empty((len(both), 0))]
    covariates = [both[name] for name in series.known]
    if 1 < series.season <= LONGEST_PATTERN:
        covariates.append(pd.Series(series.steps(both) % series.season))
    for column in covariates:
        if column.dtype.kind == "f":
            columns.append(column.fillna(column.mean()).fillna(0).to_numpy()[:, None])
        else:
            commonest = column.value_counts().index[:MOST_CATEGORIES]
            columns.append(np.asarray(column.to_numpy()[:, None] == commonest.to_numpy(), float))
    X, values = np.hstack(columns), recent[series.target]
    means = values.groupby(codes).transform("mean").to_numpy()
    if not X.shape[1] or (means <= 0).mean() > 0.5:
        return np.ones(len(recent)), np.ones(len(asked))
    # Only differences within a series count, so that a high price is not taken for a large product.
    series_means = pd.DataFrame(X).groupby(series.codes(both)).transform("mean").to_numpy()
    centred = (X - series_means)[: len(recent)][means > 0]
    units = np.where(centred.std(axis=0) > 1e-9, centred.std(axis=0), np.inf)
    centred, relative = centred / units, values.to_numpy()[means > 0] / means[means > 0] - 1
    slopes = np.linalg.solve(
        centred.T @ centred + PENALTY * np.eye(len(units)), centred.T @ relative
    )
    is_flag = ((X == 0) | (X == 1)).all(axis=0)
    usual = np.where(is_flag, X[: len(recent)].mean(axis=0), series_means)
    factors = (1 + (X - usual) / units @ slopes).clip(0.1, 10)
    return factors[: len(recent)], factors[len(recent) :]
