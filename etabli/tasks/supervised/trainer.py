"""Fitting a model to the target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.partition import sample_indices
from etabli.data.rows import Rows
from etabli.engine.encoded_trainer import EncodedTrainer
from etabli.engine.search import Params
from etabli.engine.trained import Arrays
from etabli.engine.training_set import TrainingSet
from etabli.metrics.weighted import score_unweighted
from etabli.models.factory import resolve_kind
from etabli.models.fitted import Fitted
from etabli.tasks.supervised.constraints.monotone import list_signs, read_constraints

# In-sample predictions are saved for this many training rows, to measure what a model memorises.
MOST_MEMBER_ROWS = 2_000


@dataclass(kw_only=True)
class SupervisedTrainer(EncodedTrainer):
    """The trainer for classification and regression models."""

    target: Any  # a Target, or a Targets

    def estimator_for(self, params: Params, encoder: Any) -> Any:
        """Build an unfitted estimator, with the signs of any monotonic constraints."""
        plan, parameter = (
            self.training.plan,
            resolve_kind(self.model, self.settings.task).monotone_param,
        )
        if self.model.monotone and parameter:
            constraints = read_constraints(self.name, self.settings, plan)
            params = params | {parameter: list_signs(constraints, encoder, plan)}
        return super().estimator_for(params, encoder)

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit the estimator to the target, and return the model."""
        model: Fitted = self.target.fit(unfitted, rows, unlabelled)
        return model

    def in_sample(self, model: Fitted) -> Arrays:
        """Return the outputs for a sample of training rows, for the membership inference test."""
        members = member_rows(self.training, self.settings.seed)
        return {"members": model.outputs(self.training.rows.features.iloc[members])}

    def score(self, model: Fitted, rows: Rows) -> float:
        """Return the ranking metric on these rows, with any threshold tuned on the same rows."""
        scorer = self.target.tuned_scorer(rows, model.outputs(rows.features), np.zeros(len(rows)))
        return score_unweighted(scorer, len(rows))[str(self.metric)]


def member_rows(training: TrainingSet, seed: int) -> np.ndarray:
    """Return the indices of the sampled training rows whose in-sample outputs are saved."""
    return sample_indices(len(training.rows), MOST_MEMBER_ROWS, seed)


@dataclass(kw_only=True)
class ExposureTrainer(SupervisedTrainer):
    """The trainer of a regressor that learns a rate, and multiplies it by each row's exposure.

    Each rate is weighted by its exposure. For the Poisson loss, that equals the usual offset.
    """

    def __post_init__(self) -> None:
        self.exposure = str(self.training.plan.exposure)
        self.training = replace(
            self.training, rows=self.training.rows.with_features([self.exposure])
        )

    def facts(self, model: Fitted) -> dict[str, Any]:
        """Return the exposure as a further input of the model."""
        return {"inputs": [self.exposure]}

    def fit_on(self, params: Params, rows: Rows, unlabelled: pd.DataFrame, is_all: bool) -> Fitted:
        """Fit a model of the rate, and have it multiply its predictions by the exposure."""
        exposures = rows.features[self.exposure].to_numpy(float)
        rates = replace(
            rows,
            features=rows.features.drop(columns=self.exposure),
            targets=rows.targets.div(exposures, axis=0),
            weights=exposures if rows.weights is None else exposures * rows.weights,
        )
        model = super().fit_on(params, rates, unlabelled, is_all)
        model.exposure = self.exposure
        return model
