"""Tests of drift: how far two samples differ, and whether chance could explain it.

Both samples are given as counts.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which loads its slow `stats` only when that is first used

from etabli.metrics.weighted import tally

FEWEST_EXPECTED = 5  # the expected count that a cell needs for the chi-squared test to be valid
CAUTION = 0.1


class Shift(NamedTuple):
    """The size of a difference between two samples, and its p-value."""

    size: float = 0  # from 0 to 1
    p_value: float = 1


def measure_ordered_shift(before: np.ndarray, after: np.ndarray) -> Shift:
    """Return the Kolmogorov-Smirnov distance between two histograms, with a p-value.

    The p-value combines that test with a rank-sum test, which is better at finding a plain shift.
    """
    m, n = before.sum(), after.sum()
    if not m or not n:
        return Shift()
    distance = float(np.abs(before.cumsum() / m - after.cumsum() / n).max())
    both = before + after
    ranks = both.cumsum() - both / 2 - (m + n) / 2
    variance = m * n / (m + n) ** 2 * (both @ ranks**2)
    by_ranks = 2 * scipy.stats.norm.sf(abs(after @ ranks) / variance**0.5) if variance else 1
    by_distance = scipy.stats.kstwobign.sf(distance * (m * n / (m + n)) ** 0.5)
    return Shift(distance, min(2 * float(min(by_ranks, by_distance)), 1))


def measure_category_shift(before: np.ndarray, after: np.ndarray) -> Shift:
    """Return the total variation distance between two samples, with a chi-squared p-value.

    Rare categories are pooled by their counts in both samples together, to favour neither.
    """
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
    return Shift(distance, float(scipy.stats.chi2_contingency(table).pvalue))


def measure_share_shift(
    before: float, before_total: float, after: float, after_total: float
) -> Shift:
    """Return the absolute difference between two shares, with the p-value of Fisher's test.

    The shares are `before` out of `before_total`, and `after` out of `after_total`.
    """
    if not before_total or not after_total:
        return Shift()
    table = np.round([[before, before_total - before], [after, after_total - after]]).astype(int)
    return Shift(
        abs(after / after_total - before / before_total),
        float(scipy.stats.fisher_exact(table).pvalue),
    )


def measure_independence(values: np.ndarray, groups: np.ndarray) -> float:
    """Return the effective sample size per row, when rows come in groups.

    It is 1 for independent rows, and falls to one row per group if a group's rows are alike. It is
    the inverse of the design effect, in the column of `values` that varies most by group.
    """
    sizes = np.bincount(groups)
    varying = values[:, values.std(axis=0) > 0]
    if len(sizes) == len(groups) or not varying.size:
        return 1.0
    sums = tally(groups, len(sizes)) @ (varying - varying.mean(axis=0))
    between = (sums**2 / sizes[:, None]).sum(axis=0) / varying.var(axis=0)
    # Few groups give a rough estimate, so the upper end of its confidence interval is used.
    effect = between.max() / scipy.stats.chi2.ppf(CAUTION, max(len(sizes) - 1, 1))
    return float(1 / np.clip(effect, 1, len(groups) / len(sizes)))
