"""A helper for encoded matrices, which are sparse if any column is text."""

from typing import Any

from scipy import sparse


def to_dense(matrix: Any) -> Any:
    """Return a sparse matrix as a dense array, and anything else unchanged."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix
