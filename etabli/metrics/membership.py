"""The membership inference attack: telling training rows from unseen rows by their loss."""

import numpy as np

from etabli.metrics.inputs import Membership
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer, Scores, accumulate_weights, ratio, tally

# The number of loss levels on the attack's ROC curve. Most are placed among the lowest losses,
# where an attacker is surest.
MOST_LEVELS = 200


def make_membership_scorer(
    member_losses: np.ndarray, unseen_losses: np.ndarray, member_weights: np.ndarray | None = None
) -> Scorer:
    """Return a scorer of membership_auc and membership_tpr, from the losses of two sets of rows.

    The attack guesses that a row with a low loss was in the training set. The scorer's weights
    apply to the unseen rows.
    """
    members, below = accumulate_weights(member_losses, member_weights)
    sides = (below[np.searchsorted(members, unseen_losses, side)] for side in ("left", "right"))
    share_lower = ratio(sum(sides), 2 * below[-1])
    cuts = np.quantile(unseen_losses, np.linspace(0, 1, MOST_LEVELS) ** 3, method="lower")
    cuts = np.unique([*np.nextafter(cuts, -np.inf), *cuts, np.inf])
    members_below = ratio(below[np.searchsorted(members, cuts, "right")], below[-1])
    at_each_cut = tally(np.searchsorted(cuts, unseen_losses).clip(max=len(cuts) - 1), len(cuts))

    def score(weights: np.ndarray) -> Scores:
        """Return the attack's metrics under each weighting of the unseen rows."""
        unseen = (at_each_cut @ weights).cumsum(axis=0)
        return measure(Membership(weights, share_lower, members_below, ratio(unseen, unseen[-1])))

    return score
