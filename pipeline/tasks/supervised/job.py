"""Fitting a model to the target."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipeline.data.encoding import Encoder
from pipeline.learners.models import Fitted
from pipeline.scoring.weighted import unweighted
from pipeline.tasks.supervised.target import Scored, Target
from pipeline.tasks.training import Arrays, Job, sample_places

# Training rows whose in-sample loss is kept, to measure what a model memorises.
MOST_MEMBER_ROWS = 2_000


@dataclass
class SupervisedJob(Job):
    target: Target

    def fit_rows(
        self,
        estimator: Any,
        encoder: Encoder,
        dense: bool,
        rows: pd.DataFrame,
        unlabelled: pd.DataFrame,
    ) -> Fitted:
        return self.target.fit(estimator, encoder, dense, rows, unlabelled)

    def in_sample(self, model: Fitted) -> Arrays:
        members = sample_places(len(self.training.rows), MOST_MEMBER_ROWS, self.settings.seed)
        return {"members": model.outputs(self.training.rows.iloc[members])}

    def score(self, model: Fitted, rows: pd.DataFrame) -> float:
        # evaluate.threshold is not used here, so that changing it retrains nothing.
        scored = Scored(self.target.truth(rows), model.outputs(rows), 0.5, {})
        return unweighted(self.target.scorer(scored), len(rows))[str(self.metric)]
