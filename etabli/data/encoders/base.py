"""What every encoder is: a scikit-learn transformer that knows each feature's source column."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from etabli.data.tables.readers.table import unique_names

Feature = tuple[str, str | None]  # its name, and its source column: None if it mixes several


class Encoder(TransformerMixin, BaseEstimator, ABC):
    """Takes typed rows. Importing this imports scikit-learn, which several stages do without."""

    def __init_subclass__(cls, **options: Any) -> None:
        # Models expect a matrix, even where the user has told scikit-learn to give DataFrames.
        super().__init_subclass__(**{"auto_wrap_output_keys": None} | options)

    @abstractmethod
    def fit(self, X: pd.DataFrame, y: Any = None) -> Self: ...

    @abstractmethod
    def transform(self, X: pd.DataFrame) -> Any: ...

    @abstractmethod
    def features(self) -> list[Feature]:
        """One for each column of the matrix."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each column of the matrix."""
        check_is_fitted(self)
        return np.array(unique_names(name for name, _ in self.features()), object)

    @property
    def source_columns_(self) -> list[str | None]:
        """For each column of the matrix, the input column that it comes from."""
        return [source for _, source in self.features()]

    @property
    def width(self) -> int:
        return len(self.features())

    @property
    def is_sparse(self) -> bool:
        return False

    @property
    def input_shape(self) -> tuple[int, ...] | None:
        """That of one row of `raw`, where it is an array."""
        return None

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        """The output columns in runs that form one variable: its likelihood, and its width."""
        return [("gaussian", self.width)]

    def raw(self, X: pd.DataFrame) -> Any:
        """For an estimator that does its own encoding."""
        return X

    def graph_rows(self, X: pd.DataFrame) -> Any:
        """For an estimator that passes messages."""
        raise NotImplementedError

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        """For each column that has any, the values that the training rows never showed."""
        return {}
