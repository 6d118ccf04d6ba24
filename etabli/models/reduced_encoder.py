"""An encoder that ends in a reducer, for `preprocess.reduce`."""

from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.encoders.columns import Encoder
from etabli.data.plan import Plan
from etabli.models.factory import build, kind_of, params_of
from etabli.settings.sections import ModelSettings, Settings


class ReducedEncoder(Encoder):
    """It is an encoder, so each fold fits its own."""

    def __init__(self, plan: Plan, settings: Settings, model: ModelSettings) -> None:
        super().__init__(plan.feature_types, settings.preprocess, plan.table.media)
        path = kind_of(model, "reduction").estimators["reduction"]
        supplied = {"random_state": settings.seed, "device": settings.compute.device}
        self.reducer = build(path, params_of(model, "reduction"), supplied)

    def fit(self, rows: pd.DataFrame) -> Self:
        matrix = Encoder.transform(super().fit(rows), rows)
        self.components_ = self.reducer.fit(matrix).transform(matrix[:1]).shape[1]
        return self

    @property
    def is_sparse(self) -> bool:
        return False

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        return [("gaussian", self.components_)]

    def transform(self, rows: pd.DataFrame) -> Any:
        return np.asarray(self.reducer.transform(super().transform(rows)), self.dtype_)


def make_encoder(plan: Plan, settings: Settings) -> Encoder:
    reduce = settings.preprocess.reduce
    if reduce is None:
        return Encoder(plan.feature_types, settings.preprocess, plan.table.media)
    return ReducedEncoder(plan, settings, ModelSettings(kind=reduce.kind, params=reduce.params))
