"""Naive Bayes with a likelihood that suits each column."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from etabli.data.matrices import to_dense
from etabli.estimators.base import CLASS_WEIGHT, POSITIVE, Classifier, row_weights


class MixedNaiveBayes(Classifier):
    """A naive Bayes classifier with a likelihood that suits each type of column.

    Parameters
    ----------
    alpha : float, default=1.0
        The number added to each count in the categorical and Bernoulli columns (Laplace smoothing).
    word_alpha : float, default=0.1
        The number added to each count in the multinomial columns, which hold words.
    var_smoothing : float, default=1e-3
        The share of a Gaussian column's overall variance that is added to its variance in each
        class.
    class_weight : "balanced" or dict, optional
        The weight of each class. With "balanced", every class has the same total weight.
    likelihoods : list of (str, int), optional
        The likelihood and the number of columns for each block of consecutive columns. The
        likelihood is "gaussian", "bernoulli", "categorical" (the one-hot columns of one variable)
        or "multinomial" (words). By default all columns are Gaussian.

    Examples
    --------
    >>> X, y = [[0.1, 1, 0], [0.2, 1, 0], [0.8, 0, 1], [0.9, 0, 1]], ["a", "a", "b", "b"]
    >>> model = MixedNaiveBayes(likelihoods=[("gaussian", 1), ("categorical", 2)]).fit(X, y)
    >>> model.predict([[0.7, 0, 1]]).tolist()
    ['b']
    """

    _parameter_constraints: ClassVar = {
        "alpha": POSITIVE,
        "word_alpha": POSITIVE,
        "var_smoothing": POSITIVE,
        "class_weight": CLASS_WEIGHT,
    }

    def __init__(
        self,
        alpha: float = 1.0,
        word_alpha: float = 0.1,
        var_smoothing: float = 1e-3,
        class_weight: Any = None,
        likelihoods: list[tuple[str, int]] | None = None,
    ) -> None:
        self.alpha = alpha
        self.word_alpha = word_alpha
        self.var_smoothing = var_smoothing
        self.class_weight = class_weight
        self.likelihoods = likelihoods

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, codes, weights = self._prepare_fit(X, y, sample_weight)
        if (sample_weights := row_weights(sample_weight, X)) is None:
            sample_weights = np.ones(len(codes))
        members = sparse.csr_matrix((sample_weights, (codes, np.arange(len(codes)))))
        sizes, sums = (
            np.bincount(codes, sample_weights).clip(1e-300)[:, None],
            _to_dense_floats(members @ X),
        )
        # All but the Gaussian columns add to the log-likelihood linearly.
        self.bias_ = np.log(np.bincount(codes, weights) / weights.sum())
        self.slopes_ = np.zeros(sums.shape)
        self.gaussian_ = np.zeros(X.shape[1], bool)
        start = 0
        for kind, width in self.likelihoods or [("gaussian", X.shape[1])]:
            block, start = slice(start, start + width), start + width
            if kind == "gaussian":
                self.gaussian_[block] = True
            elif kind == "bernoulli":
                probability = (sums[:, block] + self.alpha) / (sizes + 2 * self.alpha)
                self.slopes_[:, block] = np.log(probability / (1 - probability))
                self.bias_ += np.log(1 - probability).sum(axis=1)
            else:
                counts = sums[:, block] + (self.word_alpha if kind == "multinomial" else self.alpha)
                self.slopes_[:, block] = np.log(counts / counts.sum(axis=1, keepdims=True))
        numbers = _to_dense_floats(X[:, self.gaussian_])
        self.means_ = sums[:, self.gaussian_] / sizes
        # A column that is constant within a class must not rule out every other value.
        variance = numbers.var(axis=0)
        if sample_weight is not None:
            variance = (
                sample_weights
                @ (numbers - sample_weights @ numbers / sample_weights.sum()) ** 2
                / sample_weights.sum()
            )
        floor = self.var_smoothing * variance + 1e-12
        self.variances_ = members @ (numbers - self.means_[codes]) ** 2 / sizes + floor
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        numbers = _to_dense_floats(X[:, self.gaussian_])
        scores = X @ self.slopes_.T + self.bias_
        for code, (mean, variance) in enumerate(zip(self.means_, self.variances_, strict=True)):
            scores[:, code] -= ((numbers - mean) ** 2 / variance + np.log(variance)).sum(axis=1) / 2
        return np.asarray(softmax(scores, axis=1))


def _to_dense_floats(matrix: Any) -> np.ndarray:
    """Return the matrix as a dense array of 64-bit floats."""
    return np.asarray(to_dense(matrix), float)
