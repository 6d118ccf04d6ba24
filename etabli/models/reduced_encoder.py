"""An encoder that ends in a reducer, for `preprocess.reduce`."""

from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.encoders.base import Encoder, Feature
from etabli.models.capabilities import fit_takes


class ReducedEncoder(Encoder):
    """An encoder followed by a dimensionality reduction.

    The reducer is part of the encoder, so each fold fits its own. As in a scikit-learn Pipeline,
    the two steps are not cloned.
    """

    def __init__(self, encoder: Encoder, reducer: Any) -> None:
        self.encoder = encoder
        self.reducer = reducer

    def fit(self, X: pd.DataFrame, y: Any = None, groups: Any = None, times: Any = None) -> Self:
        """Fit the encoder, and then the reducer on the encoded rows."""
        matrix = self.encoder.fit_transform(X)
        fit_arguments = {"groups": groups, "times": times}
        self.reducer.fit(
            matrix, **{k: v for k, v in fit_arguments.items() if fit_takes(self.reducer, k)}
        )
        self.components_ = self.reducer.transform(matrix[:1]).shape[1]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        """Encode the rows and return their components."""
        matrix = self.encoder.transform(X)
        return np.asarray(self.reducer.transform(matrix), matrix.dtype)

    def features(self) -> list[Feature]:
        """List the components. None of them comes from a single source column."""
        return [(f"component_{number + 1}", None) for number in range(self.components_)]

    @property
    def input_shape(self) -> tuple[int, ...] | None:
        """The input shape of the inner encoder."""
        return self.encoder.input_shape

    def raw(self, X: pd.DataFrame) -> Any:
        """Return the inner encoder's raw data, without the reduction."""
        return self.encoder.raw(X)

    def graph_rows(self, X: pd.DataFrame) -> Any:
        """Return the inner encoder's graphs, without the reduction."""
        return self.encoder.graph_rows(X)

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by column, the cells whose category was not seen in training."""
        return self.encoder.unseen(X)
