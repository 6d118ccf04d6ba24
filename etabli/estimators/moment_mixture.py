"""A mixture of spherical Gaussians by the method of moments.

After Hsu and Kakade (2013), with the tensor power method of Anandkumar and others (2014). It
assumes that every component has the same variance in every direction, and that no mean lies in
the flat that the others span. It needs no start and has no local optimum, but it can identify no
more components than the data has dimensions.
"""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logsumexp
from sklearn.base import ClusterMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state

from etabli.core.errors import EtabliError
from etabli.estimators import base

RESTARTS, ITERATIONS = 30, 60


class MomentMixture(ClusterMixin, base.Estimator):
    """Clusters from round Gaussians of one size, by the method of moments.

    Parameters
    ----------
    n_clusters : int, default=2
        At most the number of directions in which the rows vary.
    random_state : int, optional

    Attributes
    ----------
    means_, weights_, labels_ : ndarray

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(2000, 2)) + np.repeat([[2, 2], [8, 8]], 1000, 0)
    >>> np.sort(MomentMixture(2, random_state=0).fit(X).means_[:, 0]).round()
    array([2., 8.])
    """

    takes_sparse = False
    _parameter_constraints: ClassVar = {"n_clusters": base.COUNT}

    def __init__(self, n_clusters: int = 2, random_state: int | None = None) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X, k = self._rows_to_fit(X, ensure_min_samples=2).astype(float), self.n_clusters
        centre = X.mean(axis=0)
        spread, axes = np.linalg.eigh(np.atleast_2d(np.cov(X.T, bias=True)))
        spread, axes = spread[::-1], axes[:, ::-1]
        rank = int((spread > 1e-10 * spread[0]).sum())

        # Second order: k means span k − 1 directions, and the rest of the variance is noise.
        self.variance_ = float(spread[k - 1 : rank].mean()) if k <= rank else np.inf
        signal = spread[: k - 1] - self.variance_
        if k > rank or (signal <= 1e-10 * spread[0]).any():
            raise EtabliError(
                f"n_clusters: the method of moments can't identify {k} components in data that "
                f"varies in {rank} directions (n_features={X.shape[1]}). It needs one for each "
                "component. Ask for fewer, or use gaussian_mixture."
            )
        # Whitened, and with a constant coordinate, the means become orthogonal.
        white = np.column_stack(
            [(X - centre) @ axes[:, : k - 1] / np.sqrt(signal), np.ones(len(X))]
        )
        noise = np.diag(np.append(self.variance_ / signal, 0))

        # Third order: less what the noise adds, the tensor is a sum of k orthogonal cubes.
        tensor = np.stack([(white * column[:, None]).T @ white for column in white.T]) / len(X)
        shift = np.multiply.outer(white.mean(axis=0), noise)
        tensor -= shift + shift.transpose(1, 0, 2) + shift.transpose(1, 2, 0)
        values, vectors = decompose(tensor, check_random_state(self.random_state))

        self.weights_ = values**-2 / (values**-2).sum()
        self.means_ = (
            centre + (values[:, None] * vectors)[:, :-1] * np.sqrt(signal) @ axes[:, : k - 1].T
        )
        self.labels_ = self._log_densities(X).argmax(axis=1)
        return self

    def _log_densities(self, X: np.ndarray) -> np.ndarray:
        squared = euclidean_distances(X, self.means_, squared=True) / self.variance_
        volume = X.shape[1] * np.log(2 * np.pi * self.variance_)
        return np.asarray(np.log(self.weights_) - (squared + volume) / 2)

    def predict(self, X: Any) -> np.ndarray:
        """Give each row its cluster.

        Parameters
        ----------
        X : array of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        return np.asarray(self._log_densities(self._rows_to_score(X)).argmax(axis=1))

    def bic(self, X: Any) -> float:
        parameters = self.means_.size + self.n_clusters
        return float(parameters * np.log(len(X)) - 2 * logsumexp(self._log_densities(X), 1).sum())


def decompose(tensor: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and vectors of a symmetric tensor, by power iteration and deflation."""
    values, vectors = [], []
    for _ in range(len(tensor)):
        tries = rng.normal(size=(RESTARTS, len(tensor)))
        for _ in range(ITERATIONS):
            tries = np.einsum("ijr,rj->ri", tensor @ tries.T, tries)
            tries /= np.linalg.norm(tries, axis=1, keepdims=True)
        heights = np.einsum("ijr,ri,rj->r", tensor @ tries.T, tries, tries)
        value, vector = heights.max(), tries[heights.argmax()]
        tensor = tensor - value * np.einsum("i,j,k", vector, vector, vector)
        values.append(value)
        vectors.append(vector)
    return np.array(values), np.array(vectors)
