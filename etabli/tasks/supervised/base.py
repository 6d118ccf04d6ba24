"""The steps of a supervised study that classification and regression share."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.terminal import warn
from etabli.data.audit.findings import Finding
from etabli.data.audit.flattery import find_optimistic_bias
from etabli.data.audit.looking_ahead import find_looking_ahead
from etabli.data.audit.telling_identifiers import measure_identifiers
from etabli.data.dataset import Dataset
from etabli.data.plan import Plan, TargetColumn
from etabli.data.rows import Rows
from etabli.data.stored_table import AnyRows, in_memory, without_lines
from etabli.data.tag_targets import extract_targets
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.measurements import Groups
from etabli.engine.package import IGNORED
from etabli.engine.preparation import Preparation, Prepared, prepare_table
from etabli.engine.scoring import keep_only_metric
from etabli.engine.selection import Choice
from etabli.engine.task import Finished, Task, build_prediction_table
from etabli.engine.trained import Trained
from etabli.engine.trainer import Trainer
from etabli.engine.training_set import TrainingSet
from etabli.metrics.calibration import get_calibration_method
from etabli.metrics.weighted import Scorer
from etabli.models.catalogue import CHAIN, is_ensemble, portfolio
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.supervised.constraints.fair_trainer import further_inputs
from etabli.tasks.supervised.constraints.monotone import MONOTONE, check_monotone, read_constraints
from etabli.tasks.supervised.constraints.notices import constraint_warnings
from etabli.tasks.supervised.constraints.refusals import (
    check_constraint_for_data,
    check_constraints,
    require_public_domains,
)
from etabli.tasks.supervised.evaluation import evaluate_models
from etabli.tasks.supervised.guessing import beats_guessing
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.suspects import score_without
from etabli.tasks.supervised.target import Target
from etabli.tasks.supervised.target_factory import create_target
from etabli.tasks.supervised.trainer_factory import create_trainer


class Known(NamedTuple):
    """One target's non-missing values in the training and the test rows."""

    train: pd.Series
    test: pd.Series
    fold: np.ndarray  # the fold of each row in `train`


class Supervised(Task):
    """The base of the tasks that predict a target. `target` is the class that handles it."""

    target: ClassVar[type[Target]]

    def check_settings(self, settings: Settings) -> None:
        """Raise an error for a misplaced fairness or privacy setting, or a chain of one target."""
        check_constraints(settings)
        for name, model in settings.models.items():
            if model.ignore and is_ensemble(model.kind):
                raise EtabliError(
                    f"models.{name}.ignore: an ensemble sees what its members see. Set ignore on "
                    "each of them, or use data.ignore."
                )
            if model.kind == CHAIN and not settings.has_several_targets:
                raise EtabliError(
                    f"models.{name}.kind: a chain needs several targets. "
                    "List more in data.target, or choose another kind."
                )

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Raise an error if the model's constraint or hyperparameters are wrong for this data."""
        training = training.without_features(settings.models[name].ignore, f"models.{name}.ignore")
        check_monotone(name, settings, training.plan)
        check_constraint_for_data(name, settings, training)
        super().check_model(name, settings, training)

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        """Raise an error if a private model lacks the stated bounds or categories of a column."""
        # This check comes last of all, because `etabli init` continues after it fails.
        require_public_domains(settings, training)

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """List the model kinds that `etabli init` writes for this data."""
        return portfolio.propose_supervised_kinds(dataset, plan)

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        """Modify the proposed `params` to suit the number of rows."""
        portfolio.adjust_to_rows(params, plan, rows)

    def strata(self, labels: pd.DataFrame, settings: Settings) -> np.ndarray:
        """Return each row's stratum for a stratified split. By default all rows share one."""
        return np.zeros(len(labels), int)

    @abstractmethod
    def settle_target(self, preparation: Preparation, target: TargetColumn, known: Known) -> None:
        """Check one target's values, and add to `target` and the audit's findings in place."""

    def settle_targets(self, preparation: Preparation) -> None:
        """Check each target on the rows where it is known, and complete its entry in the plan."""
        plan, folds = preparation.plan, preparation.partition.validation.folds
        train, test = plan.targets_in(preparation.train), plan.targets_in(preparation.test)
        for target in plan.targets:
            values = train[target.name]
            known = Known(values.dropna(), test[target.name].dropna(), folds.number[values.notna()])
            self.settle_target(preparation, target, known)

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        """Split the labelled rows, check the targets, audit for leakage, and fit the encoder.

        Raises an error if a target has no value in training, or if no labelled test row is left.
        """
        if not (names := dataset.schema.targets):
            raise EtabliError(
                "data.path: nothing has a label, so there is no target to learn. Put each class "
                "in a folder of its own, or add the labels to the array file as y."
            )
        has_target = in_memory(without_lines(dataset.rows)[names]).notna()
        if empty := list(
            has_target.columns[~has_target[: len(has_target) - dataset.source.test_rows].any()]
        ):
            raise EtabliError(
                f"data.target: {empty[0]!r} is missing in every row, so there is nothing to "
                "learn. Name another column."
            )
        usable, target = (
            has_target.any(axis=1).to_numpy(),
            names[0] if len(names) == 1 else "target",
        )
        strata = self.strata(
            extract_targets(
                without_lines(dataset.rows), dataset.schema, settings.data.limits.classes
            ),
            settings,
        )
        preparation = prepare_table(dataset, settings, usable, strata)
        if not len(preparation.partition.test):
            raise EtabliError(
                f"no test row with a {target!r} is left to score. Raise split.test_size, or give "
                "split.test_path a file with labelled rows."
            )
        if unlabelled_count := int((~usable).sum()):
            verbs = ("has", "is") if unlabelled_count == 1 else ("have", "are")
            unlabelled_use = preparation.plan.modality.unlabelled_fate()
            fate = f"{verbs[1]} {unlabelled_use or 'left out'}"
            message = f"{counted(unlabelled_count, 'row')} {verbs[0]} no {target} and {fate}."
            is_many = unlabelled_count > len(usable) / 10 and not unlabelled_use
            if is_many and self.target_type == "category":
                message += " Only self_training and label_spreading learn from them."
            preparation.findings.append(
                Finding("missing_target", names[0], message, unlabelled_count)
            )
        self.settle_targets(preparation)
        train, plan, rows = preparation.audited_train, preparation.plan, preparation.training.rows
        first_target = rows.targets.iloc[:, 0]
        measure_identifiers(preparation.findings, train, plan, first_target)
        preparation.findings += find_looking_ahead(train, plan)
        preparation.findings += find_optimistic_bias(train, plan, rows)
        return preparation.finish()

    def further_inputs(self, name: str, settings: Settings, plan: Plan) -> list[str]:
        """List the exposure, or the group columns that a model with thresholds by group needs."""
        return [plan.exposure] if plan.exposure else further_inputs(settings.models[name], plan)

    def train(
        self, name: str, settings: Settings, training: TrainingSet, encoder: Any, test: pd.DataFrame
    ) -> Trained:
        """Train one model, and record the columns that it ignores or is monotonic in."""
        trained = super().train(name, settings, training, encoder, test)
        if ignored := settings.models[name].ignore:
            trained.record[IGNORED] = ignored
        if constraints := read_constraints(name, settings, training.plan):
            trained.record[MONOTONE] = constraints
        return trained

    def validation_scorer(self, finished: Finished) -> tuple[Scorer, Rows]:
        """Return a scorer of the best model's out-of-fold predictions, and their rows."""
        training, selection = finished.training, finished.selection
        choice, outputs = self.out_of_fold_outputs(finished, selection.best)
        rows = training.rows[training.validation.folds.number >= 0]
        evaluate = keep_only_metric(selection.metric, finished.settings.evaluate)
        return self.scorer(training.plan, choice, rows, outputs, evaluate), rows

    def trainer_for(self, name: str, settings: Settings, training: TrainingSet) -> Trainer:
        """Create the plain, fair, private or multi-target trainer that this model needs."""
        return create_trainer(
            name, settings, training, self.ranking_metric(settings, training.plan)
        )

    def refit_rows(self, settings: Settings, training: TrainingSet, table: AnyRows) -> TrainingSet:
        """Build the training set of a refit, with stratified folds.

        Rows of a class that only the test has are left out, with a warning.
        """
        is_new = np.zeros(len(table), bool)
        for name, classes in training.plan.classes.items():
            is_new |= (table[name].notna() & ~table[name].isin(classes)).to_numpy()
        if is_new.any():
            left_out = counted(int(is_new.sum()), "row")
            warn(f"the refit leaves out {left_out} of classes that only the test has.")
            table = table.iloc[~is_new]
        if training.on_disk:
            return training.with_stored_rows(table)
        strata = self.strata(training.plan.targets_in(table), settings)
        return training.with_rows(table, strata, settings.seed)

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        """Return each model's `Choice`, made from out-of-fold predictions, and any warnings."""
        out_of_fold = self._gather_out_of_fold(settings, training, trained)
        outcomes = {name: out_of_fold.choice(name) for name in trained}
        warnings = [warning for outcome in outcomes.values() for warning in outcome.warnings]
        models = {name: outcome.choice for name, outcome in outcomes.items()}
        warnings += out_of_fold.direction_warnings() + constraint_warnings(
            settings, models, training
        )
        return models, warnings

    def beats_guessing(self, training: TrainingSet, trained: dict[str, Trained]) -> bool:
        """Return whether any model's out-of-fold predictions are significantly above chance."""
        return beats_guessing(training, trained)

    def score_without(self, suspects: list[str], finished: Finished) -> dict[str, Any] | None:
        """Refit the best model without the columns suspected of leakage; score it on the test."""
        return score_without(suspects, finished)

    def _gather_out_of_fold(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> OutOfFold:
        """Gather the models' out-of-fold predictions for the study's single target."""
        target = self.target(training.plan.target, settings.evaluate)
        return OutOfFold(settings, training, trained, target)

    def evaluate(self, finished: Finished) -> Evaluation:
        """Score every model on the test rows, and return the leaderboard and figure data."""
        out_of_fold = self._gather_out_of_fold(
            finished.settings, finished.training, finished.trained
        )
        headline = self.headline(finished.settings)
        return evaluate_models(out_of_fold, finished.selection, finished.test, headline)

    def scorer(
        self,
        plan: Plan,
        choice: Choice,
        rows: Rows,
        outputs: np.ndarray,
        evaluate: Evaluate,
        groups: Groups | None = None,
    ) -> Scorer:
        """Return a scorer of outputs on new rows, with the chosen calibration and threshold."""
        return create_target(plan, evaluate).scorer_of(choice, rows, outputs, groups)

    def predictions(self, finished: Finished, name: str, part: str) -> pd.DataFrame:
        """Return a table of a model's test or out-of-fold predictions beside the true values."""
        if part == "test":
            return super().predictions(finished, name, part)
        choice, outputs = self.out_of_fold_outputs(finished, name)
        return build_prediction_table(
            finished, part, self.answers(finished.training.plan, choice, outputs)
        )

    def out_of_fold_outputs(self, finished: Finished, name: str) -> tuple[Choice, np.ndarray]:
        """Return the model's choice without its calibration, and its out-of-fold outputs.

        The outputs are calibrated already, so the choice must not calibrate them again.
        """
        choice, training = finished.selection.models[name], finished.training
        calibrate = get_calibration_method(choice.calibration)
        target = self.target(
            training.plan.target, Evaluate(calibrate=calibrate).model_copy(update=choice.levels)
        )
        out_of_fold = OutOfFold(finished.settings, training, finished.trained, target)
        return choice.model_copy(update={"calibration": None}), out_of_fold.validated(name).outputs
