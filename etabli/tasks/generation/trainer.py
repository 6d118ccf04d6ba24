"""The training of one generator."""

import numpy as np
import pandas as pd

from etabli.data.encoders.codec import Codec
from etabli.data.rows import Rows
from etabli.engine.fold_trainer import FoldTrainer
from etabli.engine.search import Params
from etabli.engine.trainer import Outcome
from etabli.models.fitted import FittedGenerator
from etabli.tasks.generation.judge import Judge


class GeneratorTrainer(FoldTrainer):
    """A trainer that fits a generator on all the training rows, and on each fold to score it."""

    def fit_on(
        self, params: Params, rows: Rows, unlabelled: pd.DataFrame, is_all: bool
    ) -> FittedGenerator:
        """Fit a codec and a generator on these rows."""
        codec = Codec(self.training.plan.feature_types).fit(rows.features)
        model = FittedGenerator(codec, self.estimator(params, likelihoods=codec.likelihoods))
        model.fit(rows)
        return model

    def kept_outcome(self, model: FittedGenerator) -> Outcome:
        """Return an empty outcome, because a generator makes no predictions to save."""
        return Outcome()

    def validated(
        self, model: FittedGenerator, train: np.ndarray, validation: np.ndarray
    ) -> Outcome:
        """Score a sample of the generator against the fold's held-out rows."""
        plan, features, seed = self.training.plan, self.training.rows.features, self.settings.seed
        judge = Judge(plan, features.iloc[train], features.iloc[validation], seed)
        return Outcome(scores=judge.scores(judge.drawn_from(model)))
