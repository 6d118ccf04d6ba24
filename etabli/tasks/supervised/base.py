"""The steps of a supervised study, for either kind of target."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.core.terminal import warn
from etabli.data.audit.findings import Finding
from etabli.data.audit.flattery import flattery
from etabli.data.audit.telling_identifiers import measure_identifiers
from etabli.data.dataset import Dataset
from etabli.data.plan import Plan, TargetColumn
from etabli.data.rows import Rows
from etabli.data.tag_targets import labels_in
from etabli.engine.budget import budget_warnings, within_budget
from etabli.engine.cross_validation import TAKES_NO_WEIGHTS, UNWEIGHTED, refit_models, train_model
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.leaderboard import choose_best
from etabli.engine.preparation import Preparation, Prepared, prepare_table
from etabli.engine.selection import Choice, Selection
from etabli.engine.task import Task
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.calibration import method_of
from etabli.metrics.own_metrics import check_weights, function_of
from etabli.models.catalogue import CHAIN, is_ensemble, kinds_for
from etabli.models.factory import params_of
from etabli.settings.aims import aim_of
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.supervised.constraints.fair_trainer import further_inputs
from etabli.tasks.supervised.constraints.notices import constraint_warnings
from etabli.tasks.supervised.constraints.refusals import (
    check_constraints,
    check_constraints_against,
    require_public_domains,
)
from etabli.tasks.supervised.evaluation import evaluate_models
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.target import Target
from etabli.tasks.supervised.trainers import trainer_of

MOST_EXTRA_TREES_ROWS = 10_000
# More rows bear longer steps: by rows, how many times boosting's usual learning_rate.
LONGER_STEPS = {10_000: 1, 25_000: 1.6, 800_000: 1.6, 12_800_000: 4}
MOST_FOLDED_GRAPHS, MOST_GRAPHS_READ, FEWEST_EPOCHS = 20_000, 1_000_000, 5


class Known(NamedTuple):
    """One target's values, where it has any."""

    train: pd.Series
    test: pd.Series
    fold: np.ndarray  # of each of those training rows


class Supervised(Task):
    target: ClassVar[type[Target]]
    linear_kind: ClassVar[str]

    def check_data(self, settings: Settings) -> None:
        if not settings.data.targets:
            raise EtabliError(f"data.target: {self.name} needs the column to predict.")
        super().check_data(settings)

    def check(self, settings: Settings) -> None:
        super().check(settings)
        check_constraints(settings)
        for name, model in settings.models.items():
            if model.kind == CHAIN and not settings.has_several_targets:
                raise EtabliError(f"models.{name}.kind: a chain needs several targets.")

    def check_against(self, settings: Settings, training: TrainingSet) -> None:
        check_constraints_against(settings, training)
        super().check_against(settings, training)
        require_public_domains(settings, training)  # last, as `etabli init` goes on after it

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        super().check_evaluation(settings, training)
        for name, metric in settings.evaluate.metrics.items():
            function_of(name, metric)
            check_weights(name, metric, training.rows.weights)

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """Chosen by benchmarks/defaults.py."""
        kinds = ["baseline", self.linear_kind, "random_forest", "gradient_boosting", "mlp"]
        if len(dataset.rows) - dataset.source.test_rows <= MOST_EXTRA_TREES_ROWS:
            kinds.append("extra_trees")
        suited = plan.modality.suited_kinds([*kinds, "ensemble"], dataset.rows[plan.features])
        return [kind for kind in suited if kind in kinds_for(self.name)]

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        sizes, factors = np.log(list(LONGER_STEPS.items())).T
        longer = float(np.exp(np.interp(np.log(rows), sizes, factors)))
        for model in params["models"].values():
            if model["kind"] == "gradient_boosting":
                rate = model["params"]["learning_rate"] * longer
                model["params"]["learning_rate"] = round(rate, 3)
            if model["kind"] == "gnn" and rows > MOST_FOLDED_GRAPHS:
                model["params"]["epochs"] = max(MOST_GRAPHS_READ // rows, FEWEST_EPOCHS)
                params["validation"] = {"holdout": 0.1, "metric": params["validation"]["metric"]}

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
            fate = f"{verbs[1]} {preparation.plan.modality.unlabelled_rows}"
            message = f"{counted(blank, 'row')} {verbs[0]} no {target} and {fate}."
            is_many = blank > len(usable) / 10 and not preparation.plan.modality.has_edges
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

    def train(
        self,
        name: str,
        settings: Settings,
        training: TrainingSet,
        encoder: Any,
        test: pd.DataFrame,
    ) -> Trained:
        settings = within_budget(settings, training)
        model = settings.models[name]
        if is_ensemble(model.kind):  # only its recipe: `select` weighs the members
            return Trained({"kind": model.kind, "params": params_of(model, self.name)})
        metric = self.ranking_metric(settings, training.plan)
        asked = aim_of(name, settings)
        return train_model(trainer_of(name, settings, training, encoder, test, metric, asked))

    def refit(
        self,
        settings: Settings,
        training: TrainingSet,
        table: pd.DataFrame,
        records: dict[str, dict[str, Any]],
    ) -> tuple[dict[str, Trained], int]:
        is_new = np.zeros(len(table), bool)
        for name, classes in training.plan.classes.items():
            is_new |= (table[name].notna() & ~table[name].isin(classes)).to_numpy()
        if is_new.any():
            left = counted(int(is_new.sum()), "row")
            warn(f"the refit leaves out {left} of classes that only the test has.")
            table = table[~is_new]
        strata = self.strata(training.plan.targets_in(table), settings)
        everything = training.with_rows(table, strata, settings.seed)
        trainers: Any = [trainer_of(name, settings, everything) for name in records]
        return refit_models(trainers, records), len(table)

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        """What is settled for each model, and what to warn of."""
        fold = self._out_of_fold(settings, training, trained)
        outcomes = {name: fold.choice(name) for name in trained}
        warnings = [warning for one in outcomes.values() for warning in one.warnings]
        return {n: one.choice for n, one in outcomes.items()}, warnings + fold.direction_warnings()

    def _out_of_fold(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> OutOfFold:
        target = self.target(training.plan.target, settings.evaluate)
        return OutOfFold(settings, training, trained, target)

    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection:
        models, remarks = self.choices(settings, training, trained)
        metric = self.ranking_metric(settings, training.plan)
        best, warnings = choose_best(models, metric, settings.evaluate.require)
        warnings += remarks + constraint_warnings(settings, models, training)
        warnings += budget_warnings(settings, training)
        if deaf := [name for name, one in trained.items() if one.record.get(UNWEIGHTED)]:
            warnings.append(f"{listing(deaf)}: {TAKES_NO_WEIGHTS}")
        return Selection(
            metric=metric, best=best, models=models, warnings=warnings, plan=training.plan
        )

    def evaluate(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        test: Rows,
    ) -> Evaluation:
        fold = self._out_of_fold(settings, training, trained)
        return evaluate_models(fold, selection, test, self.headline(settings))

    def headline(self, settings: Settings) -> list[str]:
        """What the user asked for stands beside the usual scores."""
        return [*self.headline_metrics, "cost", "lift", *settings.evaluate.metrics]

    def scored_answers(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        name: str,
        part: str,
    ) -> dict[str, Any]:
        choice = selection.models[name]
        # The settings may have been edited since.
        asked = Evaluate(calibrate=method_of(choice.calibration))
        fold = OutOfFold(settings, training, trained, self.target(training.plan.target, asked))
        if part == "test":
            return self.answers(training.plan, choice, selection.saved(name, trained, part))
        as_they_are = choice.model_copy(update={"calibration": None})
        return self.answers(training.plan, as_they_are, fold.validated(name).outputs)
