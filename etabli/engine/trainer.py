"""How one model is fitted to some rows and asked about others. A family fills in the rest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import FeatureCache
from etabli.data.partition import sample_indices
from etabli.data.rows import Rows
from etabli.engine.search import Params
from etabli.engine.trained import Arrays
from etabli.engine.training_set import TrainingSet
from etabli.execution.local import Workers
from etabli.models.capabilities import takes_raw, takes_sparse
from etabli.models.catalogue import CATALOGUE
from etabli.models.encoder_factory import fit_own_encoder, fit_stepped_encoder
from etabli.models.factory import build, kind_of, params_of, unchained
from etabli.models.fitted import Fitted
from etabli.settings.sections import Settings

if TYPE_CHECKING:
    from etabli.data.encoders.base import Encoder

MOST_DENSE_CELLS = 500_000_000  # 2 GB in single precision


@dataclass
class Trainer(ABC):
    """All that a worker needs, sent to it once."""

    name: str
    settings: Settings
    training: TrainingSet
    encoder: Encoder
    test: pd.DataFrame  # features only
    metric: str | None
    cache: FeatureCache = field(default_factory=dict, kw_only=True)

    @property
    def path(self) -> str:
        task = self.settings.task
        return kind_of(self.settings.models[self.name], task).estimators[task]

    @property
    def is_catalogued(self) -> bool:
        return unchained(self.settings.models[self.name], self.settings.task).kind in CATALOGUE

    def params(self) -> Params:
        """What the estimator is built with."""
        return params_of(self.settings.models[self.name], self.settings.task)

    def estimator(self, params: Params, encoder: Encoder) -> Any:
        supplied = {
            "random_state": self.settings.seed,
            "device": self.settings.compute.device,
            "likelihoods": encoder.likelihoods,
            "input_shape": encoder.input_shape,
            "training_rows": len(self.training.rows),
        }
        return build(self.path, params, supplied)

    def fit(
        self, params: Params, indices: np.ndarray | None, spare: np.ndarray | None = None
    ) -> Fitted:
        """Fit on some training rows with an encoder of their own, or on all with the study's.

        `spare` limits the unlabelled rows likewise.
        """
        rows, unlabelled, encoder = self.training.rows, self.training.unlabelled, self.encoder
        most = self.settings.models[self.name].max_rows
        if most and most < len(rows) + len(unlabelled):
            indices = _at_most(most, indices, len(rows), self.settings.seed)
            spare = _at_most(most, spare, len(unlabelled), self.settings.seed)
        if indices is not None:
            rows = rows[indices]
        if spare is not None and len(unlabelled):
            unlabelled = unlabelled.iloc[spare]
        stepped, encoding = None, self.settings.models[self.name].encoding
        if self.settings.preprocess.steps:
            # A step may give its own rows other values than later ones, as a target encoder does.
            stepped, rows = fit_stepped_encoder(self.training.plan, self.settings, rows, encoding)
            encoder = stepped.encoder
            unlabelled = stepped.steps.transform(unlabelled) if len(unlabelled) else unlabelled
        elif indices is not None or encoding:
            encoder, rows = fit_own_encoder(self.training.plan, self.settings, rows, encoding)
        estimator = self.estimator(params, encoder)
        unfitted = Fitted(encoder, estimator, _needs_dense(estimator, encoder, len(rows)))
        model = self.fit_rows(unfitted, self._weighed(rows), unlabelled)
        if stepped:
            model.encoder = stepped
        return model

    def _weighed(self, rows: Rows) -> Rows:
        if rows.weights is None:
            return rows
        counted = np.flatnonzero(rows.weights)
        # A kind's penalty is set for rows that weigh 1 on average, whatever the weights' unit.
        unit = rows.weights[counted].mean() if self.is_catalogued else 1
        return replace(rows, weights=rows.weights / unit)[counted]

    @abstractmethod
    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Of `unfitted`, only the encoder is fitted so far."""

    def predict(self, model: Fitted, features: pd.DataFrame, part: str) -> Arrays:
        """What is saved for each row of a part that the model has not seen."""
        return {part: model.outputs(features)}

    def in_sample(self, model: Fitted) -> Arrays:
        """What is saved of the kept model's own training rows."""
        return {}

    def facts(self, model: Fitted) -> dict[str, Any]:
        """What is recorded of the kept model."""
        return {}

    @abstractmethod
    def score(self, model: Fitted, rows: Rows) -> float:
        """The ranking metric, for a search."""

    def settle(self, params: Params, workers: Workers[Any]) -> tuple[Params, dict[str, Any]]:
        """Parameters to fix before all else, and what to record of how."""
        return params, {}


def _at_most(most: int, indices: np.ndarray | None, rows: int, seed: int) -> np.ndarray:
    indices = np.arange(rows) if indices is None else indices
    return np.asarray(indices[sample_indices(len(indices), most, seed)])


def _needs_dense(estimator: Any, encoder: Encoder, rows: int) -> bool:
    if not encoder.is_sparse or takes_raw(estimator) or takes_sparse(estimator):
        return False
    if rows * encoder.width > MOST_DENSE_CELLS:
        raise EtabliError(
            f"it takes no sparse input, and {rows:,} rows of {encoder.width:,} words are too many "
            "to make dense. Lower preprocess.max_words."
        )
    return True
