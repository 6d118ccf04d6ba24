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
from etabli.models.capabilities import loss_curves
from etabli.models.factory import kind_of

SETTLED = "settled"  # in a model's record
MOST_SETTLED_FITS = 3


class FoldTrainer(Trainer):
    """A family gives it `fit_on`, `kept_outcome` and `validated`."""

    @abstractmethod
    def fit_on(self, params: Params, rows: Rows, unlabelled: pd.DataFrame, is_all: bool) -> Any:
        """Fit on these rows. `is_all` says that they are all the training rows."""

    @abstractmethod
    def kept_outcome(self, model: Any) -> Outcome:
        """Gather what is saved of a fit that is kept."""

    @abstractmethod
    def validated(self, model: Any, train: np.ndarray, validation: np.ndarray) -> Outcome:
        """Score a fold's model, or predict for the fold's held-out rows."""

    @property
    def is_bagged(self) -> bool:
        task, folds = self.settings.task, self.training.validation.folds
        # Under a time split the early folds know too little to have a vote.
        usual = task in kind_of(self.model, task).bagged_in and not folds.forward
        return usual if self.model.bagging is None else self.model.bagging

    @property
    def _has_even_folds(self) -> bool:
        """A lone hold-out would leave its rows unlearned, and so would the last period."""
        return len(folds := self.training.validation.folds) > 1 and not folds.forward

    def splits(self, params: Params) -> list[Split]:
        folds = [Split(n, self.is_bagged) for n in range(len(self.training.validation.folds))]
        # The final fit is the longest, so it starts first.
        return folds if self.is_bagged else [Split(None, is_kept=True), *folds]

    def search_splits(self) -> list[Split]:
        return [Split(n, is_trial=True) for n in range(len(self.training.validation.search_folds))]

    def refit_splits(self, record: dict[str, Any]) -> list[tuple[Params, Split]]:
        params = record["params"]
        if not (record["bagging"] and self._has_even_folds):
            return super().refit_splits(record)
        if SETTLED not in record:
            return [(params, Split(n, True)) for n in range(len(self.training.validation.folds))]
        # It needs no hold-out now, and its seeds make the fits differ enough.
        seed = self.settings.seed if params.get("random_state") is None else params["random_state"]
        return [
            (params | settled | {"random_state": (seed + number) % 2**32}, Split(None, True))
            for number, settled in enumerate(record[SETTLED][:MOST_SETTLED_FITS])
        ]

    def folds_of(self, split: Split) -> Any:
        validation = self.training.validation
        return validation.search_folds if split.is_trial else validation.folds

    def fit_split(self, params: Params, split: Split) -> Any:
        if split.number is None:
            return self.fit(params, None)
        folds = self.folds_of(split)
        return self.fit(params, folds.rows(split.number)[0], folds.unlabelled_rows(split.number))

    def fit(
        self, params: Params, indices: np.ndarray | None, spare: np.ndarray | None = None
    ) -> Any:
        """Fit on some training rows, or on all. `spare` limits the unlabelled rows likewise."""
        rows, unlabelled, most = self.training.rows, self.training.unlabelled, self.model.max_rows
        if most and most < len(rows) + len(unlabelled):
            indices = _at_most(most, indices, len(rows), self.settings.seed)
            spare = _at_most(most, spare, len(unlabelled), self.settings.seed)
        if spare is not None and len(unlabelled):
            unlabelled = unlabelled.iloc[spare]
        rows = rows if indices is None else rows[indices]
        return self.fit_on(params, rows, unlabelled, indices is None)

    def outcome(self, model: Any, split: Split) -> Outcome:
        outcome = Outcome()
        if split.is_kept:
            outcome = self.kept_outcome(model)
            outcome.facts["loss_curve"] = loss_curves(model.estimator)
        if split.number is not None:
            held_out = self.validated(model, *self.folds_of(split).rows(split.number))
            outcome.placed, outcome.places = held_out.placed, held_out.places
            outcome.scores = held_out.scores
        return outcome

    def finish(self, trained: Trained, outcomes: list[Outcome]) -> None:
        trained.record["bagging"] = self.is_bagged
        if self.is_bagged and self._has_even_folds and outcomes[0].settled:
            trained.record[SETTLED] = [outcome.settled for outcome in outcomes]


def _at_most(most: int, indices: np.ndarray | None, rows: int, seed: int) -> np.ndarray:
    indices = np.arange(rows) if indices is None else indices
    return np.asarray(indices[sample_indices(len(indices), most, seed)])
