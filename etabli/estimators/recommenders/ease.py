"""EASE, the linear model of Steck (2019) that predicts each item from all the others."""

from typing import Any, ClassVar

import numpy as np
from scipy import linalg

from etabli.estimators import base
from etabli.estimators.recommenders.base import CELLS_AT_ONCE, PERSONAL, Recommender

MOST_ITEMS = 10_000


class EASE(Recommender):
    """A recommender that fits one ridge regression for each item, all in one matrix inversion.

    Parameters
    ----------
    alpha : float, default=500.0
        The strength of the L2 penalty.
    max_items : int, default=10000
        The largest catalogue that is accepted. The model takes 4 bytes for each pair of items,
        and its fit about three times that.
    half_life : float or None, default=1.0
        The age at which a training row counts half, as a share of the training period.
    history_half_life : float or None, default=1.0
        The same for the history of the user whose list is made.
    trend : float, default=1.0
        How strongly an item's score follows its recent growth in popularity.
    repeat_weight : float, default=1.0
        With `data.reorders`, the weight of the user's own items.

    Examples
    --------
    >>> from etabli.data.interactions.catalogue import Interactions
    >>> X = Interactions.from_matrix([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 0]])
    >>> scores = EASE(alpha=1).fit(X).rank(X, reorders=False)
    >>> int(scores[3].argmax())  # the best item for the last user
    1
    """

    _parameter_constraints: ClassVar = PERSONAL | {"alpha": base.POSITIVE, "max_items": base.COUNT}

    def __init__(
        self,
        alpha: float = 500.0,
        max_items: int = MOST_ITEMS,
        half_life: float | None = 1.0,
        history_half_life: float | None = 1.0,
        trend: float = 1.0,
        repeat_weight: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.max_items = max_items
        self.half_life = half_life
        self.history_half_life = history_half_life
        self.trend = trend
        self.repeat_weight = repeat_weight

    def learn(self, strengths: Any) -> None:
        """Solve for the weights between items, with zeros on the diagonal."""
        by_item, items = strengths.T.tocsr(), strengths.shape[1]
        gram, size = np.empty((items, items), np.float32), max(CELLS_AT_ONCE // items, 1)
        for start in range(0, items, size):
            gram[start : start + size] = (by_item[start : start + size] @ strengths).toarray()
        gram.flat[:: items + 1] += self.alpha
        inverse = linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
        inverse /= -inverse.diagonal().copy()
        np.fill_diagonal(inverse, 0)
        self.weights_ = np.ascontiguousarray(inverse)

    def score_items(self, histories: Any) -> np.ndarray:
        """Return each item's regression on the user's items."""
        return np.asarray(histories @ self.weights_)
