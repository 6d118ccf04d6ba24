"""Training an estimator on encoded rows, for every family that predicts row by row."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import using_cache
from etabli.core.terminal import say
from etabli.core.threads import allow_threads
from etabli.data.rows import Rows
from etabli.data.stored_table import read_sample
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.fold_trainer import FoldTrainer
from etabli.engine.search import Params
from etabli.engine.trained import Arrays, Trained
from etabli.engine.trainer import Outcome, Split
from etabli.models import capabilities
from etabli.models.capabilities import learns_from_disk, takes_raw, takes_sparse
from etabli.models.catalogue import is_baseline
from etabli.models.encoder_factory import encodes_by_column, fit_model_encoder, fit_stepped_encoder
from etabli.models.factory import import_estimator_class, resolve_kind, resolve_search_space
from etabli.models.fitted import Fitted
from etabli.models.several_targets import FittedToEach

SAMPLED = "sampled_rows"  # the record's key for the size of a sample of a streamed table
MOST_DENSE_CELLS = 500_000_000  # 2 GB in single precision


class EncodedTrainer(FoldTrainer):
    """A cross-validation trainer that fits an encoder and then an estimator.

    A subclass implements `fit_rows` and `score`.
    """

    @abstractmethod
    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit the estimator and return the model. In `unfitted`, only the encoder is fitted."""

    @abstractmethod
    def score(self, model: Fitted, rows: Rows) -> float:
        """Compute the ranking metric of a model on these rows, for a hyperparameter search."""

    def predict(self, model: Fitted, features: pd.DataFrame, part: str) -> Arrays:
        """Return the arrays to save for unseen rows. `part` is "validation" or "test"."""
        return {part: model.outputs(features)}

    def in_sample(self, model: Fitted) -> Arrays:
        """Return the arrays to save for the kept model's own training rows: by default, none."""
        return {}

    def facts(self, model: Fitted) -> dict[str, Any]:
        """Return the entries to add to the kept model's record: by default, none."""
        return {}

    def estimator_for(self, params: Params, encoder: Any) -> Any:
        """Build an unfitted estimator, telling it about the encoded input if it accepts that."""
        return self.estimator(
            params,
            likelihoods=encoder.likelihoods,
            input_shape=encoder.input_shape,
            training_rows=len(self.training.rows),
        )

    def before_fits(self, params: Params) -> None:
        """Print a notice if training may be slow, and precompute features that all folds share."""
        unfitted = self.estimator_for(params, self.encoder)
        if notice := _describe_slow_fit(unfitted, self):
            say(f"{self.name}: {notice}")
        if isinstance(unfitted, capabilities.Precomputes):
            with guarded_fit(self.settings.seed), using_cache(self.cache):
                # Training and test rows go separately: a batch's other rows affect the last digits.
                for features in (self.training.rows.features, read_sample(self.test)):
                    unfitted.precompute(self.encoder.raw(features))

    @property
    def path(self) -> str:
        """The import path of the estimator's class. A streamed study needs Établi's own."""
        kind, task = resolve_kind(self.model, self.settings.task), self.settings.task
        if self.training.on_disk and (extended := kind.extended.get(task)):
            searched = resolve_search_space(self.model, task) if self.model.search else {}
            if {*self.model.params, *searched} <= import_estimator_class(
                extended
            )().get_params().keys():
                return extended
        return super().path

    def count_sampled_rows(self, params: Params) -> int | None:
        """Return how many rows of a streamed table this model can learn from, or None for all."""
        assert self.training.on_disk
        if self.model.max_rows:
            return self.model.max_rows
        streams = is_baseline(self.model.kind) or learns_from_disk(self.estimator(params))
        if streams and encodes_by_column(self.training.plan, self.settings):
            return None
        return self.training.on_disk.table.sample_rows

    def fit_split(self, params: Params, split: Split) -> Any:
        """Fit on the split's training rows. In a streamed study, they are read from disk."""
        if not self.training.on_disk:
            return super().fit_split(params, split)
        rows, unlabelled = (
            self.training.open_fold(split.number, split.is_trial),
            self.training.unlabelled,
        )
        if split.number is not None and len(unlabelled):
            unlabelled = unlabelled.iloc[self.folds_of(split).unlabelled_rows(split.number)]
        if most := self.count_sampled_rows(params):
            return self.fit_on(
                params, rows[np.arange(min(most, len(rows)))].read(), unlabelled, False
            )
        # A baseline looks at no feature, so it needs no encoder of its own.
        is_all = split.number is None or is_baseline(self.model.kind)
        with allow_threads(self.settings.compute.jobs):
            return self.fit_on(params, rows, unlabelled, is_all)

    def finish(self, trained: Trained, outcomes: list[Outcome]) -> None:
        """Also record if the model learned from only a sample of a streamed table."""
        super().finish(trained, outcomes)
        most = self.training.on_disk and self.count_sampled_rows(trained.record["params"])
        if most and most < self.training.size and not is_baseline(self.model.kind):
            trained.record[SAMPLED] = most

    def fit_on(self, params: Params, rows: Rows, unlabelled: pd.DataFrame, is_all: bool) -> Fitted:
        """Fit the preprocessing steps, the encoder and the estimator on these rows.

        The study's encoder is reused if these are all the training rows, and the model has no
        steps, encoding or columns of its own. Rows with a weight of 0 are left out of the
        estimator's fit.
        """
        plan, encoder, encoding = self.training.plan, self.encoder, self.model.encoding
        stepped = None
        if self.settings.preprocess.steps:
            # Use the rows that the fit returns, because a step such as a target encoder may
            # transform its training rows differently from new rows.
            stepped, rows = fit_stepped_encoder(plan, self.settings, rows, encoding)
            encoder = stepped.encoder
            unlabelled = stepped.steps.transform(unlabelled) if len(unlabelled) else unlabelled
        elif encoder is None or encoding or self.model.ignore or not is_all:
            encoder, rows = fit_model_encoder(plan, self.settings, rows, encoding)
        estimator = self.estimator_for(params, encoder)
        unfitted = Fitted(encoder, estimator, _needs_dense(estimator, encoder, len(rows)))
        if rows.weights is not None:
            rows = self.weighed(rows)[np.flatnonzero(rows.weights)]
        model = self.fit_rows(unfitted, rows, unlabelled)
        if stepped:
            model.encoder = stepped
        return model

    def kept_outcome(self, model: Fitted) -> Outcome:
        """Return a kept fit's test and in-sample predictions, facts and found hyperparameters."""
        outcome = Outcome(facts=self.facts(model))
        outcome.kept = self._predict_finite(model, self.test, "test") | self.in_sample(model)
        # The estimator of a FittedToEach is only an unfitted template for its parts.
        is_fitted = not isinstance(model, FittedToEach)
        if is_fitted and isinstance(model.estimator, capabilities.Settles):
            outcome.settled = model.estimator.settled_params()
        return outcome

    def validated(self, model: Fitted, train: np.ndarray, validation: np.ndarray) -> Outcome:
        """Return a fold's predictions for its held-out rows."""
        features = self.training.rows.features.iloc[validation]
        return Outcome(
            placed=self._predict_finite(model, features, "validation"), places=validation
        )

    def trial_score(self, model: Fitted, split: Split) -> float:
        """Return the ranking metric on the held-out rows of a search fold."""
        return self.score(model, self.training.rows[self.folds_of(split).rows(split.number)[1]])

    def _predict_finite(self, model: Fitted, features: pd.DataFrame, part: str) -> Arrays:
        """Predict for these rows, and raise an error if a prediction is NaN or infinite."""
        if not np.isfinite((predictions := self.predict(model, features, part))[part]).all():
            raise EtabliError(
                "some of its predictions are not finite numbers, so they can't be scored. "
                "Check the model's params, and the data for extreme values."
            )
        return predictions


def _describe_slow_fit(estimator: Any, trainer: EncodedTrainer) -> str | None:
    """Return a notice if a fit may take far longer than its row count suggests, else None."""
    model, rows = trainer.model, len(trainer.training.rows)
    if isinstance(estimator, capabilities.StatesCost):
        return estimator.cost_notice(min(rows, model.max_rows or rows))
    if capabilities.fit_takes(estimator, "unlabelled"):
        rows += len(trainer.training.unlabelled)
    slow_from_rows = resolve_kind(model, trainer.settings.task).quadratic_from
    if slow_from_rows and rows > slow_from_rows and not model.max_rows:
        return (
            f"its training time grows with the square of the rows, and there are {rows:,}. "
            f"To learn from a sample of them, set models.{trainer.name}.max_rows."
        )
    return None


def _needs_dense(estimator: Any, encoder: Any, rows: int) -> bool:
    """Return whether the encoder's sparse output must be made dense for this estimator.

    Raises an error if the dense matrix would be too large.
    """
    if not encoder.is_sparse or takes_raw(estimator) or takes_sparse(estimator):
        return False
    if rows * encoder.width > MOST_DENSE_CELLS:
        raise EtabliError(
            f"it takes no sparse input, and a dense matrix of {rows:,} rows and {encoder.width:,} "
            "words would need too much memory. Lower preprocess.max_words."
        )
    return True
