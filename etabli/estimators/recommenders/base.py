"""What all recommenders share: recent popularity, the fading of old rows, and the ranking."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from etabli.core.terminal import progress
from etabli.data.interactions.catalogue import Interactions
from etabli.estimators import base
from etabli.estimators.sklearn_internals import check_parameters

MOST_ITEMS = 100  # the best items that are kept for each user, and that an ensemble blends
CELLS_AT_ONCE = 4_000_000
TIE_BREAK = 1e-3  # the share of popularity in a score, which orders items that are otherwise alike
# Popularity fades by the half-life that best foretells the latest rows. Both are shares of the
# training period, and None stands for no fading.
HALF_LIVES, LATEST = (None, 0.3, 0.1, 0.03, 0.01), 0.05
HALF_LIFE = [*base.POSITIVE, None]
PERSONAL = {
    "half_life": HALF_LIFE,
    "history_half_life": HALF_LIFE,
    "trend": base.NOT_NEGATIVE,
    "repeat_weight": base.NOT_NEGATIVE,
}


def count_users(X: Interactions, half_life: float | None, older_than: float = -1) -> np.ndarray:
    """Count each item's users, of whom the earlier ones count less."""
    is_counted = (X.ages > older_than) & (X.strengths.data > 0)
    shares = np.exp2(-(X.ages - max(older_than, 0)).clip(0) / half_life) if half_life else 1.0
    return np.bincount(X.strengths.indices, is_counted * shares, X.strengths.shape[1])


def choose_half_life(X: Interactions) -> float | None:
    """Return the half-life of popularity under which the latest interactions are the likeliest."""
    latest = count_users(X, None) - count_users(X, None, LATEST)

    def measure_likelihood(half_life: float | None) -> float:
        """Return the log-likelihood of the latest interactions, given the earlier ones."""
        counts = count_users(X, half_life, LATEST)
        counts = counts + max(0.1 * counts.mean(), 1e-9)  # a new item has a chance too
        return float(latest @ np.log(counts / counts.sum()))

    return max(HALF_LIVES, key=measure_likelihood)


class Recommender(base.Estimator):
    """The base of recommenders. A subclass implements `learn` and `score_items`."""

    half_life: float | None = None
    history_half_life: float | None = None
    trend = repeat_weight = 0.0

    def fit(self, X: Interactions, y: Any = None) -> Self:
        """Learn from a matrix of users by items.

        Parameters
        ----------
        X : Interactions
            What each user has chosen, and how long ago.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted recommender.
        """
        check_parameters(self)
        recent = count_users(X, self._choose_popularity_half_life(X))
        self.is_known_ = np.bincount(X.strengths.indices, minlength=len(recent)) > 0
        self.popularity_ = (recent / (recent.max() or 1) + 1e-9).astype(np.float32)
        # How much more popular an item is now than in the rows as the model weighs them.
        usual = count_users(X, self.half_life)
        growth = (recent / (recent.mean() or 1) + 0.1) / (usual / (usual.mean() or 1) + 0.1)
        self.boosts_ = (growth**self.trend).astype(np.float32)
        self.learn(X.fade(self.half_life))
        return self

    def _choose_popularity_half_life(self, X: Interactions) -> float | None:
        """Return the half-life of recent popularity."""
        return choose_half_life(X)

    def learn(self, strengths: Any) -> None:
        """Learn how items go together, from a sparse matrix of users by items."""

    def score_items(self, histories: Any) -> np.ndarray:
        """Return a dense matrix with every item's score, for each row of sparse histories."""
        return np.zeros(histories.shape, np.float32)

    def rank(self, X: Interactions, reorders: bool) -> Any:
        """Return a sparse matrix of each user's best items, whose scores go up to 1.

        Every item of the catalogue is scored. Unless `reorders`, the user's own are left out.
        """
        histories, (users, items) = X.fade(self.history_half_life, by_user=True), X.strengths.shape
        starts, parts = range(0, users, size := max(CELLS_AT_ONCE // items, 1)), []
        filler = np.where(self.is_known_, TIE_BREAK * self.popularity_, -np.inf).astype(np.float32)
        for start in progress(starts, len(starts), "Lists") if len(starts) > 1 else starts:
            block = histories[start : start + size]
            own = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr)), block.indices
            scores = np.asarray(self.score_items(block), np.float32)
            np.maximum(scores, 0, out=scores)
            scores *= self.boosts_
            scores[own] *= reorders
            _scale_to_one(scores)
            if reorders:
                strongest = block.max(axis=1).toarray().ravel().clip(1e-30)
                scores[own] += self.repeat_weight * block.data / strongest[own[0]]
            scores += filler
            if not reorders:
                scores[own] = 0
            parts.append(_keep_best(scores))
        return sparse.vstack(parts or [histories], "csr")


def _scale_to_one(scores: np.ndarray) -> None:
    """Divide each row by its highest score, in place."""
    scores /= scores.max(axis=1, keepdims=True).clip(1e-30)


def _keep_best(scores: np.ndarray) -> Any:
    """Return a sparse matrix of the highest positive scores of each row, scaled up to 1."""
    count = min(MOST_ITEMS, scores.shape[1])
    # Those that tie for the last place are all kept at first, so that the choice among them does
    # not depend on the processor's way of partitioning.
    least = np.partition(scores, -count, axis=1)[:, -count].clip(np.finfo(np.float32).tiny)
    rows, items = np.nonzero(scores >= least[:, None])
    order = np.lexsort((-(values := scores[rows, items]), rows))
    firsts = np.searchsorted(rows, rows)
    kept = order[np.arange(len(rows)) - firsts < count]
    scaled = values[kept] / values[order[firsts[kept]]]
    return sparse.csr_matrix((scaled, (rows[kept], items[kept])), scores.shape)


class RecentPopularity(Recommender):
    """A recommender of the items that the most users have chosen lately.

    Parameters
    ----------
    recency : float or "auto", default="auto"
        The age at which an interaction counts half, as a share of the training period. With "auto",
        it is chosen by how well it foretells the latest training rows.

    Examples
    --------
    >>> X = Interactions.from_matrix([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 0]])
    >>> scores = RecentPopularity().fit(X).rank(X, reorders=False)
    >>> int(scores[3].argmax())  # the best item for the last user
    1
    """

    _parameter_constraints: ClassVar = {"recency": base.POSITIVE + base.one_of("auto")}

    def __init__(self, recency: float | str = "auto") -> None:
        self.recency = recency

    def _choose_popularity_half_life(self, X: Interactions) -> float | None:
        """Return `recency`, or the half-life that suits the rows."""
        return choose_half_life(X) if isinstance(self.recency, str) else self.recency
