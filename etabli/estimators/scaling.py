"""Standardising a matrix inside a model, after the study's own scaling."""

from typing import Any

import numpy as np
from scipy import sparse

from etabli.data.matrices import to_dense


def standardisation(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the columns' means and scales, and the indices of the numeric columns that vary.

    Min-max scaling squeezes a skewed column into a narrow range, which standardising undoes.
    Indicators are centred but not rescaled. In a sparse matrix, columns that are mostly zero, such
    as words, are left as they are.
    """
    means, scales = np.zeros(X.shape[1], X.dtype), np.ones(X.shape[1], X.dtype)
    is_sparse = sparse.issparse(X)
    dense_columns = (
        np.flatnonzero((X != 0).sum(axis=0) > X.shape[0] / 2) if is_sparse else slice(None)
    )
    columns = to_dense(X[:, dense_columns])
    is_indicator, spread = ((columns == 0) | (columns == 1)).all(axis=0), columns.std(axis=0)
    is_number = ~is_indicator & (spread != 0)
    means[dense_columns], scales[dense_columns] = (
        columns.mean(axis=0),
        np.where(is_number, spread, 1),
    )
    return means, scales, np.arange(X.shape[1])[dense_columns][is_number]
