"""A mixture of spherical Gaussians, fitted by the method of moments.

It follows Hsu and Kakade (2013), with the tensor power method of Anandkumar and others (2014). It
assumes that every component has the same variance in every direction, and that no mean lies in the
affine subspace that the others span. It needs no initial guess and has no local optimum, but it
cannot identify more components than the data has dimensions.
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
    """Clustering with spherical Gaussians of equal variance, fitted by the method of moments.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters. It cannot exceed the number of independent directions in which the
        rows vary.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.

    Attributes
    ----------
    means_ : ndarray of shape (n_clusters, features)
        The centre of each cluster.
    weights_ : ndarray of shape (n_clusters,)
        Each cluster's share of the mixture.
    labels_ : ndarray of shape (rows,)
        The cluster of each training row.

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
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(X.T, bias=True)))
        variances, axes = variances[::-1], axes[:, ::-1]
        rank = int((variances > 1e-10 * variances[0]).sum())

        # Second moments: the k means span k − 1 directions, and the rest of the variance is noise.
        self.variance_ = float(variances[k - 1 : rank].mean()) if k <= rank else np.inf
        signal = variances[: k - 1] - self.variance_
        if k > rank or (signal <= 1e-10 * variances[0]).any():
            raise EtabliError(
                f"n_clusters: the method of moments can't identify {k} components in data that "
                f"varies in {rank} directions (n_features={X.shape[1]}). It needs one direction "
                "for each component. Lower n_clusters, or use the kind gaussian_mixture."
            )
        # Whitening the data and adding a constant coordinate makes the means orthogonal.
        whitened = np.column_stack(
            [(X - centre) @ axes[:, : k - 1] / np.sqrt(signal), np.ones(len(X))]
        )
        noise = np.diag(np.append(self.variance_ / signal, 0))

        # Third moments: without the noise, the tensor is a sum of k orthogonal rank-one terms.
        tensor = np.stack(
            [(whitened * column[:, None]).T @ whitened for column in whitened.T]
        ) / len(X)
        shift = np.multiply.outer(whitened.mean(axis=0), noise)
        tensor -= shift + shift.transpose(1, 0, 2) + shift.transpose(1, 2, 0)
        values, vectors = decompose(tensor, check_random_state(self.random_state))

        self.weights_ = values**-2 / (values**-2).sum()
        self.means_ = (
            centre + (values[:, None] * vectors)[:, :-1] * np.sqrt(signal) @ axes[:, : k - 1].T
        )
        self.labels_ = self._compute_log_densities(X).argmax(axis=1)
        return self

    def _compute_log_densities(self, X: np.ndarray) -> np.ndarray:
        """Return the log of each component's weighted density at each row."""
        squared = euclidean_distances(X, self.means_, squared=True) / self.variance_
        volume = X.shape[1] * np.log(2 * np.pi * self.variance_)
        return np.asarray(np.log(self.weights_) - (squared + volume) / 2)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable cluster.

        Parameters
        ----------
        X : array of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        return np.asarray(self._compute_log_densities(self._rows_to_score(X)).argmax(axis=1))

    def bic(self, X: Any) -> float:
        """Return the Bayesian information criterion on `X`. Lower is better."""
        parameters = self.means_.size + self.n_clusters
        return float(
            parameters * np.log(len(X)) - 2 * logsumexp(self._compute_log_densities(X), 1).sum()
        )


def decompose(tensor: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues and eigenvectors of a symmetric tensor.

    They are found by power iteration with deflation.
    """
    values, vectors = [], []
    for _ in range(len(tensor)):
        candidates = rng.normal(size=(RESTARTS, len(tensor)))
        for _ in range(ITERATIONS):
            candidates = np.einsum("ijr,rj->ri", tensor @ candidates.T, candidates)
            candidates /= np.linalg.norm(candidates, axis=1, keepdims=True)
        candidate_values = np.einsum("ijr,ri,rj->r", tensor @ candidates.T, candidates, candidates)
        value, vector = candidate_values.max(), candidates[candidate_values.argmax()]
        tensor = tensor - value * np.einsum("i,j,k", vector, vector, vector)
        values.append(value)
        vectors.append(vector)
    return np.array(values), np.array(vectors)
