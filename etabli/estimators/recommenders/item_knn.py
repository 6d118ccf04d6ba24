"""Item-based nearest neighbours."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from etabli.core.terminal import progress
from etabli.estimators import base
from etabli.estimators.recommenders.base import CELLS_AT_ONCE, PERSONAL, Recommender


class ItemNeighbours(Recommender):
    """A recommender of the items whose users are most like those of the user's own items.

    Parameters
    ----------
    n_neighbors : int, default=30
        The number of similar items that are kept for each item.
    shrinkage : float, default=10.0
        A term in the denominator of the cosine similarity, which distrusts items with few users.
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
    >>> scores = ItemNeighbours().fit(X).rank(X, reorders=False)
    >>> int(scores[3].argmax())  # the best item for the last user
    1
    """

    _parameter_constraints: ClassVar = PERSONAL | {
        "n_neighbors": base.COUNT,
        "shrinkage": base.NOT_NEGATIVE,
    }

    def __init__(
        self,
        n_neighbors: int = 30,
        shrinkage: float = 10.0,
        half_life: float | None = 1.0,
        history_half_life: float | None = 1.0,
        trend: float = 1.0,
        repeat_weight: float = 1.0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage
        self.half_life = half_life
        self.history_half_life = history_half_life
        self.trend = trend
        self.repeat_weight = repeat_weight

    def learn(self, strengths: Any) -> None:
        """Keep each item's nearest neighbours by cosine similarity, computed a block at a time."""
        # A user with very many items says little about any two of them.
        sizes = np.sqrt(np.diff(strengths.indptr).clip(1))
        strengths = sparse.diags(np.sqrt(sizes.mean() / sizes).astype(np.float32)) @ strengths
        by_item, items = strengths.T.tocsr(), strengths.shape[1]
        norms = np.sqrt(np.asarray(by_item.power(2).sum(axis=1))).ravel()
        starts, blocks = range(0, items, size := max(CELLS_AT_ONCE // items, 1)), []
        for start in progress(starts, len(starts), "Neighbours"):
            block = by_item[start : start + size] @ strengths
            rows = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
            block.data /= norms[start + rows] * norms[block.indices] + self.shrinkage + 1e-30
            block.data[start + rows == block.indices] = 0
            for low, high in zip(block.indptr[:-1], block.indptr[1:], strict=True):
                if len(similarities := block.data[low:high]) > self.n_neighbors:
                    least = np.partition(similarities, -self.n_neighbors)[-self.n_neighbors]
                    similarities[similarities < least] = 0
            block.eliminate_zeros()
            blocks.append(block.copy())  # which frees the rest
        self.similarities_ = sparse.vstack(blocks, "csr")

    def score_items(self, histories: Any) -> np.ndarray:
        """Return the sum of each item's similarities to the user's items."""
        return np.asarray((histories @ self.similarities_).toarray())
