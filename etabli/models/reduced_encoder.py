"""An encoder that ends in a reducer, for `preprocess.reduce`."""

from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.encoders.base import Encoder, Feature
from etabli.models.capabilities import fit_takes


class ReducedEncoder(Encoder):
    """It is an encoder, so each fold fits its own. As in a Pipeline, its steps are not cloned."""

    def __init__(self, encoder: Encoder, reducer: Any) -> None:
        self.encoder = encoder
        self.reducer = reducer

    def fit(self, X: pd.DataFrame, y: Any = None, groups: Any = None, times: Any = None) -> Self:
        matrix = self.encoder.fit_transform(X)
        known = {"groups": groups, "times": times}
        self.reducer.fit(matrix, **{k: v for k, v in known.items() if fit_takes(self.reducer, k)})
        self.components_ = self.reducer.transform(matrix[:1]).shape[1]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        matrix = self.encoder.transform(X)
        return np.asarray(self.reducer.transform(matrix), matrix.dtype)

    def features(self) -> list[Feature]:
        return [(f"component_{number + 1}", None) for number in range(self.components_)]

    @property
    def input_shape(self) -> tuple[int, ...] | None:
        return self.encoder.input_shape

    def raw(self, X: pd.DataFrame) -> Any:
        return self.encoder.raw(X)

    def graph_rows(self, X: pd.DataFrame) -> Any:
        return self.encoder.graph_rows(X)

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        return self.encoder.unseen(X)
