"""k-medoids clustering, by PAM with the eager swaps of FasterPAM (Schubert and Rousseeuw, 2021)."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min
from sklearn.utils import check_random_state

from etabli.estimators import base


class KMedoids(ClusterMixin, base.Estimator):
    """Clustering in which the centre of each cluster, its medoid, is an actual row.

    Parameters
    ----------
    n_clusters : int, default=3
        The number of clusters.
    metric : {"euclidean", "manhattan"}, default="euclidean"
        The distance between two rows.
    max_rows : int, default=1500
        Each start searches for medoids in a random sample of at most this many rows, which limits
        the size of the distance matrix.
    n_init : int, default=3
        The number of random starts. The medoids with the smallest total distance to all the rows
        are kept.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, features)
        The medoids.
    medoid_indices_ : ndarray of shape (n_clusters,)
        The position of each medoid among the training rows.
    labels_ : ndarray of shape (rows,)
        The cluster of each training row.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.array([[0, 0], [0, 1], [1, 0], [8, 8], [8, 9], [9, 8]])
    >>> sorted(KMedoids(2, random_state=0).fit(X).cluster_centers_.tolist())
    [[0.0, 0.0], [8.0, 8.0]]
    """

    _parameter_constraints: ClassVar = {
        "n_clusters": base.COUNT,
        "metric": base.one_of("euclidean", "manhattan"),
        "max_rows": base.COUNT,
        "n_init": base.COUNT,
    }

    def __init__(
        self,
        n_clusters: int = 3,
        metric: str = "euclidean",
        max_rows: int = 1500,
        n_init: int = 3,
        random_state: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.max_rows = max_rows
        self.n_init = n_init
        self.random_state = random_state

    def cost_notice(self, rows: int) -> str | None:
        """Return a note if this many rows would be sampled, and otherwise None."""
        if rows > self.max_rows:
            return (
                f"the medoids are chosen from samples of {self.max_rows:,} rows, to save time and "
                "memory. Raise max_rows to use more."
            )
        return None

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._rows_to_fit(X, ensure_min_samples=self.n_clusters)
        rng, self.inertia_ = check_random_state(self.random_state), np.inf
        for _ in range(self.n_init):
            sample = rng.permutation(X.shape[0])[: max(self.max_rows, self.n_clusters)]
            distances = pairwise_distances(X[sample].astype(float), metric=self.metric)
            medoids = sample[
                swap(distances, _draw_initial_medoids(distances, self.n_clusters, rng))
            ]
            labels, nearest = pairwise_distances_argmin_min(X, X[medoids], metric=self.metric)
            if nearest.sum() < self.inertia_:
                self.medoid_indices_, self.cluster_centers_ = medoids, X[medoids]
                self.labels_, self.inertia_ = labels, float(nearest.sum())
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's cluster, which is that of the nearest medoid.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        X = self._rows_to_score(X)
        return np.asarray(
            pairwise_distances_argmin_min(X, self.cluster_centers_, metric=self.metric)[0]
        )


def _draw_initial_medoids(
    distances: np.ndarray, count: int, rng: np.random.RandomState
) -> np.ndarray:
    """Return the indices of initial medoids that tend to be far apart.

    Each is drawn with a probability proportional to its distance from those already chosen.
    """
    medoids = [rng.randint(len(distances))]
    while len(medoids) < count:
        weights = distances[medoids].min(axis=0) + 1e-12
        weights[medoids] = 0
        medoids.append(rng.choice(len(distances), p=weights / weights.sum()))
    return np.array(medoids)


def swap(distances: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    """Return improved medoids, for which no single swap lowers the total distance.

    A medoid is swapped for another row as soon as that lowers the total distance.
    """
    if len(medoids) == 1:
        return np.array([distances.sum(axis=1).argmin()])
    medoids, size = medoids.copy(), len(distances)
    candidate, untried = 0, size
    while untried:
        labels = distances[medoids].argmin(axis=0)
        nearest, second = np.partition(distances[medoids], 1, axis=0)[:2]
        for _ in range(untried):
            to_candidate, candidate, untried = (
                distances[candidate],
                (candidate + 1) % size,
                untried - 1,
            )
            # One pass evaluates all k swaps. The gain from adding the candidate is the same for
            # each. The loss is what the rows of the removed medoid add to the total distance.
            with_candidate = np.minimum(to_candidate, nearest)
            losses = np.bincount(
                labels, np.minimum(to_candidate, second) - with_candidate, len(medoids)
            )
            if (with_candidate - nearest).sum() + losses.min() < -1e-10:
                medoids[losses.argmin()], untried = (candidate - 1) % size, size
                break
    return medoids
