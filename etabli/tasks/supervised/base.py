"""The steps of a supervised study, for either kind of target."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.terminal import warn
from etabli.data.audit.findings import Finding
from etabli.data.audit.flattery import flattery
from etabli.data.audit.telling_identifiers import measure_identifiers
from etabli.data.dataset import Dataset
from etabli.data.plan import Plan, TargetColumn
from etabli.data.rows import Rows
from etabli.data.tag_targets import labels_in
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.measurements import Groups
from etabli.engine.preparation import Preparation, Prepared, prepare_table
from etabli.engine.selection import Choice
from etabli.engine.task import Finished, Task, scored_table
from etabli.engine.trained import Trained
from etabli.engine.trainer import Trainer
from etabli.engine.training_set import TrainingSet
from etabli.metrics.calibration import method_of
from etabli.metrics.weighted import Scorer
from etabli.models.catalogue import CHAIN, portfolio
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.supervised.constraints.fair_trainer import further_inputs
from etabli.tasks.supervised.constraints.notices import constraint_warnings
from etabli.tasks.supervised.constraints.refusals import (
    check_constraint_against,
    check_constraints,
    require_public_domains,
)
from etabli.tasks.supervised.evaluation import evaluate_models
from etabli.tasks.supervised.guessing import beats_guessing
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.suspects import score_without
from etabli.tasks.supervised.target import Target
from etabli.tasks.supervised.target_factory import target_of
from etabli.tasks.supervised.trainer_factory import trainer_of


class Known(NamedTuple):
    """One target's values, where it has any."""

    train: pd.Series
    test: pd.Series
    fold: np.ndarray  # of each of those training rows


class Supervised(Task):
    target: ClassVar[type[Target]]

    def check_settings(self, settings: Settings) -> None:
        check_constraints(settings)
        for name, model in settings.models.items():
            if model.kind == CHAIN and not settings.has_several_targets:
                raise EtabliError(f"models.{name}.kind: a chain needs several targets.")

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        check_constraint_against(name, settings, training)
        super().check_model(name, settings, training)

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        require_public_domains(settings, training)  # last of all, as `etabli init` goes on after it

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        return portfolio.supervised_kinds(dataset, plan)

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        portfolio.adjust_to_rows(params, plan, rows)

    def strata(self, labels: pd.DataFrame, settings: Settings) -> np.ndarray:
        return np.zeros(len(labels), int)

    @abstractmethod
    def settle_target(self, preparation: Preparation, target: TargetColumn, known: Known) -> None:
        """Check the training rows' target, and add to the plan and the findings."""

    def settle_targets(self, preparation: Preparation) -> None:
        plan, folds = preparation.plan, preparation.partition.validation.folds
        train, test = plan.targets_in(preparation.train), plan.targets_in(preparation.test)
        for target in plan.targets:
            own = train[target.name]
            known = Known(own.dropna(), test[target.name].dropna(), folds.number[own.notna()])
            self.settle_target(preparation, target, known)

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        if not (names := dataset.schema.targets):
            raise EtabliError(
                "data.path: nothing has a label. Put each class in a folder, or add y."
            )
        has = dataset.rows[names].notna()
        for name in has.columns[~has[: len(has) - dataset.source.test_rows].any()]:
            raise EtabliError(f"data.target: {name!r} is missing in every row.")
        usable, target = has.any(axis=1).to_numpy(), names[0] if len(names) == 1 else "target"
        strata = self.strata(
            labels_in(dataset.rows, dataset.schema, settings.data.limits.classes), settings
        )
        preparation = prepare_table(dataset, settings, usable, strata)
        if not len(preparation.partition.test):
            raise EtabliError(f"no test row with a {target!r} is left to score.")
        if blank := int((~usable).sum()):
            verbs = ("has", "is") if blank == 1 else ("have", "are")
            kept = preparation.plan.modality.unlabelled_fate()
            fate = f"{verbs[1]} {kept or 'left out'}"
            message = f"{counted(blank, 'row')} {verbs[0]} no {target} and {fate}."
            is_many = blank > len(usable) / 10 and not kept
            if is_many and self.target_type == "category":
                message += " Only self_training and label_spreading learn from them."
            preparation.findings.append(Finding("missing_target", names[0], message, blank))
        self.settle_targets(preparation)
        train, plan, rows = preparation.train, preparation.plan, preparation.training.rows
        first = rows.targets.iloc[:, 0]
        measure_identifiers(preparation.findings, train, plan, first)
        preparation.findings += flattery(train, plan, rows)
        return preparation.finish()

    def further_inputs(self, name: str, settings: Settings, plan: Plan) -> list[str]:
        return further_inputs(settings.models[name], plan)

    def trainer_for(self, name: str, settings: Settings, training: TrainingSet) -> Trainer:
        return trainer_of(name, settings, training, self.ranking_metric(settings, training.plan))

    def refit_rows(
        self, settings: Settings, training: TrainingSet, table: pd.DataFrame
    ) -> TrainingSet:
        is_new = np.zeros(len(table), bool)
        for name, classes in training.plan.classes.items():
            is_new |= (table[name].notna() & ~table[name].isin(classes)).to_numpy()
        if is_new.any():
            left = counted(int(is_new.sum()), "row")
            warn(f"the refit leaves out {left} of classes that only the test has.")
            table = table[~is_new]
        strata = self.strata(training.plan.targets_in(table), settings)
        return training.with_rows(table, strata, settings.seed)

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        fold = self._out_of_fold(settings, training, trained)
        outcomes = {name: fold.choice(name) for name in trained}
        warnings = [warning for one in outcomes.values() for warning in one.warnings]
        models = {name: outcome.choice for name, outcome in outcomes.items()}
        warnings += fold.direction_warnings() + constraint_warnings(settings, models, training)
        return models, warnings

    def beats_guessing(self, training: TrainingSet, trained: dict[str, Trained]) -> bool:
        return beats_guessing(training, trained)

    def score_without(self, suspects: list[str], finished: Finished) -> dict[str, Any] | None:
        return score_without(suspects, finished)

    def _out_of_fold(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> OutOfFold:
        target = self.target(training.plan.target, settings.evaluate)
        return OutOfFold(settings, training, trained, target)

    def evaluate(self, finished: Finished) -> Evaluation:
        fold = self._out_of_fold(finished.settings, finished.training, finished.trained)
        headline = self.headline(finished.settings)
        return evaluate_models(fold, finished.selection, finished.test, headline)

    def scorer(
        self,
        plan: Plan,
        choice: Choice,
        rows: Rows,
        outputs: np.ndarray,
        asked: Evaluate,
        groups: Groups | None = None,
    ) -> Scorer:
        return target_of(plan, asked).scorer_of(choice, rows, outputs, groups)

    def predictions(self, finished: Finished, name: str, part: str) -> pd.DataFrame:
        if part == "test":
            return super().predictions(finished, name, part)
        choice, outputs = self.out_of_fold_outputs(finished, name)
        return scored_table(finished, part, self.answers(finished.training.plan, choice, outputs))

    def out_of_fold_outputs(self, finished: Finished, name: str) -> tuple[Choice, np.ndarray]:
        """Return a model's calibrated outputs, with a choice that does not calibrate again."""
        choice, training = finished.selection.models[name], finished.training
        target = self.target(
            training.plan.target, Evaluate(calibrate=method_of(choice.calibration))
        )
        fold = OutOfFold(finished.settings, training, finished.trained, target)
        return choice.model_copy(update={"calibration": None}), fold.validated(name).outputs
