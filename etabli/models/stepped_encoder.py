"""An encoder that begins with the user's steps, for `preprocess.steps`."""

from typing import Any, Self

import pandas as pd

from etabli.data.encoders.base import Encoder, Feature
from etabli.models.steps import Steps


class SteppedEncoder(Encoder):
    """Made of fitted parts: which columns there are to encode is known only after the steps."""

    def __init__(self, steps: Steps, encoder: Encoder) -> None:
        self.steps = steps
        self.encoder = encoder

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, X: pd.DataFrame) -> Any:
        return self.encoder.transform(self.steps.transform(X))

    def features(self) -> list[Feature]:
        """A step may have mixed any columns."""
        return [(name, None) for name, _ in self.encoder.features()]

    @property
    def is_sparse(self) -> bool:
        return self.encoder.is_sparse

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        return self.encoder.likelihoods

    def raw(self, X: pd.DataFrame) -> Any:
        return self.encoder.raw(self.steps.transform(X))

    def graph_rows(self, X: pd.DataFrame) -> Any:
        return self.encoder.graph_rows(self.steps.transform(X))

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        return self.encoder.unseen(self.steps.transform(X)) | self.steps.unseen(X)
