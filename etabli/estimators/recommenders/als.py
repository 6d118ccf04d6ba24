"""Matrix factorisation by alternating least squares (Hu, Koren and Volinsky, 2008)."""

from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from etabli.core.threads import one_thread
from etabli.estimators import base
from etabli.estimators.recommenders.base import PERSONAL, Recommender

NOISE_SHARE = 0.75


class ALS(Recommender):
    """A recommender that gives each item and each user a few factors. Only its fit needs implicit.

    Parameters
    ----------
    factors : int, default=64
        The number of factors.
    regularization : float or "auto", default="auto"
        The strength of the L2 penalty. With "auto", it follows the numbers of interactions of each
        user and each item, since a penalty that suits a large table leaves nothing of a small one.
    confidence : float, default=3.0
        How much more an interaction counts than the absence of one.
    iterations : int, default=15
        The number of times that the users' and the items' factors are solved for in turn.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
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
    >>> scores = ALS(factors=2, regularization=0.1, random_state=0).fit(X).rank(X, reorders=False)
    >>> int(scores[3].argmax())  # the best item for the last user
    1
    """

    _parameter_constraints: ClassVar = PERSONAL | {
        "factors": base.COUNT,
        "regularization": base.POSITIVE + base.one_of("auto"),
        "confidence": base.POSITIVE,
        "iterations": base.COUNT,
    }

    def __init__(
        self,
        factors: int = 64,
        regularization: float | str = "auto",
        confidence: float = 3.0,
        iterations: int = 15,
        random_state: int | None = None,
        half_life: float | None = 1.0,
        history_half_life: float | None = 1.0,
        trend: float = 1.0,
        repeat_weight: float = 1.0,
    ) -> None:
        self.factors = factors
        self.regularization = regularization
        self.confidence = confidence
        self.iterations = iterations
        self.random_state = random_state
        self.half_life = half_life
        self.history_half_life = history_half_life
        self.trend = trend
        self.repeat_weight = repeat_weight

    def learn(self, strengths: Any) -> None:
        """Fit the factors, and keep only those of the items."""
        from implicit.cpu.als import AlternatingLeastSquares

        confidences = sparse.csr_matrix(strengths, copy=True)
        confidences.eliminate_zeros()
        penalty = self._choose_penalty(confidences)
        confidences.data = 1 + self.confidence * confidences.data
        with one_thread():
            model = AlternatingLeastSquares(
                self.factors,
                penalty,
                iterations=self.iterations,
                num_threads=1,
                random_state=self.random_state,
            )
            model.fit(confidences, show_progress=False)
        self.factors_ = np.array(model.item_factors)
        self.products_ = self.factors_.T @ self.factors_ + penalty * np.eye(self.factors)

    def _choose_penalty(self, strengths: Any) -> float:
        """Return `regularization`, or a penalty that removes most of what chance would give.

        The penalty removes the factors whose singular value is below it, and `noise` is about the
        largest singular value of a random matrix with as many interactions.
        """
        if not isinstance(self.regularization, str):
            return self.regularization
        sides = (np.count_nonzero(strengths.getnnz(axis)) for axis in (0, 1))
        count = strengths.nnz
        noise = strengths.data.mean() * sum(np.sqrt(count / side) for side in sides) if count else 1
        return float(NOISE_SHARE * (1 + self.confidence) * noise)

    def score_items(self, histories: Any) -> np.ndarray:
        """Solve for each user's factors as the fit does, and multiply them by the items'."""
        users = np.zeros((histories.shape[0], self.factors), np.float32)
        for user, (low, high) in enumerate(pairwise(histories.indptr)):
            own, extra = (
                self.factors_[histories.indices[low:high]],
                self.confidence * histories.data[low:high],
            )
            pull = own.T @ (np.minimum(extra, 1) + extra)
            users[user] = np.linalg.solve(self.products_ + (own.T * extra) @ own, pull)
        return np.asarray(users @ self.factors_.T)
