"""Encoded rows are sparse if any column is text."""

from typing import Any

from scipy import sparse


def dense(matrix: Any) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
