"""Each recommender's validation scores, and an ensemble's weights, from the saved lists."""

from functools import cache, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.interactions.catalogue import Catalogue, Roles
from etabli.engine.ensembles import blend, make_loss_weigher
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.formulas import compute_gains
from etabli.metrics.inputs import LIST_LENGTH
from etabli.metrics.lists import Judged, look_up, pad_rows
from etabli.models.catalogue import is_ensemble
from etabli.tasks.recommendation.held_out import HeldOut, join_columns
from etabli.tasks.recommendation.trainer import unpack_scores

PARTS = 3  # the users are divided into this many parts, each blended with the others' weights


class Validation:
    """The users of all the folds, with every model's lists for them."""

    def __init__(
        self, training: TrainingSet, trained: dict[str, Trained], reorders: bool, metric: str
    ) -> None:
        table, folds = join_columns(training.rows), training.validation.folds
        catalogue = Catalogue.of(table, Roles.of(training.plan))
        self.held_out = HeldOut.stack(
            [HeldOut.of_fold(table, folds, n, catalogue, reorders) for n in range(len(folds))]
        )
        self.trained, self.metric, self.judge = trained, metric, cache(self._judge)

    def _judge(self, name: str) -> tuple[Judged, dict[str, float] | None]:
        """Return a model's judged lists, and its members' weights if it is an ensemble."""
        if not is_ensemble((record := self.trained[name].record)["kind"]):
            return self.held_out.judge(unpack_scores("validation", self.trained[name])), None
        scores, weights = self._blend(record["params"]["rounds"])
        return self.held_out.judge(scores), weights

    def _blend(self, rounds: int) -> tuple[Any, dict[str, float]]:
        """Return the ensemble's scores, and the weights that give the best lists."""
        members = {
            name: unpack_scores("validation", model)
            for name, model in self.trained.items()
            if model.predictions
        }
        # A user's candidates are the items that any member has among its best.
        pattern = reduce(add, members.values()).sorted_indices()
        candidates, _ = pad_rows(pattern, LIST_LENGTH)
        scores = {name: look_up(matrix, candidates) for name, matrix in members.items()}
        hits, chosen = look_up(self.held_out.relevant, candidates) > 0, self.held_out.chosen

        def total_loss(blends: np.ndarray, users: np.ndarray) -> np.ndarray:
            """Return how far each blend's lists for these users fall short of perfect ones."""
            best = np.argsort(-blends, axis=-1, kind="stable")[..., :LIST_LENGTH]
            found = np.take_along_axis(hits[users][None], best, -1)
            gains = {
                "recall": found.sum(axis=-1) / chosen[users],
                "hit_rate": found.any(axis=-1),
                "ndcg": compute_gains(found, chosen[users]),
            }
            return np.asarray((1 - gains[self.metric]).sum(axis=-1))

        part_of_user = pd.factorize(self.held_out.users)[0] % PARTS
        parts = [part_of_user == part for part in range(PARTS)]
        weigher = make_loss_weigher(np.stack(list(scores.values())), parts, rounds, total_loss)
        blended, weights = blend(scores, parts, weigher)
        arrays = blended[candidates >= 0], pattern.indices, pattern.indptr
        return sparse.csr_matrix(arrays, pattern.shape), weights
