"""The steps of a supervised study, taken for each of several targets and put together."""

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
from etabli.metrics.calibration import method_of
from etabli.metrics.registry import METRICS
from etabli.metrics.weighted import unweighted, with_weights
from etabli.metrics.whole import over_targets
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.supervised.base import Known, Supervised
from etabli.tasks.supervised.out_of_fold import Outcome
from etabli.tasks.supervised.several.evaluation import evaluate_targets
from etabli.tasks.supervised.several.names import side_by_side
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.several.views import fold_of_target
from etabli.tasks.supervised.target_factory import each_target

FEWEST_VALIDATED_ROWS = 5


class Several(Supervised, ABC):
    """It stands before a task of one target among a class's bases, and hands it each target."""

    headline_of_each: tuple[str, ...]

    def check_settings(self, settings: Settings) -> None:
        super().check_settings(settings)
        named = {"validation.metric": [str(settings.validation.metric)]}
        named["evaluate.require"] = [Criterion.parse(c).metric for c in settings.evaluate.require]
        for key, metrics in named.items():
            for metric in (
                one for one in metrics if one in METRICS and not METRICS[one].over_targets
            ):
                raise EtabliError(
                    f"{key}: each target has its own {metric}, in its own unit, and the whole has "
                    "none. Write r2."
                )

    def settle_target(self, preparation: Preparation, target: TargetColumn, known: Known) -> None:
        if (count := (known.fold >= 0).sum()) < FEWEST_VALIDATED_ROWS or known.test.empty:
            raise EtabliError(
                f"data.target: {target.name!r} is known in {counted(count, 'validation row')} and "
                f"{counted(len(known.test), 'test row')}, too few to score. Take it off the list."
            )
        earlier = len(preparation.findings)
        super().settle_target(preparation, target, known)  # type: ignore[safe-super]
        for finding in preparation.findings[earlier:]:
            finding.message = f"{target.name}: {finding.message}"

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        plan, outcomes, warnings = training.plan, [], list[str]()
        for index, target in enumerate(plan.targets):
            fold = fold_of_target(index, settings, training, trained)
            outcomes.append({name: fold.choice(name) for name in trained})
            warnings += [
                f"{target.name}: {w}" for one in outcomes[-1].values() for w in one.warnings
            ]
            warnings += [] if index else fold.direction_warnings()
        targets = Targets(plan, each_target(plan, settings.evaluate))
        rows = training.rows[training.validation.folds.number >= 0]
        return {n: _whole([one[n] for one in outcomes], targets, rows) for n in trained}, warnings

    def evaluate(self, finished: Finished) -> Evaluation:
        evaluation = evaluate_targets(finished, self.headline(finished.settings))
        own = [*self.headline_of_each, *finished.settings.evaluate.metrics]
        evaluation.leaderboard["headline_of_each"] = own
        return evaluation

    def out_of_fold_outputs(self, finished: Finished, name: str) -> tuple[Choice, np.ndarray]:
        settings, training, trained = finished.settings, finished.training, finished.trained
        plan, choice = training.plan, finished.selection.models[name]
        outputs = finished.selection.saved(name, trained, "validation")
        # A row that lacks a target sways none of its choices, and is answered as a new row is.
        is_scored, answers = training.validation.folds.number >= 0, []
        for index, own in enumerate(choice.targets):
            asked = Evaluate(calibrate=method_of(own.calibration))  # the settings may have changed
            fold = fold_of_target(
                index, settings.model_copy(update={"evaluate": asked}), training, trained
            )
            known = training.rows.targets.iloc[is_scored, index].notna().to_numpy()
            values = fold.target.answered(own, outputs[plan.outputs_of(index)][is_scored])
            values[known] = fold.validated(name).outputs
            answers.append(values)
        as_they_are = [one.model_copy(update={"calibration": None}) for one in choice.targets]
        return choice.model_copy(update={"targets": as_they_are}), np.column_stack(answers)

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        each = []
        for index, own in enumerate(choice.targets):
            place = plan.outputs_of(index)
            each.append(super().answers(plan.of_target(index), own, outputs[place]))
        return side_by_side(plan, each)

    def intervals(
        self, plan: Plan, choice: Choice, outputs: np.ndarray, spreads: Any, level: float
    ) -> dict[str, Any]:
        each = []
        for index, own in enumerate(choice.targets):
            alone, place = plan.of_target(index), plan.outputs_of(index)
            sizes = None if spreads is None else spreads[place]
            each.append(super().intervals(alone, own, outputs[place], sizes, level))
        return side_by_side(plan, each)


def _whole(outcomes: list[Outcome], targets: Targets, rows: Rows) -> Choice:
    each = [one.choice for one in outcomes]
    own = [one.validation for one in each]
    scores = {name: float(value) for name, value in over_targets(own).items()}
    answers = {n: (known, outcomes[n].scored) for n, _, known, _ in targets.split(rows)}
    if tally := targets.tally(answers, len(rows)):
        scorer = with_weights(lambda weights: tally.scores(weights, own), rows.weights)
        scores = unweighted(scorer, len(rows)) | scores
    weights: dict[str, float] = {}
    for member, weight in (pair for one in each for pair in (one.weights or {}).items()):
        weights[member] = weights.get(member, 0) + weight / len(each)
    return Choice(kind=each[0].kind, validation=dict(scores), weights=weights or None, targets=each)
