"""Target encoding: a few numbers that give what one column alone predicts about the target.

Training rows get out-of-fold values, since a model would otherwise trust the encoding too much. New
rows get values learned from all the training rows.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.encoders.blocks import Block, CategoryBlock, TextBlock
from etabli.data.encoders.spellings import SpellingBlock
from etabli.settings.sections import Case

PRIOR_ROWS = 10  # Each category's mean is shrunk as if it had this many more, average rows.
PENALTY, TOLERANCE = 3.0, 1e-3  # These are for the ridge regression on a text's words.
KEPT_WORDS = 100


class Answers(NamedTuple):
    """The training targets as named numeric columns, with each row's fold."""

    names: list[str]
    values: np.ndarray  # Standardised, with 0 for a missing value.
    folds: np.ndarray


class TargetMeans(ABC):
    """A block that outputs some of a column's ordinary features, then its target encoding."""

    plain: Any

    def _learn(self, matrix: Any, targets: Answers) -> None:
        """Fit the weights on all the rows, and compute each row's out-of-fold encoding."""
        self.names, self.weights = targets.names, self._weights(matrix, targets.values)
        self.out_of_fold: Any = np.zeros(targets.values.shape)
        for fold in np.unique(targets.folds):
            if not (is_held_out := targets.folds == fold).all():
                fold_weights = self._weights(matrix[~is_held_out], targets.values[~is_held_out])
                self.out_of_fold[is_held_out] = matrix[is_held_out] @ fold_weights
        self.likelihood = self.plain.likelihood + ["gaussian"] * len(self.names)

    @abstractmethod
    def _weights(self, matrix: Any, values: np.ndarray) -> np.ndarray:
        """Fit and return the weights that predict the target `values` from `matrix`."""
        ...

    @abstractmethod
    def _parts(self, column: pd.Series) -> tuple[np.ndarray, Any]:
        """Return the ordinary features, and the matrix that the weights are applied to."""

    @property
    def suffixes(self) -> list[str]:
        """Return the name suffixes of the ordinary features, then of the target encodings."""
        return [*self.plain.suffixes, *(f"_usual_{name}" for name in self.names)]

    def transform(self, column: pd.Series) -> np.ndarray:
        """Return the ordinary features, followed by the target encoding."""
        plain, matrix = self._parts(column)
        return np.hstack([plain, matrix @ self.weights])


class LabelMeans(TargetMeans):
    """Target encoding of a category column: each category's smoothed mean target."""

    def __init__(self, column: pd.Series, answers: Answers, most: int, case: Case) -> None:
        self.plain = CategoryBlock(column, most, False, case)
        self.every = CategoryBlock(column, len(column), False, case)
        self._learn(self._encode_one_hot(column), answers)

    def _encode_one_hot(self, column: pd.Series) -> Any:
        """Return a sparse one-hot matrix over all the training categories."""
        (rows,) = np.nonzero((positions := self.every.places(column)) >= 0)
        shape = len(column), len(self.every.likelihood)
        return sparse.csr_array((np.ones(len(rows)), (rows, positions[rows])), shape)

    def _weights(self, matrix: Any, values: np.ndarray) -> np.ndarray:
        """Return each category's mean target, shrunk towards the overall mean."""
        return np.asarray(matrix.T @ values / (matrix.sum(axis=0)[:, None] + PRIOR_ROWS))

    def _parts(self, column: pd.Series) -> tuple[np.ndarray, Any]:
        """Return the one-hot encoding with rare categories pooled, and the one without pooling."""
        return self.plain.transform(column), self._encode_one_hot(column)

    def unseen(self, column: pd.Series) -> pd.Series:
        """Return the cells whose category was not seen in training."""
        return self.every.unseen(column)


class TextMeans(TargetMeans):
    """Target encoding of a text column: a ridge regression on its words and character n-grams.

    Trees and neural networks are slow on thousands of sparse word features, and learn less from
    them.
    """

    def __init__(self, column: pd.Series, answers: Answers, most: int, words: Block) -> None:
        self.plain = TextBlock(column, min(KEPT_WORDS, most))
        self.blocks: list[Any] = [words, SpellingBlock(column, most)]
        self._learn(self._build_matrix(column), answers)

    def _build_matrix(self, column: pd.Series) -> Any:
        """Return the sparse input of the regression: words, character n-grams and an intercept."""
        parts = [sparse.csr_array(block.transform(column)) for block in self.blocks]
        return sparse.hstack([*parts, sparse.csr_array(np.ones((len(column), 1)))], format="csr")

    def _weights(self, matrix: Any, values: np.ndarray) -> np.ndarray:
        """Fit a ridge regression, and return its coefficients with one column per target."""
        from sklearn.linear_model import ridge_regression

        coefficients = ridge_regression(matrix, values, PENALTY, solver="lsqr", tol=TOLERANCE)
        return np.asarray(coefficients, np.float32).reshape(values.shape[1], -1).T

    def _parts(self, column: pd.Series) -> tuple[np.ndarray, Any]:
        """Return the TF-IDF of the commonest words, and the input of the regression."""
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        plain = sparse.csr_array(self.plain.transform(texts := pd.Series(distinct, dtype="str")))
        return plain.toarray()[codes], self._build_matrix(texts)[codes]
