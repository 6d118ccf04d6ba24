"""How well a model's loss tells its training rows from rows that it has not seen."""

import numpy as np

from etabli.metrics.inputs import Membership
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer, ratio, weight_below


def membership_scorer(
    member_losses: np.ndarray, unseen_losses: np.ndarray, member_weights: np.ndarray | None = None
) -> Scorer:
    """The chance that a training row has a lower loss than an unseen one. 0.5 reveals nothing."""
    members, below = weight_below(member_losses, member_weights)
    sides = (below[np.searchsorted(members, unseen_losses, side)] for side in ("left", "right"))
    share_lower = ratio(sum(sides), 2 * below[-1])
    return lambda weights: measure(Membership(weights, share_lower))
