"""Training by cross-validation: the folds, sampling, weights and bagging of a table's rows."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.partition import sample_indices
from etabli.data.rows import Rows
from etabli.engine.search import Params
from etabli.engine.trained import Trained
from etabli.engine.trainer import Outcome, Split, Trainer
from etabli.models.capabilities import get_loss_curves
from etabli.models.factory import resolve_kind

SETTLED = "settled"  # the record's key for the hyperparameters that each fold's fit found
MOST_SETTLED_FITS = 3


class FoldTrainer(Trainer):
    """A trainer that validates by cross-validation.

    A subclass implements `fit_on`, `kept_outcome` and `validated`.
    """

    @abstractmethod
    def fit_on(self, params: Params, rows: Rows, unlabelled: pd.DataFrame, is_all: bool) -> Any:
        """Fit a model on these rows and return it. `is_all` is true for the whole training set."""

    @abstractmethod
    def kept_outcome(self, model: Any) -> Outcome:
        """Return the predictions and facts to save for a fit whose model is stored."""

    @abstractmethod
    def validated(self, model: Any, train: np.ndarray, validation: np.ndarray) -> Outcome:
        """Return a fold's scores, or its predictions for the held-out rows at `validation`."""

    @property
    def is_bagged(self) -> bool:
        """Whether the folds' models are kept and averaged, instead of one fit on all rows."""
        task, folds = self.settings.task, self.training.validation.folds
        # With a time split, the early folds have too few training rows to be worth averaging.
        by_default = task in resolve_kind(self.model, task).bagged_in and not folds.forward
        return by_default if self.model.bagging is None else self.model.bagging

    @property
    def _has_even_folds(self) -> bool:
        """Whether every row is used for training by some fold.

        This is false for a single hold-out, and for a time split, whose last period is only scored.
        """
        return len(folds := self.training.validation.folds) > 1 and not folds.forward

    def splits(self, params: Params) -> list[Split]:
        """List one fit for each fold and, unless the model is bagged, a final fit on all rows."""
        folds = [Split(n, self.is_bagged) for n in range(len(self.training.validation.folds))]
        # The final fit is the longest, so it starts first.
        return folds if self.is_bagged else [Split(None, is_kept=True), *folds]

    def search_splits(self) -> list[Split]:
        """List one fit for each of the search's folds, which are drawn separately."""
        return [Split(n, is_trial=True) for n in range(len(self.training.validation.search_folds))]

    def refit_splits(self, record: dict[str, Any]) -> list[tuple[Params, Split]]:
        """List the fits of a refit: one on all rows, or several for a bagged model.

        A bagged model gets one fit for each fold. If its folds recorded the hyperparameters that
        they found, it gets up to three fits on all rows instead. With a single hold-out or a time
        split, there is always one fit.
        """
        params = record["params"]
        if not (record["bagging"] and self._has_even_folds):
            return super().refit_splits(record)
        if SETTLED not in record:
            return [(params, Split(n, True)) for n in range(len(self.training.validation.folds))]
        # With the hyperparameters that the folds found, a fit needs no held-out rows. Each fit
        # uses all the rows, and different seeds make the fits differ enough for bagging.
        seed = self.settings.seed if params.get("random_state") is None else params["random_state"]
        return [
            (params | settled | {"random_state": (seed + number) % 2**32}, Split(None, True))
            for number, settled in enumerate(record[SETTLED][:MOST_SETTLED_FITS])
        ]

    def folds_of(self, split: Split) -> Any:
        """Return the search's folds for a trial, and otherwise the validation folds."""
        validation = self.training.validation
        return validation.search_folds if split.is_trial else validation.folds

    def fit_split(self, params: Params, split: Split) -> Any:
        """Fit on the training part of the split's fold, or on all rows if it names no fold."""
        if split.number is None:
            return self.fit(params, None)
        folds = self.folds_of(split)
        return self.fit(params, folds.rows(split.number)[0], folds.unlabelled_rows(split.number))

    def fit(
        self, params: Params, indices: np.ndarray | None, spare: np.ndarray | None = None
    ) -> Any:
        """Fit on the training rows at `indices` and the unlabelled rows at `spare`.

        None means all of them. Each set is sampled down to the model's max_rows.
        """
        rows, unlabelled, max_rows = (
            self.training.rows,
            self.training.unlabelled,
            self.model.max_rows,
        )
        if max_rows and max_rows < len(rows) + len(unlabelled):
            indices = _sample_at_most(max_rows, indices, len(rows), self.settings.seed)
            spare = _sample_at_most(max_rows, spare, len(unlabelled), self.settings.seed)
        if spare is not None and len(unlabelled):
            unlabelled = unlabelled.iloc[spare]
        rows = rows if indices is None else rows[indices]
        return self.fit_on(params, rows, unlabelled, indices is None)

    def outcome(self, model: Any, split: Split) -> Outcome:
        """Return what is saved of a kept fit, and a fold's held-out predictions or scores."""
        outcome = Outcome()
        if split.is_kept:
            outcome = self.kept_outcome(model)
            outcome.facts["loss_curve"] = get_loss_curves(model.estimator)
        if split.number is not None:
            held_out = self.validated(model, *self.folds_of(split).rows(split.number))
            outcome.placed, outcome.places = held_out.placed, held_out.places
            outcome.scores = held_out.scores
        return outcome

    def finish(self, trained: Trained, outcomes: list[Outcome]) -> None:
        """Record whether the model is bagged and, for a refit, the hyperparameters folds found."""
        trained.record["bagging"] = self.is_bagged
        if self.is_bagged and self._has_even_folds and outcomes[0].settled:
            trained.record[SETTLED] = [outcome.settled for outcome in outcomes]


def _sample_at_most(most: int, indices: np.ndarray | None, rows: int, seed: int) -> np.ndarray:
    """Return a seeded sample of at most `most` indices. None stands for all of `rows` rows."""
    indices = np.arange(rows) if indices is None else indices
    return np.asarray(indices[sample_indices(len(indices), most, seed)])
