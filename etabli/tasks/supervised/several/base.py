"""The steps of a supervised study, run for each of several targets and then combined."""

from abc import ABC
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError, counted
from etabli.data.plan import Plan, TargetColumn
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.preparation import Preparation
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.calibration import get_calibration_method
from etabli.metrics.registry import METRICS
from etabli.metrics.weighted import score_unweighted, with_weights
from etabli.metrics.whole import combine_target_scores
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.supervised.base import Known, Supervised
from etabli.tasks.supervised.out_of_fold import Outcome
from etabli.tasks.supervised.several.evaluation import evaluate_targets
from etabli.tasks.supervised.several.names import merge_target_columns
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.several.views import build_target_out_of_fold
from etabli.tasks.supervised.target_factory import create_each_target

FEWEST_VALIDATED_ROWS = 5


class Several(Supervised, ABC):
    """A mixin that runs a single-target task for each target. List it first among the bases."""

    headline_of_each: tuple[str, ...]

    def check_settings(self, settings: Settings) -> None:
        """Also raise an error if a metric that chooses models can't be combined over targets."""
        super().check_settings(settings)
        metrics_by_setting = {"validation.metric": [str(settings.validation.metric)]}
        metrics_by_setting["evaluate.require"] = [
            Criterion.parse(c).metric for c in settings.evaluate.require
        ]
        for key, metrics in metrics_by_setting.items():
            if per_target := [
                name for name in metrics if name in METRICS and not METRICS[name].over_targets
            ]:
                raise EtabliError(
                    f"{key}: each target has its own {per_target[0]}, in its own unit, so they "
                    "can't be combined into one score. Write r2."
                )

    def settle_target(self, preparation: Preparation, target: TargetColumn, known: Known) -> None:
        """Check one target as the single-target task does, and put its name before its findings.

        Raises an error if it is known in too few validation rows, or in no test row.
        """
        if (count := (known.fold >= 0).sum()) < FEWEST_VALIDATED_ROWS or known.test.empty:
            raise EtabliError(
                f"data.target: {target.name!r} is known in {counted(count, 'validation row')} and "
                f"{counted(len(known.test), 'test row')}, too few to score. "
                "Remove it from data.target."
            )
        earlier = len(preparation.findings)
        super().settle_target(preparation, target, known)  # type: ignore[safe-super]
        for finding in preparation.findings[earlier:]:
            finding.message = f"{target.name}: {finding.message}"

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        """Make each model's choice for each target; return the combined choices and warnings."""
        plan, outcomes, warnings = training.plan, [], list[str]()
        for index, target in enumerate(plan.targets):
            out_of_fold = build_target_out_of_fold(index, settings, training, trained)
            outcomes.append({name: out_of_fold.choice(name) for name in trained})
            warnings += [
                f"{target.name}: {warning}"
                for outcome in outcomes[-1].values()
                for warning in outcome.warnings
            ]
            warnings += [] if index else out_of_fold.direction_warnings()
        targets = Targets(plan, create_each_target(plan, settings.evaluate))
        rows = training.rows[training.validation.folds.number >= 0]
        return {
            name: _combine_choices(
                [target_outcomes[name] for target_outcomes in outcomes], targets, rows
            )
            for name in trained
        }, warnings

    def evaluate(self, finished: Finished) -> Evaluation:
        """Score every model on the test rows, for each target and overall."""
        evaluation = evaluate_targets(finished, self.headline(finished.settings))
        target_headline = [*self.headline_of_each, *finished.settings.evaluate.metrics]
        evaluation.leaderboard["headline_of_each"] = target_headline
        return evaluation

    def out_of_fold_outputs(self, finished: Finished, name: str) -> tuple[Choice, np.ndarray]:
        """Return the model's choice without calibrations, and all targets' out-of-fold outputs.

        The outputs are calibrated already, so the choice must not calibrate them again.
        """
        settings, training, trained = finished.settings, finished.training, finished.trained
        plan, choice = training.plan, finished.selection.models[name]
        outputs = finished.selection.saved(name, trained, "validation")
        # A row that lacks a target affected none of its choices, so it is predicted like a new row.
        is_scored, target_outputs = training.validation.folds.number >= 0, []
        for index, target_choice in enumerate(choice.targets):
            # Use the stored calibration method, because the settings may have changed since.
            evaluate = Evaluate(calibrate=get_calibration_method(target_choice.calibration))
            out_of_fold = build_target_out_of_fold(
                index, settings.model_copy(update={"evaluate": evaluate}), training, trained
            )
            known = training.rows.targets.iloc[is_scored, index].notna().to_numpy()
            values = out_of_fold.target.answered(
                target_choice, outputs[plan.outputs_of(index)][is_scored]
            )
            values[known] = out_of_fold.validated(name).outputs
            target_outputs.append(values)
        uncalibrated = [
            target_choice.model_copy(update={"calibration": None})
            for target_choice in choice.targets
        ]
        return choice.model_copy(update={"targets": uncalibrated}), np.column_stack(target_outputs)

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Return every target's prediction columns, with the target's name added to each."""
        target_columns = []
        for index, target_choice in enumerate(choice.targets):
            place = plan.outputs_of(index)
            target_columns.append(
                super().answers(plan.of_target(index), target_choice, outputs[place])
            )
        return merge_target_columns(plan, target_columns)

    def intervals(
        self, plan: Plan, choice: Choice, outputs: np.ndarray, spreads: Any, level: float
    ) -> dict[str, Any]:
        """Return every target's interval columns, with the target's name added to each."""
        target_columns = []
        for index, target_choice in enumerate(choice.targets):
            target_plan, place = plan.of_target(index), plan.outputs_of(index)
            target_spreads = None if spreads is None else spreads[place]
            target_columns.append(
                super().intervals(target_plan, target_choice, outputs[place], target_spreads, level)
            )
        return merge_target_columns(plan, target_columns)


def _combine_choices(outcomes: list[Outcome], targets: Targets, rows: Rows) -> Choice:
    """Combine one model's choices for the targets, with overall scores and mean member weights."""
    target_choices = [outcome.choice for outcome in outcomes]
    target_scores = [choice.validation for choice in target_choices]
    scores = {name: float(value) for name, value in combine_target_scores(target_scores).items()}
    predictions = {
        index: (known, outcomes[index].scored) for index, _, known, _ in targets.split(rows)
    }
    if tally := targets.tally(predictions, len(rows)):
        scorer = with_weights(lambda weights: tally.scores(weights, target_scores), rows.weights)
        scores = score_unweighted(scorer, len(rows)) | scores
    weights: dict[str, float] = {}
    for member, weight in (
        pair for choice in target_choices for pair in (choice.weights or {}).items()
    ):
        weights[member] = weights.get(member, 0) + weight / len(target_choices)
    return Choice(
        kind=target_choices[0].kind,
        validation=dict(scores),
        weights=weights or None,
        targets=target_choices,
    )
