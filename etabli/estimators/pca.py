"""Principal component analysis of dense or sparse rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from etabli.core.errors import EtabliError

TIED = 1e-4


class PrincipalComponents(PCA):
    """scikit-learn's `PCA`, with components that have the same signs on every machine.

    Parameters
    ----------
    n_components : int, optional
        The number of components to keep. All other parameters are also those of `PCA`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> PrincipalComponents(2).fit_transform(X).shape
    (150, 2)
    """

    def _fit(self, X: Any) -> Any:
        """Fit as `PCA` does, but refuse too many components and make the signs reproducible."""
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2 and isinstance(self.n_components, int):
            max_components = min(shape) - 1 if sparse.issparse(X) else min(shape)
            if self.n_components > max_components > 0:
                raise EtabliError(
                    f"n_components: {self.n_components} are too many for n_samples={shape[0]} rows "
                    f"of n_features={shape[1]} encoded columns. Write at most {max_components}."
                )
        scores, *rest = super()._fit(X)
        # Each component's largest loading is made positive. If several are nearly tied, as with two
        # one-hot columns, the first is used, so that rounding errors cannot decide the sign.
        magnitudes = np.abs(self.components_)
        first = (magnitudes >= (1 - TIED) * magnitudes.max(axis=1, keepdims=True)).argmax(axis=1)
        is_flipped = np.flatnonzero(self.components_[np.arange(len(first)), first] < 0)
        self.components_[is_flipped] *= -1
        if scores is not None:
            scores[:, is_flipped] *= -1
        return scores, *rest
