"""What a column alone says of the target, in a few numbers.

The rows that an encoder is fitted on get these from the other rows, or a model would trust them
too much. Later rows get them from all.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.encoders.blocks import Block, CategoryBlock, TextBlock
from etabli.data.encoders.spellings import SpellingBlock
from etabli.settings.sections import Case

PRIOR_ROWS = 10  # with which a label's mean starts, at the mean of all
PENALTY, TOLERANCE = 3.0, 1e-3  # of the line through a text's words
KEPT_WORDS = 100


class Answers(NamedTuple):
    names: list[str]
    values: np.ndarray  # centred and of spread 1, with 0 for a gap
    folds: np.ndarray


class TargetMeans(ABC):
    """Beside some of the column's plain features."""

    plain: Any

    def _learn(self, matrix: Any, answers: Answers) -> None:
        self.names, self.weights = answers.names, self._weights(matrix, answers.values)
        self.out_of_fold: Any = np.zeros(answers.values.shape)
        for fold in np.unique(answers.folds):
            if not (is_out := answers.folds == fold).all():
                own = self._weights(matrix[~is_out], answers.values[~is_out])
                self.out_of_fold[is_out] = matrix[is_out] @ own
        self.likelihood = self.plain.likelihood + ["gaussian"] * len(self.names)

    @abstractmethod
    def _weights(self, matrix: Any, values: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _parts(self, column: pd.Series) -> tuple[np.ndarray, Any]:
        """The plain features, and the matrix that the weights are for."""

    @property
    def suffixes(self) -> list[str]:
        return [*self.plain.suffixes, *(f"_usual_{name}" for name in self.names)]

    def transform(self, column: pd.Series) -> np.ndarray:
        plain, matrix = self._parts(column)
        return np.hstack([plain, matrix @ self.weights])


class LabelMeans(TargetMeans):
    def __init__(self, column: pd.Series, answers: Answers, most: int, case: Case) -> None:
        self.plain = CategoryBlock(column, most, False, case)
        self.every = CategoryBlock(column, len(column), False, case)
        self._learn(self._ticks(column), answers)

    def _ticks(self, column: pd.Series) -> Any:
        (rows,) = np.nonzero((places := self.every.places(column)) >= 0)
        shape = len(column), len(self.every.likelihood)
        return sparse.csr_array((np.ones(len(rows)), (rows, places[rows])), shape)

    def _weights(self, matrix: Any, values: np.ndarray) -> np.ndarray:
        return np.asarray(matrix.T @ values / (matrix.sum(axis=0)[:, None] + PRIOR_ROWS))

    def _parts(self, column: pd.Series) -> tuple[np.ndarray, Any]:
        return self.plain.transform(column), self._ticks(column)

    def unseen(self, column: pd.Series) -> pd.Series:
        return self.every.unseen(column)


class TextMeans(TargetMeans):
    """Trees and networks take long over thousands of sparse words, and make less of them."""

    def __init__(self, column: pd.Series, answers: Answers, most: int, words: Block) -> None:
        self.plain = TextBlock(column, min(KEPT_WORDS, most))
        self.blocks: list[Any] = [words, SpellingBlock(column, most)]
        self._learn(self._matrix(column), answers)

    def _matrix(self, column: pd.Series) -> Any:
        parts = [sparse.csr_array(one.transform(column)) for one in self.blocks]
        return sparse.hstack([*parts, sparse.csr_array(np.ones((len(column), 1)))], format="csr")

    def _weights(self, matrix: Any, values: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import ridge_regression

        found = ridge_regression(matrix, values, PENALTY, solver="lsqr", tol=TOLERANCE)
        return np.asarray(found, np.float32).reshape(values.shape[1], -1).T

    def _parts(self, column: pd.Series) -> tuple[np.ndarray, Any]:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        plain = sparse.csr_array(self.plain.transform(texts := pd.Series(distinct, dtype="str")))
        return plain.toarray()[codes], self._matrix(texts)[codes]
