"""The training of one recommender."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.interactions.catalogue import Catalogue, Roles, gather_histories
from etabli.data.partition import Folds
from etabli.engine.search import Params
from etabli.engine.trained import Arrays, Trained
from etabli.engine.trainer import Outcome, Split, Trainer
from etabli.metrics.weighted import score_unweighted
from etabli.models.recommender import FittedRecommender
from etabli.tasks.recommendation.held_out import HeldOut, join_columns

PARTS = ("data", "indices", "indptr", "shape")  # of a sparse matrix


def pack_scores(part: str, scores: Any) -> Arrays:
    """Return the arrays under which the lists of the "test" or of "validation" are saved."""
    return {f"{part}_{name}": np.asarray(getattr(scores, name)) for name in PARTS}


def unpack_scores(part: str, trained: Trained) -> Any:
    """Return a model's saved lists as a sparse matrix of users by items."""
    *arrays, shape = (trained.predictions[f"{part}_{name}"] for name in PARTS)
    return sparse.csr_matrix(tuple(arrays), tuple(shape))


class ListTrainer(Trainer):
    """A trainer that saves the best items of each user of the folds and of the test."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """The training rows as one table."""
        return join_columns(self.training.rows)

    @cached_property
    def catalogue(self) -> Catalogue:
        """The items of all the training rows. A fold never recommends one that it has not seen."""
        return self.encoder or Catalogue.of(self.table, Roles.of(self.training.plan))

    def takes_weights(self, params: Params) -> bool:
        """Return True: a weight is the strength of an interaction, which every kind uses."""
        return True

    def splits(self, params: Params) -> list[Split]:
        """List the fit on all the training rows, and one for each fold."""
        return [Split(None, is_kept=True), *map(Split, range(len(self.training.validation.folds)))]

    def search_splits(self) -> list[Split]:
        """List one fit for each of the search's folds."""
        return [Split(n, is_trial=True) for n in range(len(self.training.validation.search_folds))]

    def _get_folds(self, split: Split) -> Folds:
        """Return the search's folds for a trial, and otherwise the validation folds."""
        validation = self.training.validation
        return validation.search_folds if split.is_trial else validation.folds

    def _get_rows(self, split: Split) -> pd.DataFrame:
        """Return the rows that the split learns from."""
        if split.number is None:
            return self.table
        return self.table.iloc[self._get_folds(split).rows(split.number)[0]]

    def fit_split(self, params: Params, split: Split) -> FittedRecommender:
        """Fit the estimator on the split's training rows."""
        estimator = self.estimator(params).fit(self.catalogue.encode(self._get_rows(split)))
        return FittedRecommender(self.catalogue, estimator, self.settings.data.reorders)

    def outcome(self, model: FittedRecommender, split: Split) -> Outcome:
        """Make the lists of the test's users, or make and score those of a fold's."""
        roles = self.catalogue.roles
        if split.number is None:
            users = pd.Index(self.test[roles.user].unique())
            return Outcome(
                pack_scores("test", model.outputs(gather_histories(users, self.table, roles)))
            )
        held_out = HeldOut.of_fold(
            self.table, self._get_folds(split), split.number, self.catalogue, model.reorders
        )
        scores = model.outputs(gather_histories(held_out.users, self._get_rows(split), roles))
        return Outcome(
            scores=score_unweighted(held_out.judge(scores), len(held_out.users)), extra=scores
        )

    def finish(self, trained: Trained, outcomes: list[Outcome]) -> None:
        """Save the lists of all the folds, from which an ensemble's weights are chosen."""
        folds = sparse.vstack([outcome.extra for outcome in outcomes[1:]], "csr")
        trained.predictions |= pack_scores("validation", folds)
