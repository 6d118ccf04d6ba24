"""The formulas that are too long for a metric's entry, or that several metrics share."""

import numpy as np

from etabli.metrics.inputs import ClassCounts, Confusion, Membership, PairCounts, RankedCounts
from etabli.metrics.weighted import ratio

# The false positive rate at which the membership attack is measured. It is just above 1%, so that
# it falls at the top of any vertical step of the ROC curve.
FALSE_ACCUSATIONS = 0.01 + 1e-12


def accuracy(classes: Confusion) -> np.ndarray:
    """Return the share of rows whose class is predicted correctly."""
    return ratio(classes.tp.sum(axis=0), (classes.tp + classes.fn).sum(axis=0))


def f_score(counts: ClassCounts, beta: float) -> np.ndarray:
    """Return the F-beta score, or 0 if no row is positive or predicted positive."""
    hits = (1 + beta**2) * counts.tp
    return ratio(hits, hits + beta**2 * counts.fn + counts.fp, 0)


def roc_area(ranked: RankedCounts) -> np.ndarray:
    """Return the area under the ROC curve. A tie between a positive and a negative counts half."""
    misordered = np.einsum("lw,lw->w", ranked.found, ranked.fp - ranked.tied / 2)
    return 1 - ratio(misordered, ranked.tp[-1] * ranked.fp[-1])


def average_precision(ranked: RankedCounts) -> np.ndarray:
    """Return the precision at each positive row's score, averaged over the positive rows."""
    precision = ranked.tp / np.maximum(ranked.tp + ranked.fp, 1e-300)
    return ratio(np.einsum("lw,lw->w", ranked.found, precision), ranked.tp[-1])


def cost(counts: ClassCounts) -> np.ndarray | None:
    """Return the mean cost of a row, or None if no costs are set."""
    if counts.costs is None:
        return None
    total = sum(price * getattr(counts, outcome) for outcome, price in counts.costs)
    return ratio(total, counts.tp + counts.fp + counts.fn + counts.tn)


def recall_at_top(ranked: RankedCounts, share: float) -> np.ndarray:
    """Return the recall within the highest-scored `share` of the rows.

    Rows that are tied at the cut count in part.
    """
    rows, level = ranked.tp + ranked.fp, ranked.found + ranked.tied
    taken = ratio(share * rows[-1] - (rows - level), level, 0).clip(0, 1)
    return ratio(np.einsum("lw,lw->w", ranked.found, taken), ranked.tp[-1])


def lift(ranked: RankedCounts) -> np.ndarray | None:
    """Return the top rows' recall divided by their share of all rows, or None without `top`."""
    return recall_at_top(ranked, ranked.top) / ranked.top if ranked.top else None


def precision_at_top(ranked: RankedCounts) -> np.ndarray | None:
    """Return the share of the top rows that are positive, or None without `top`."""
    if (times := lift(ranked)) is None:
        return None
    return times * ratio(ranked.tp[-1], ranked.tp[-1] + ranked.fp[-1])


def gap(rates: np.ndarray) -> np.ndarray:
    """Return the highest rate minus the lowest, among the groups in which it is defined."""
    return np.asarray(np.fmax.reduce(rates) - np.fmin.reduce(rates))


def adjusted_rand(pairs: PairCounts) -> np.ndarray:
    """Return the adjusted Rand index from counts of pairs of rows."""
    expected = ratio(pairs.same_label * pairs.same_cluster, pairs.every)
    return ratio(pairs.both - expected, (pairs.same_label + pairs.same_cluster) / 2 - expected)


def membership_tpr(attack: Membership) -> np.ndarray:
    """Return the membership attack's true positive rate at a false positive rate of 1%.

    The ROC curve is interpolated, which amounts to breaking ties at random.
    """
    return np.array(
        [
            np.interp(FALSE_ACCUSATIONS, false_positive_rates, attack.members_below)
            for false_positive_rates in attack.unseen_below.T
        ]
    )


def compute_gains(hits: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the nDCG of each list. `hits` marks its places that hold one of the `chosen` items."""
    discounts = 1 / np.log2(np.arange(hits.shape[-1]) + 2)
    return np.asarray(hits @ discounts / discounts.cumsum()[np.minimum(chosen, len(discounts)) - 1])
