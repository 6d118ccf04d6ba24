"""Fitting a model to the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.partition import sample_indices
from etabli.data.rows import Rows
from etabli.engine.encoded_trainer import EncodedTrainer
from etabli.engine.trained import Arrays
from etabli.engine.training_set import TrainingSet
from etabli.metrics.weighted import score_unweighted
from etabli.models.fitted import Fitted

# In-sample predictions are saved for this many training rows, to measure what a model memorises.
MOST_MEMBER_ROWS = 2_000


@dataclass(kw_only=True)
class SupervisedTrainer(EncodedTrainer):
    """The trainer for classification and regression models."""

    target: Any  # a Target, or a Targets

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
