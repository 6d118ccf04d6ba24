"""How well a model's loss tells its training rows from rows that it has not seen."""

import numpy as np

from etabli.metrics.inputs import Membership
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scorer


def membership_scorer(member_losses: np.ndarray, unseen_losses: np.ndarray) -> Scorer:
    """The chance that a training row has a lower loss than an unseen one. 0.5 reveals nothing."""
    members = np.sort(member_losses)
    sides = (np.searchsorted(members, unseen_losses, side) for side in ("left", "right"))
    share_lower = sum(sides) / (2 * len(members))
    return lambda weights: measure(Membership(weights, np.asarray(share_lower)))
