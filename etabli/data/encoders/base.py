"""The base class of encoders: a transformer that knows each feature's source column."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from etabli.data.tables.readers.table import unique_names

# A feature's name and its source column. The source is None if the feature mixes several columns.
Feature = tuple[str, str | None]


class Encoder(TransformerMixin, BaseEstimator, ABC):
    """A scikit-learn transformer from typed rows to a matrix.

    Importing this class imports scikit-learn, which several stages avoid.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        # Models expect a matrix, even where the user has told scikit-learn to give DataFrames.
        super().__init_subclass__(**{"auto_wrap_output_keys": None} | options)

    @abstractmethod
    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Learn the encoding from the training rows."""
        ...

    @abstractmethod
    def transform(self, X: pd.DataFrame) -> Any:
        """Encode the rows as a matrix."""
        ...

    @abstractmethod
    def features(self) -> list[Feature]:
        """Return the name and the source column of each column of the matrix."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a unique name for each column of the matrix."""
        check_is_fitted(self)
        return np.array(unique_names(name for name, _ in self.features()), object)

    @property
    def source_columns_(self) -> list[str | None]:
        """Return the input column that each column of the matrix comes from."""
        return [source for _, source in self.features()]

    @property
    def width(self) -> int:
        """Return the number of columns of the matrix."""
        return len(self.features())

    @property
    def is_sparse(self) -> bool:
        """Return whether `transform` gives a sparse matrix."""
        return False

    @property
    def input_shape(self) -> tuple[int, ...] | None:
        """Return the shape of one input array, such as an image, or None for a table."""
        return None

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        """Return the likelihood and width of each run of outputs that forms one variable."""
        return [("gaussian", self.width)]

    def raw(self, X: pd.DataFrame) -> Any:
        """Return the input for an estimator that does its own encoding."""
        return X

    def graph_rows(self, X: pd.DataFrame) -> Any:
        """Return the features and the graphs of the rows, for a graph neural network."""
        raise NotImplementedError

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        """Return the values that were not seen in training, for each column that has any."""
        return {}
