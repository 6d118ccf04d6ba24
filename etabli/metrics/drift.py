"""How far two samples differ, and how often chance would do as much. Both come as counts."""

from typing import NamedTuple

import numpy as np
from scipy import stats

FEWEST_EXPECTED = 5  # in a cell, for the chi-squared law to hold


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
