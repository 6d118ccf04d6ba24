"""The formulas that are too long for a metric's entry, or that several share."""

import numpy as np

from etabli.metrics.inputs import ClassCounts, Confusion, Membership, PairCounts, RankedCounts
from etabli.metrics.weighted import ratio

FALSE_ACCUSATIONS = 0.01 + 1e-12  # just past 1%, to be at the top of any vertical step


def accuracy(classes: Confusion) -> np.ndarray:
    return ratio(classes.tp.sum(axis=0), (classes.tp + classes.fn).sum(axis=0))


def f_score(counts: ClassCounts, beta: float) -> np.ndarray:
    hits = (1 + beta**2) * counts.tp
    return ratio(hits, hits + beta**2 * counts.fn + counts.fp, 0)


def roc_area(ranked: RankedCounts) -> np.ndarray:
    """A tie counts half."""
    misordered = np.einsum("lw,lw->w", ranked.found, ranked.fp - ranked.tied / 2)
    return 1 - ratio(misordered, ranked.tp[-1] * ranked.fp[-1])


def average_precision(ranked: RankedCounts) -> np.ndarray:
    precision = ranked.tp / np.maximum(ranked.tp + ranked.fp, 1e-300)
    return ratio(np.einsum("lw,lw->w", ranked.found, precision), ranked.tp[-1])


def cost(counts: ClassCounts) -> np.ndarray | None:
    if counts.costs is None:
        return None
    total = sum(price * getattr(counts, outcome) for outcome, price in counts.costs)
    return ratio(total, counts.tp + counts.fp + counts.fn + counts.tn)


def found_at_top(ranked: RankedCounts, share: float) -> np.ndarray:
    """The share of the positives among the top rows. Rows tied at the cut are taken in part."""
    rows, level = ranked.tp + ranked.fp, ranked.found + ranked.tied
    taken = ratio(share * rows[-1] - (rows - level), level, 0).clip(0, 1)
    return ratio(np.einsum("lw,lw->w", ranked.found, taken), ranked.tp[-1])


def lift(ranked: RankedCounts) -> np.ndarray | None:
    return found_at_top(ranked, ranked.top) / ranked.top if ranked.top else None


def precision_at_top(ranked: RankedCounts) -> np.ndarray | None:
    if (times := lift(ranked)) is None:
        return None
    return times * ratio(ranked.tp[-1], ranked.tp[-1] + ranked.fp[-1])


def gap(rates: np.ndarray) -> np.ndarray:
    """The highest rate less the lowest, among the groups in which the rate is defined."""
    return np.asarray(np.fmax.reduce(rates) - np.fmin.reduce(rates))


def adjusted_rand(pairs: PairCounts) -> np.ndarray:
    expected = ratio(pairs.same_label * pairs.same_cluster, pairs.every)
    return ratio(pairs.both - expected, (pairs.same_label + pairs.same_cluster) / 2 - expected)


def members_found(attack: Membership) -> np.ndarray:
    """The height of the attack's ROC curve at a low false positive rate. Ties are drawn by lot."""
    return np.array(
        [np.interp(FALSE_ACCUSATIONS, own, attack.members_below) for own in attack.unseen_below.T]
    )
