"""How far two samples differ, and how often chance would do as much. Both come as counts."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from etabli.metrics.weighted import tally

FEWEST_EXPECTED = 5  # in a cell, for the chi-squared law to hold
CAUTION = 0.1


class Shift(NamedTuple):
    size: float = 0  # from 0 to 1
    p_value: float = 1


def ordered_shift(before: np.ndarray, after: np.ndarray) -> Shift:
    """Kolmogorov and Smirnov's distance. The rank sum joins their test, for a plain move."""
    m, n = before.sum(), after.sum()
    if not m or not n:
        return Shift()
    distance = float(np.abs(before.cumsum() / m - after.cumsum() / n).max())
    both = before + after
    ranks = both.cumsum() - both / 2 - (m + n) / 2
    variance = m * n / (m + n) ** 2 * (both @ ranks**2)
    by_ranks = 2 * stats.norm.sf(abs(after @ ranks) / variance**0.5) if variance else 1
    by_distance = stats.kstwobign.sf(distance * (m * n / (m + n)) ** 0.5)
    return Shift(distance, min(2 * float(min(by_ranks, by_distance)), 1))


def category_shift(before: np.ndarray, after: np.ndarray) -> Shift:
    """The total variation distance. Cells are pooled by both samples' counts, to favour neither."""
    m, n = before.sum(), after.sum()
    if not m or not n:
        return Shift()
    table = np.stack([before, after])[:, np.argsort(before + after, kind="stable")]
    expected = table.sum(axis=0) * min(m, n) / (m + n)
    pooled = max(
        (expected < FEWEST_EXPECTED).sum(), (expected.cumsum() < FEWEST_EXPECTED).sum() + 1
    )
    table = np.column_stack([table[:, :pooled].sum(axis=1), table[:, pooled:]])
    if table.shape[1] < 2:
        return Shift()
    distance = float(np.abs(table[0] / m - table[1] / n).sum() / 2)
    return Shift(distance, float(stats.chi2_contingency(table).pvalue))


def share_shift(before: float, of: float, after: float, among: float) -> Shift:
    """The difference between two shares, with Fisher's test."""
    if not of or not among:
        return Shift()
    table = np.round([[before, of - before], [after, among - after]]).astype(int)
    return Shift(abs(after / among - before / of), float(stats.fisher_exact(table).pvalue))


def independence(values: np.ndarray, groups: np.ndarray) -> float:
    """What a row is worth as a draw: 1, or down to a group's one draw if its rows are alike.

    It is the inverse of the design effect, in the column of `values` that varies most by group.
    """
    sizes = np.bincount(groups)
    varying = values[:, values.std(axis=0) > 0]
    if len(sizes) == len(groups) or not varying.size:
        return 1.0
    sums = tally(groups, len(sizes)) @ (varying - varying.mean(axis=0))
    between = (sums**2 / sizes[:, None]).sum(axis=0) / varying.var(axis=0)
    # Few groups measure it roughly, so the high end of its range is taken.
    effect = between.max() / stats.chi2.ppf(CAUTION, max(len(sizes) - 1, 1))
    return float(1 / np.clip(effect, 1, len(groups) / len(sizes)))
