"""Percentile bootstrap intervals, and paired comparisons from the same resamples."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import repeat
from operator import call
from typing import Any

import numpy as np

from etabli.core.threads import one_thread
from etabli.metrics.registry import sign
from etabli.metrics.weighted import Scorer, Scores

CELLS_AT_ONCE = 1_000_000
TIME_BLOCKS, FEWEST_TIME_BLOCKS = 8, 5
BETTER, WORSE, ALIKE = "better", "worse", "not distinguishable"


def resample(
    scorers: dict[str, Scorer], units: np.ndarray, resamples: int, seed: int, threads: int = 1
) -> dict[str, Scores]:
    """Return every scorer's metrics on the same bootstrap resamples.

    Rows that have the same value in `units` are drawn together.
    """
    import pandas as pd

    unit_of_row, distinct = pd.factorize(units)
    rng, count = np.random.default_rng([seed, 3]), len(distinct)
    parts: dict[str, dict[str, list[np.ndarray]]] = {name: defaultdict(list) for name in scorers}
    step = max(CELLS_AT_ONCE // len(units), 8)
    is_long = step < resamples
    with one_thread() if is_long else nullcontext(), ThreadPoolExecutor(threads) as pool:
        map_scorers: Any = pool.map if is_long and threads > 1 else map
        for start in range(0, resamples, step):
            draws = [
                np.bincount(rng.integers(count, size=count), minlength=count)
                for _ in range(min(step, resamples - start))
            ]
            weights = np.stack(draws, axis=1).astype(float)[unit_of_row]
            results = map_scorers(call, scorers.values(), repeat(weights))
            for name, scores in zip(scorers, results, strict=True):
                for metric, values in scores.items():
                    parts[name][metric].append(values)
    return {
        name: {metric: np.concatenate(values) for metric, values in metrics.items()}
        for name, metrics in parts.items()
    }


def cut_time_blocks(times: np.ndarray) -> np.ndarray | None:
    """Return the number of each row's period, cutting the rows into a few long periods.

    Rows that are close in time have correlated errors, so they are resampled together. Return None
    if there are too few distinct times to resample.
    """
    earlier = np.searchsorted(np.sort(times), times)
    blocks = earlier * TIME_BLOCKS // len(times)
    return blocks if len(np.unique(blocks)) >= FEWEST_TIME_BLOCKS else None


def widen_for_few_units(resamples: Scores, scores: dict[str, float], units: int) -> Scores:
    """Widen the resamples around their scores, as Student's t distribution would.

    A bootstrap of only a few units varies too little.
    """
    from scipy.special import ndtri, stdtrit

    factor = stdtrit(units - 1, 0.975) / ndtri(0.975) * np.sqrt(units / (units - 1))
    return {
        name: scores[name] + factor * (values - scores[name]) for name, values in resamples.items()
    }


def interval(values: np.ndarray) -> list[float] | None:
    """Return the middle 95% of the resampled values, skipping NaN, or None if all are NaN."""
    defined = values[~np.isnan(values)]
    return list(map(float, np.percentile(defined, [2.5, 97.5]))) if len(defined) else None


def is_distinguishable(bounds: list[float]) -> bool:
    """Return whether the interval of a difference excludes 0."""
    return bounds[0] > 0 or bounds[1] < 0


def judge_difference(metric: str, bounds: list[float] | None, is_conclusive: bool) -> str:
    """Return whether the first of two models is better, worse or not distinguishable.

    `bounds` is the interval of the first model's score minus the second's.
    """
    if bounds is None or not is_conclusive or not is_distinguishable(bounds):
        return ALIKE
    return BETTER if sign(metric) * bounds[0] > 0 else WORSE


def compare(
    metric: str,
    difference: float,
    bounds: list[float] | None,
    other: str,
    is_conclusive: bool = True,
) -> dict[str, Any]:
    """Return the leaderboard's record of how this model compares with the model `other`.

    `difference` is this model's score minus the other's, and `bounds` is its interval.
    """
    word = judge_difference(metric, bounds, is_conclusive)
    phrase = (
        f"{word} {'from' if word == ALIKE else 'than'}"
        if bounds is not None
        else "not comparable with"
    )
    record = {"with": other, "difference": difference, "interval": bounds}
    return (
        record
        | {"verdict": f"{phrase} {other}"}
        | ({} if is_conclusive else {"too_few_rows": True})
    )
