"""Ensemble weights, thresholds and validation scores, from out-of-fold predictions alone."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.phrases import format_number
from etabli.engine.ensembles import (
    Weigher,
    blend,
    make_least_squares_weigher,
    make_loss_weigher,
    with_row_weights,
)
from etabli.engine.measurements import Groups, assign_groups
from etabli.engine.selection import Choice
from etabli.engine.trained import VALIDATION_SPREAD, Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.attributes import make_attribute_scorer
from etabli.metrics.calibration import Calibration
from etabli.metrics.conformal import Conformal
from etabli.metrics.membership import make_membership_scorer
from etabli.metrics.registry import list_metrics_for
from etabli.metrics.weighted import (
    Scorer,
    mean_of_defined,
    score_unweighted,
    take_worst_scores,
    with_weights,
)
from etabli.models import fair
from etabli.models.catalogue import is_ensemble
from etabli.models.fitted import weighted_mean
from etabli.settings.sections import Settings
from etabli.tasks.supervised.constraints.monotone import (
    MONOTONE,
    choose_members,
    find_shared_constraints,
)
from etabli.tasks.supervised.loss_choice import find_steering_metric
from etabli.tasks.supervised.target import Scored, Target
from etabli.tasks.supervised.trainer import member_rows

HOLDOUT_PARTS = 5  # a single hold-out is divided into this many parts, which act as folds
# Each fold's model has its own scale, so metrics such as ROC AUC are computed fold by fold.
BY_FOLD = list_metrics_for(inputs.RankedCounts)


class Validated(NamedTuple):
    """A model's out-of-fold outputs, with the ensemble weights and calibration chosen for it."""

    outputs: np.ndarray
    weights: dict[str, float] | None  # the weight of each member, if it is an ensemble
    calibration: Calibration | None  # fitted on all the folds, for use on new rows


class Outcome(NamedTuple):
    """The choice made for one model, with its warnings and the outputs that were scored."""

    choice: Choice
    warnings: list[str]
    scored: Scored  # the outputs that the validation scores were computed from


@dataclass
class OutOfFold:
    """Every model's out-of-fold predictions for one target, and the choices made from them."""

    settings: Settings
    training: TrainingSet
    trained: dict[str, Trained]
    target: Target
    # For one of several targets: the indices of its rows whose in-sample outputs were saved.
    member_rows: np.ndarray | None = None

    def __post_init__(self) -> None:
        number = self.training.validation.folds.number
        self.scored_rows = np.flatnonzero(number >= 0)
        self.fold = number[self.scored_rows]
        self.truth = self.target.truth(self.training.rows)
        self.actual = self.truth[self.scored_rows]
        weights = self.training.rows.weights
        self.row_weights = None if weights is None else weights[self.scored_rows]
        # Fair models are not members: a blend would keep their lower accuracy, but not be fair.
        fitted = {name: model for name, model in self.trained.items() if model.predictions}
        self.members = [name for name, model in fitted.items() if "fairness" not in model.record]

    def _get_constraints(self, name: str) -> dict[str, Any]:
        """Return the model's recorded fairness, privacy and extra inputs, for its `Choice`.

        Nothing that is tuned on the rows, such as a calibration, may be added to a model that has
        any.
        """
        record = self.trained[name].record
        return {key: record[key] for key in ("fairness", "privacy", "inputs") if record.get(key)}

    @cached_property
    def groups(self) -> Groups:
        """Each validated row's group, for each column of evaluate.groups."""
        return assign_groups(self.training.rows[self.scored_rows], self.training, self.settings)

    def saved(self, weights: dict[str, float], part: str) -> np.ndarray:
        """Return the weighted mean of the named models' saved predictions for `part`."""
        outputs = [self.trained[name].predictions[part] for name in weights]
        return weighted_mean(outputs, list(weights.values()))

    def validated(self, name: str) -> Validated:
        """Return a model's out-of-fold outputs, blended and calibrated where that applies.

        Each fold is calibrated on the other folds, so that calibration adds no optimistic bias.
        """
        outputs, weights = self._blend_outputs(name)
        if not self.target.asked.calibrate or self._get_constraints(name):
            return Validated(outputs, weights, None)

        def fitted_on(rows: np.ndarray | slice) -> Calibration | None:
            """Fit a calibration on these rows of the out-of-fold outputs."""
            row_weights = None if self.row_weights is None else self.row_weights[rows]
            return self.target.calibration(
                Scored(self.actual[rows], outputs[rows], None, {}, row_weights)
            )

        calibrated = np.empty_like(outputs)
        for mask in self._parts:
            calibrated[mask] = self.target.calibrated(outputs[mask], fitted_on(~mask))
        return Validated(calibrated, weights, fitted_on(slice(None)))

    def _blend_outputs(self, name: str) -> tuple[np.ndarray, dict[str, float] | None]:
        """Return a model's out-of-fold outputs, and its weights if it is an ensemble."""
        if not is_ensemble(self.trained[name].record["kind"]):
            return self.trained[name].predictions["validation"][self.scored_rows], None
        record = self.trained[name].record
        names = choose_members(
            record.get(MONOTONE, {}), {one: self.trained[one] for one in self.members}
        )
        members = {member: self._blend_outputs(member)[0] for member in names}
        weigher = self._make_weigher(np.stack(list(members.values())), record["params"])

        def bounds_for(part: np.ndarray, weights: np.ndarray) -> Any:
            """Return the limits on the members' predictions, from the rows outside this part."""
            return self._find_bounds(np.delete(self.truth, self.scored_rows[part]), max(weights))

        return blend(members, self._parts, weigher, bounds_for)

    def _make_weigher(self, outputs: np.ndarray, params: dict[str, Any]) -> Weigher:
        """Return what chooses the weights: by the study's loss, or else by the squared error."""
        if (losses := self.target.losses_for(find_steering_metric(self.settings))) is not None:
            weights = np.ones(len(self.actual)) if self.row_weights is None else self.row_weights
            return make_loss_weigher(
                outputs,
                self._parts,
                params["rounds"],
                lambda blends, rows: losses(self.actual[rows], blends) @ weights[rows],
            )
        errors = with_row_weights(outputs - self.target.ideal(self.actual), self.row_weights, 2)
        return make_least_squares_weigher(errors, self._parts, params["rounds"])

    def _find_bounds(self, truth: np.ndarray, heaviest: float) -> tuple[float, float] | None:
        """Return the limits of an ensemble's members, unless they must follow an exposure."""
        return None if self.training.plan.exposure else self.target.bounds(truth, heaviest)

    @cached_property
    def _parts(self) -> list[np.ndarray]:
        """A mask of the rows of each fold, or of each part of a single hold-out."""
        parts = self.fold if self.fold.any() else self._split_holdout()
        return [parts == part for part in np.unique(parts)]

    def _split_holdout(self) -> np.ndarray:
        """Divide a single hold-out into parts, and return each row's part number.

        Like the folds that they replace, the parts are periods of time, or keep groups whole.
        """
        rows = self.training.rows[self.scored_rows]
        if rows.times is not None:
            earlier = np.searchsorted(np.sort(rows.times), rows.times)
            parts = earlier * HOLDOUT_PARTS // len(rows)
        else:
            groups = np.arange(len(rows)) if rows.groups is None else pd.factorize(rows.groups)[0]
            parts = groups % HOLDOUT_PARTS
        # With a single time or group there would be no other part to choose the weights on.
        return np.asarray(parts if parts.any() else np.arange(len(rows)) % HOLDOUT_PARTS)

    def scorer(
        self, scored: Scored, weights: dict[str, float], calibration: Calibration | None
    ) -> Scorer:
        """Return a scorer of every metric, including the privacy attacks, for unseen rows.

        `weights` names the model's members, whose in-sample outputs the membership inference attack
        needs.
        """
        if (members := self.member_rows) is None:
            members = member_rows(self.training, self.settings.seed)
        in_sample = self.target.calibrated(self.saved(weights, "members"), calibration)
        membership = make_membership_scorer(
            self.target.losses(self.truth[members], in_sample),
            self.target.losses(scored.actual, scored.outputs),
            self.training.rows[members].weights,
        )
        quality, privacy = self.target.scorer(scored), with_weights(membership, scored.weights)
        attacks = [
            with_weights(make_attribute_scorer(scored.outputs, groups), scored.weights)
            for groups in scored.groups.values()
        ]
        return lambda weightings: (
            quality(weightings)
            | privacy(weightings)
            | take_worst_scores([attack(weightings) for attack in attacks])
        )

    def choice(self, name: str) -> Outcome:
        """Choose one model's ensemble weights, calibration, threshold and conformal scores.

        The result also has its validation scores, and a warning if no threshold meets
        evaluate.threshold.
        """
        evaluate = self.settings.evaluate
        outputs, weights, calibration = self.validated(name)
        scored = Scored(self.actual, outputs, None, self.groups, self.row_weights)
        aim, constraints = evaluate.threshold, self._get_constraints(name)
        if "fairness" in constraints or (constraints and isinstance(aim, str)):
            aim = fair.THRESHOLD
        scored.threshold, is_met = self.target.threshold(aim, scored, self.fold)
        judged = self._cross_fit_thresholds(scored) if self.target.is_one_of_several else scored
        scorer = self.scorer(judged, weights or {name: 1.0}, calibration)
        scores = score_unweighted(scorer, len(self.actual))
        by_fold = scorer((self.fold[:, None] == np.unique(self.fold)).astype(float))
        for metric in set(BY_FOLD) & set(scores):
            if not np.isnan(by_fold[metric]).all():
                scores[metric] = float(mean_of_defined(by_fold[metric]))
        choice = Choice(
            kind=self.settings.models[name].kind,
            validation=dict(scores),
            threshold=scored.threshold,
            weights=weights,
            bounds=self._find_bounds(self.truth, max(weights.values())) if weights else None,
            calibration=calibration,
            monotone=find_shared_constraints([self.trained[one] for one in weights or [name]]),
            levels=evaluate.model_dump(include={"quantile", "power"}, exclude_none=True) or None,
            **constraints,
        )
        if exposure := self.training.plan.exposure:  # an ensemble has no record that says so
            choice.inputs = [exposure]
        if not choice.privacy:  # Each conformal score comes from one row, so it is not private.
            choice.conformal = self._fit_conformal(scored, weights or {name: 1.0})
        if evaluate.costs and not constraints:
            choice.cheapest_threshold, _ = self.target.threshold("cost", scored, self.fold)
        warning = (
            f"{name} meets {evaluate.threshold} at no threshold, so it uses the threshold that "
            "comes nearest."
        )
        return Outcome(choice, [] if is_met else [warning], judged)

    def _cross_fit_thresholds(self, scored: Scored) -> Scored:
        """Return `scored` with a threshold for each row, tuned on the other folds.

        Tuning many labels' thresholds on the scored rows would bias their mean score
        optimistically. `scored` is returned unchanged if no threshold is tuned.
        """
        aim = self.settings.evaluate.threshold
        if scored.threshold is None or not isinstance(aim, str) or len(self._parts) < 2:
            return scored
        thresholds = np.empty(len(scored.actual))
        for mask in self._parts:
            weights = None if scored.weights is None else scored.weights[~mask]
            others = Scored(scored.actual[~mask], scored.outputs[~mask], None, {}, weights)
            thresholds[mask], _ = self.target.threshold(aim, others, self.fold[~mask])
        return replace(scored, threshold=thresholds)

    def spreads(self, weights: dict[str, float], part: str) -> np.ndarray | None:
        """Return each row's expected error size: the weighted geometric mean over the members.

        Returns None if a member has none saved, as for a classifier or a model of an earlier
        format.
        """
        is_kept = all(part in self.trained[name].predictions for name in weights)
        return np.exp(self.saved(weights, part)) if is_kept else None

    def _fit_conformal(self, scored: Scored, weights: dict[str, float]) -> Conformal | None:
        """Return the conformal scores of the out-of-fold errors, for prediction intervals.

        Returns None for a regressor that has no expected error sizes.
        """
        has_weight = self.training.rows.have_weight[self.scored_rows]
        if (spreads := self.spreads(weights, VALIDATION_SPREAD)) is not None:
            scored = replace(scored, spreads=spreads[self.scored_rows])
        elif self.target.needs_spreads:
            return None
        misfits = self.target.misfits(scored)[has_weight]
        return Conformal.of(misfits[~np.isnan(misfits)], self.target.floor(self.truth))

    def direction_warnings(self) -> list[str]:
        """Return a warning for each custom metric that does not prefer perfect predictions.

        A metric that is ranked in the wrong direction would make the worst model the best.
        """
        right = self.target.ideal(self.actual)
        wrong = np.roll(right, 1, axis=1) if right.ndim > 1 else np.full(len(right), right.max())
        warnings = []
        for name, metric in self.target.asked.metrics.items():
            with suppress(EtabliError):  # The metric may be undefined for such extreme predictions.
                extremes = (
                    Scored(self.actual, outputs, 0.5, {}, self.row_weights)
                    for outputs in (right, wrong)
                )
                best, worst = (
                    score_unweighted(self.target.only(name).scorer(scored), len(right))[name]
                    for scored in extremes
                )
                if best == worst:
                    warnings.append(
                        f"{name} scores right and wrong predictions alike, "
                        f"at {format_number(best)}. "
                        f"Check the labels that {metric.function} compares with."
                    )
                elif (best < worst) if metric.higher_is_better else (best > worst):
                    warnings.append(
                        f"{name} is {format_number(best)} for perfect predictions "
                        f"and {format_number(worst)} for "
                        "wrong ones, so its direction looks reversed. "
                        f"Check evaluate.metrics.{name}.higher_is_better."
                    )
        return warnings
