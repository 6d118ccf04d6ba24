"""Fitting a model to the target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from etabli.data.partition import sample_indices
from etabli.data.rows import Rows
from etabli.engine.trained import Arrays
from etabli.engine.trainer import Trainer
from etabli.metrics.weighted import unweighted
from etabli.models.fitted import Fitted
from etabli.tasks.supervised.target import Scored, Target

# Training rows whose in-sample loss is kept, to measure what a model memorises.
MOST_MEMBER_ROWS = 2_000


@dataclass
class SupervisedTrainer(Trainer):
    target: Target

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        return self.target.fit(unfitted, rows, unlabelled)

    def in_sample(self, model: Fitted) -> Arrays:
        members = sample_indices(len(self.training.rows), MOST_MEMBER_ROWS, self.settings.seed)
        return {"members": model.outputs(self.training.rows.features.iloc[members])}

    def score(self, model: Fitted, rows: Rows) -> float:
        scored = Scored(
            self.target.truth(rows), model.outputs(rows.features), None, {}, rows.weights
        )
        aim, fold = self.target.asked.threshold, np.zeros(len(rows))
        scored.threshold, _ = self.target.threshold(aim, scored, fold)
        return unweighted(self.target.scorer(scored), len(rows))[str(self.metric)]
