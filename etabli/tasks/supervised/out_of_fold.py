"""Ensemble weights, thresholds and validation scores, from out-of-fold predictions alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from etabli.data.partition import sample_indices
from etabli.engine.measurements import Groups, groups_of
from etabli.engine.selection import Choice
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.ensemble_weights import error_products, greedy_weights
from etabli.metrics.membership import membership_scorer
from etabli.metrics.registry import names_for
from etabli.metrics.weighted import Scorer, mean_of_defined, unweighted
from etabli.models.catalogue import is_ensemble
from etabli.models.fitted import weighted_mean
from etabli.settings.sections import Settings
from etabli.tasks.supervised.target import Scored, Target
from etabli.tasks.supervised.trainer import MOST_MEMBER_ROWS

HOLDOUT_PARTS = 5  # that stand in for folds when an ensemble is weighed on one hold-out
# The folds' models score on scales of their own, so rankings are judged fold by fold.
BY_FOLD = names_for(inputs.RankedCounts)


@dataclass
class OutOfFold:
    """The training rows that a validation fold scored, with every model's outputs for them."""

    settings: Settings
    training: TrainingSet
    trained: dict[str, Trained]
    target: Target

    def __post_init__(self) -> None:
        number = self.training.validation.folds.number
        self.scored_rows = np.flatnonzero(number >= 0)
        self.fold = number[self.scored_rows]
        self.truth = self.target.truth(self.training.rows)
        self.actual = self.truth[self.scored_rows]
        self.members = [name for name, one in self.trained.items() if one.predictions]

    @cached_property
    def groups(self) -> Groups:
        return groups_of(self.training.rows[self.scored_rows], self.training, self.settings)

    def saved(self, weights: dict[str, float], part: str) -> np.ndarray:
        outputs = [self.trained[name].predictions[part] for name in weights]
        return weighted_mean(outputs, list(weights.values()))

    def validated(self, name: str) -> tuple[np.ndarray, dict[str, float] | None]:
        """A model's out-of-fold outputs, and its weights if it is an ensemble.

        An ensemble scores each fold with weights chosen on the other folds, so that choosing
        them does not flatter it.
        """
        if not is_ensemble(self.settings.models[name].kind):
            return self.trained[name].predictions["validation"][self.scored_rows], None
        rounds = self.trained[name].record["params"]["rounds"]
        stacked = np.stack([self.validated(member)[0] for member in self.members])
        errors = stacked - self.target.ideal(self.actual)
        parts = self.fold if self.fold.any() else self._holdout_parts()
        masks = [parts == part for part in np.unique(parts)]
        products = [error_products(errors[:, mask]) for mask in masks]
        total, outputs = np.sum(products, axis=0), np.empty(stacked.shape[1:])
        for mask, own in zip(masks, products, strict=True):
            weights = greedy_weights(total - own, rounds)
            outputs[mask] = weighted_mean(list(stacked[:, mask]), list(weights))
        final = zip(self.members, greedy_weights(total, rounds), strict=True)
        return outputs, {member: float(weight) for member, weight in final if weight}

    def _holdout_parts(self) -> np.ndarray:
        """Like the folds that they stand in for, they are periods, or keep groups whole."""
        rows = self.training.rows[self.scored_rows]
        if rows.times is not None:
            earlier = np.searchsorted(np.sort(rows.times), rows.times)
            parts = earlier * HOLDOUT_PARTS // len(rows)
        else:
            groups = np.arange(len(rows)) if rows.groups is None else pd.factorize(rows.groups)[0]
            parts = groups % HOLDOUT_PARTS
        # One moment or one group would leave nothing to choose the weights on.
        return np.asarray(parts if parts.any() else np.arange(len(rows)) % HOLDOUT_PARTS)

    def scorer(self, scored: Scored, weights: dict[str, float]) -> Scorer:
        """Every metric, for rows that the model made of `weights` has not seen."""
        members = sample_indices(len(self.truth), MOST_MEMBER_ROWS, self.settings.seed)
        membership = membership_scorer(
            self.target.losses(self.truth[members], self.saved(weights, "members")),
            self.target.losses(scored.actual, scored.outputs),
        )
        quality = self.target.scorer(scored, self.settings.evaluate.beta)
        return lambda row_weights: quality(row_weights) | membership(row_weights)

    def choice(self, name: str) -> tuple[Choice, list[str]]:
        evaluate = self.settings.evaluate
        outputs, weights = self.validated(name)
        threshold, is_met = self.target.threshold(evaluate, self.actual, outputs, self.fold)
        scored = Scored(self.actual, outputs, threshold, self.groups)
        scorer = self.scorer(scored, weights or {name: 1.0})
        scores = unweighted(scorer, len(self.actual))
        by_fold = scorer((self.fold[:, None] == np.unique(self.fold)).astype(float))
        for metric in set(BY_FOLD) & set(scores):
            if not np.isnan(by_fold[metric]).all():
                scores[metric] = float(mean_of_defined(by_fold[metric]))
        kind = self.settings.models[name].kind
        warning = f"{name} meets {evaluate.threshold} at no threshold, and uses the nearest."
        choice = Choice(kind=kind, validation=dict(scores), threshold=threshold, weights=weights)
        return choice, [] if is_met else [warning]
