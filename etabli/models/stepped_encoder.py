"""An encoder that begins with the user's steps, for `preprocess.steps`."""

from typing import Any, Self

import pandas as pd

from etabli.data.encoders.base import Encoder, Feature
from etabli.models.steps import Steps


class SteppedEncoder(Encoder):
    """The user's fitted steps, followed by a fitted encoder.

    It is built from fitted parts, because the columns to encode are known only after the steps run.
    """

    def __init__(self, steps: Steps, encoder: Encoder) -> None:
        self.steps = steps
        self.encoder = encoder

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Do nothing, since both parts are fitted already."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, X: pd.DataFrame) -> Any:
        """Apply the steps, and encode their output."""
        return self.encoder.transform(self.steps.transform(X))

    def features(self) -> list[Feature]:
        """List the features with no source column, since a step may have combined any columns."""
        return [(name, None) for name, _ in self.encoder.features()]

    @property
    def is_sparse(self) -> bool:
        """Whether the inner encoder returns a sparse matrix."""
        return self.encoder.is_sparse

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        """The inner encoder's likelihoods, for naive Bayes."""
        return self.encoder.likelihoods

    def raw(self, X: pd.DataFrame) -> Any:
        """Apply the steps, and return the inner encoder's raw data."""
        return self.encoder.raw(self.steps.transform(X))

    def graph_rows(self, X: pd.DataFrame) -> Any:
        """Apply the steps, and return the inner encoder's graphs."""
        return self.encoder.graph_rows(self.steps.transform(X))

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by column, the values that are categories not seen in training.

        Both the input and the output of the user's preprocess.steps are checked.
        """
        return self.encoder.unseen(self.steps.transform(X)) | self.steps.unseen(X)
