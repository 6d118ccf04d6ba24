"""A mixture of Gaussians, fitted by expectation-maximisation."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.mixture import GaussianMixture

from etabli.estimators import base

MOST_FULL_COVARIANCE_COLUMNS = 60


class GaussianMixtureClusterer(ClusterMixin, base.Estimator):
    """Clustering with a mixture of Gaussians, fitted by expectation-maximisation.

    Parameters
    ----------
    n_clusters : int, default=3
        The number of clusters.
    covariance_type : {"auto", "full", "tied", "diag", "spherical"}, default="auto"
        The form of the covariance matrices, as in scikit-learn's `GaussianMixture`. "auto" means
        "full" for up to 60 features, and "diag" for more.
    reg_covar : float, default=1e-4
        The amount added to every variance. The default is far above scikit-learn's, because a
        one-hot column often has no variance inside a cluster.
    n_init : int, default=3
        The number of random starts. The fit with the best likelihood is kept.
    max_iter : int, default=200
        The maximum number of iterations from each start.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.array([[0, 0], [0, 1], [1, 0], [8, 8], [8, 9], [9, 8]])
    >>> np.bincount(GaussianMixtureClusterer(2, random_state=0).fit_predict(X))
    array([3, 3])
    """

    takes_sparse = False
    _parameter_constraints: ClassVar = {
        "n_clusters": base.COUNT,
        "covariance_type": base.one_of("auto", "full", "tied", "diag", "spherical"),
        "reg_covar": base.POSITIVE,
        "n_init": base.COUNT,
        "max_iter": base.COUNT,
    }

    def __init__(
        self,
        n_clusters: int = 3,
        covariance_type: str = "auto",
        reg_covar: float = 1e-4,
        n_init: int = 3,
        max_iter: int = 200,
        random_state: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.covariance_type = covariance_type
        self.reg_covar = reg_covar
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._rows_to_fit(X, ensure_min_samples=max(self.n_clusters, 2)).astype(float)
        params = self.get_params() | {"n_components": self.n_clusters}
        del params["n_clusters"]
        if self.covariance_type == "auto":
            is_narrow = X.shape[1] <= MOST_FULL_COVARIANCE_COLUMNS
            params["covariance_type"] = "full" if is_narrow else "diag"
        self.mixture_ = GaussianMixture(**params)
        self.labels_ = self.mixture_.fit_predict(X)
        self.n_iter_ = self.mixture_.n_iter_
        self.loss_curve_ = {"log-likelihood": list(map(float, self.mixture_.lower_bounds_))}
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable cluster.

        Parameters
        ----------
        X : array of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        X = self._rows_to_score(X)
        return np.asarray(self.mixture_.predict(X))

    def bic(self, X: Any) -> float:
        """Return the Bayesian information criterion on `X`. Lower is better."""
        return float(self.mixture_.bic(X))
