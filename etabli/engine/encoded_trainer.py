"""Training an estimator on encoded rows, for every family whose models predict for a row."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import using_cache
from etabli.core.terminal import say
from etabli.data.rows import Rows
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.fold_trainer import FoldTrainer
from etabli.engine.search import Params
from etabli.engine.trained import Arrays
from etabli.engine.trainer import Outcome, Split
from etabli.models import capabilities
from etabli.models.capabilities import takes_raw, takes_sparse
from etabli.models.encoder_factory import fit_own_encoder, fit_stepped_encoder
from etabli.models.factory import kind_of
from etabli.models.fitted import Fitted
from etabli.models.several_targets import FittedToEach

MOST_DENSE_CELLS = 500_000_000  # 2 GB in single precision


class EncodedTrainer(FoldTrainer):
    """A family gives it `fit_rows` and `score`."""

    @abstractmethod
    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit the estimator. Of `unfitted`, only the encoder is fitted so far."""

    @abstractmethod
    def score(self, model: Fitted, rows: Rows) -> float:
        """Compute the ranking metric, for a search."""

    def predict(self, model: Fitted, features: pd.DataFrame, part: str) -> Arrays:
        """Return what is saved for each row of a part that the model has not seen."""
        return {part: model.outputs(features)}

    def in_sample(self, model: Fitted) -> Arrays:
        """Return what is saved for the kept model's own training rows."""
        return {}

    def facts(self, model: Fitted) -> dict[str, Any]:
        """Return what is recorded of the kept model."""
        return {}

    def estimator_for(self, params: Params, encoder: Any) -> Any:
        return self.estimator(
            params,
            likelihoods=encoder.likelihoods,
            input_shape=encoder.input_shape,
            training_rows=len(self.training.rows),
        )

    def before_fits(self, params: Params) -> None:
        unfitted = self.estimator_for(params, self.encoder)
        if notice := _cost_notice(unfitted, self):
            say(f"{self.name}: {notice}")
        if isinstance(unfitted, capabilities.Precomputes):
            with guarded_fit(self.settings.seed), using_cache(self.cache):
                # Apart, as a batch sways its last digits.
                for features in (self.training.rows.features, self.test):
                    unfitted.precompute(self.encoder.raw(features))

    def fit_on(self, params: Params, rows: Rows, unlabelled: pd.DataFrame, is_all: bool) -> Fitted:
        plan, encoder, encoding = self.training.plan, self.encoder, self.model.encoding
        stepped = None
        if self.settings.preprocess.steps:
            # A step may give its own rows other values than later ones, as a target encoder does.
            stepped, rows = fit_stepped_encoder(plan, self.settings, rows, encoding)
            encoder = stepped.encoder
            unlabelled = stepped.steps.transform(unlabelled) if len(unlabelled) else unlabelled
        elif encoder is None or encoding or not is_all:
            encoder, rows = fit_own_encoder(plan, self.settings, rows, encoding)
        estimator = self.estimator_for(params, encoder)
        unfitted = Fitted(encoder, estimator, _needs_dense(estimator, encoder, len(rows)))
        if rows.weights is not None:
            rows = self.weighed(rows)[np.flatnonzero(rows.weights)]
        model = self.fit_rows(unfitted, rows, unlabelled)
        if stepped:
            model.encoder = stepped
        return model

    def kept_outcome(self, model: Fitted) -> Outcome:
        outcome = Outcome(facts=self.facts(model))
        outcome.kept = self._finite(model, self.test, "test") | self.in_sample(model)
        is_fitted = not isinstance(model, FittedToEach)  # whose own estimator is only a pattern
        if is_fitted and isinstance(model.estimator, capabilities.Settles):
            outcome.settled = model.estimator.settled_params()
        return outcome

    def validated(self, model: Fitted, train: np.ndarray, validation: np.ndarray) -> Outcome:
        features = self.training.rows.features.iloc[validation]
        return Outcome(placed=self._finite(model, features, "validation"), places=validation)

    def trial_score(self, model: Fitted, split: Split) -> float:
        return self.score(model, self.training.rows[self.folds_of(split).rows(split.number)[1]])

    def _finite(self, model: Fitted, features: pd.DataFrame, part: str) -> Arrays:
        if not np.isfinite((saved := self.predict(model, features, part))[part]).all():
            raise EtabliError("some of its predictions are not finite numbers.")
        return saved


def _cost_notice(estimator: Any, trainer: EncodedTrainer) -> str | None:
    """Return what to say before a fit that may take far longer than its rows suggest."""
    model, rows = trainer.model, len(trainer.training.rows)
    if isinstance(estimator, capabilities.StatesCost):
        return estimator.cost_notice(min(rows, model.max_rows or rows))
    if capabilities.fit_takes(estimator, "unlabelled"):
        rows += len(trainer.training.unlabelled)
    many = kind_of(model, trainer.settings.task).quadratic_from
    if many and rows > many and not model.max_rows:
        return (
            f"its time grows with the square of the rows, and there are {rows:,}. "
            f"To learn from a sample of them, set models.{trainer.name}.max_rows."
        )
    return None


def _needs_dense(estimator: Any, encoder: Any, rows: int) -> bool:
    if not encoder.is_sparse or takes_raw(estimator) or takes_sparse(estimator):
        return False
    if rows * encoder.width > MOST_DENSE_CELLS:
        raise EtabliError(
            f"it takes no sparse input, and {rows:,} rows of {encoder.width:,} words are too many "
            "to make dense. Lower preprocess.max_words."
        )
    return True
