"""Learning to act in an environment."""

from typing import Any, cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.data.audit.findings import audit_record
from etabli.data.dataset import Dataset
from etabli.data.environments.description import PART, RUN, Environment
from etabli.data.environments.factory import faults_named
from etabli.data.environments.modality import EnvironmentModality
from etabli.data.partition import Folds, Partition, ValidationFolds
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.schema import Schema
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.preparation import Prepared
from etabli.engine.selection import Choice
from etabli.engine.task import Finished, Task
from etabli.engine.training_set import TrainingSet
from etabli.estimators.agents.base import Agent
from etabli.estimators.agents.policies import FittedAgent
from etabli.execution.local import Workers
from etabli.metrics import inputs
from etabli.metrics.bootstrap import compare
from etabli.metrics.seed_intervals import across_seeds
from etabli.models.catalogue import CATALOGUE, is_baseline, kinds_for
from etabli.models.factory import build
from etabli.settings.sections import Preprocess, Settings
from etabli.tasks.reinforcement.policy_views import episode_of, grid_of
from etabli.tasks.reinforcement.trainer import AgentTrainer, play, seeds_of

FEWEST_TRUSTED_SEEDS = 3


class Reinforcement(Task):
    name = "reinforcement"
    target_type = None
    modality = "environment"
    trainer = AgentTrainer
    ranked_by = (inputs.PlayedEpisodes,)
    headline_metrics = ("mean_return", "mean_length")

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        super().check_model(name, settings, training)
        trainer, kind = self.trainer_for(name, settings, training), settings.models[name].kind
        if not isinstance(agent := trainer.estimator(trainer.params()), Agent):
            raise EtabliError(f"models.{name}.kind: {kind} is no {Agent.__module__}.Agent.")
        if refusal := agent.refusal(training.plan.modality.encoder({}, settings.preprocess)):
            raise EtabliError(f"models.{name}: {kind} can't learn here: {refusal}")

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        encoder = plan.modality.encoder({}, Preprocess())
        return [
            kind
            for kind in kinds_for(self.name)
            if not build(CATALOGUE[kind].estimators[self.name], {}, {}).refusal(encoder)
        ]

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        part, features = dataset.rows[PART].to_numpy(), _environment(dataset.schema).columns
        plan = Plan(task=settings.task, table=dataset.schema, features=features)
        train, test = np.flatnonzero(part != "test"), np.flatnonzero(part == "test")
        folds, search = (
            Folds(np.where(part[train] == one, 0, -1)) for one in ("validation", "checkpoint")
        )
        partition = Partition(train, test, np.arange(0), ValidationFolds(folds, search))
        encoder = plan.modality.encoder({}, settings.preprocess)
        encoder.fit(dataset.rows[part == "training"])
        return Prepared(plan, partition, encoder, audit_record(dataset, plan.features, [], []))

    def evaluate(self, finished: Finished) -> Evaluation:
        settings, training, trained = finished.settings, finished.training, finished.trained
        selection, test = finished.selection, finished.test
        agents = {name: cast(FittedAgent, finished.model(name)) for name in selection.models}
        runs, environment = (
            range(int(test.others[RUN].max()) + 1),
            _environment(training.plan.table),
        )
        orders = [(name, run) for name in agents for run in runs]
        with Workers((agents, test), settings.compute.jobs) as workers:
            played = list(progress(workers.map(_test, orders), len(orders), "Test episodes"))
        scores = pd.DataFrame(played, pd.MultiIndex.from_tuples(orders))

        results, tables = {}, {}
        with faults_named(environment.name):
            for name, agent in agents.items():
                results[name] = _entry(name, scores, finished.rivals)
                tables[name] = trained[name].curves | {"grid": grid_of(agent)}
                if not is_baseline(selection.models[name].kind):
                    results[name]["training_return"] = trained[name].record["training_return"]
                    tables[name] |= _curves(trained[name].record["returns"])
            best = agents[selection.best]
            episode = episode_of(best, seeds_of(test, "test", best.chosen)[0])
        warning = "Results swing with the seed. Raise split.training_seeds before you compare."
        warnings = [warning] if len(runs) < FEWEST_TRUSTED_SEEDS else []
        board = self.board(finished, results, warnings)
        board["environment"], board["rows"]["train"] = environment.name, len(runs)
        return Evaluation(board, {"models": tables, "episode": episode}, [])

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        if outputs.shape[1] == 1:
            return {"prediction": outputs[:, 0]}
        return {f"action_{number}": column for number, column in enumerate(outputs.T, 1)}


def _environment(schema: Schema) -> Environment:
    return EnvironmentModality(schema).environment


def _test(shared: tuple[dict[str, FittedAgent], Rows], order: tuple[str, int]) -> Any:
    (agents, test), (name, run) = shared, order
    return play(agents[name].encoder, agents[name].policies[run], seeds_of(test, "test", run))


def _entry(name: str, scores: pd.DataFrame, rivals: dict[str, str]) -> dict[str, Any]:
    """Runs of one number played the same episodes, so they are compared in pairs."""
    own = scores.loc[name]
    gaps = {rival: own.mean_return - scores.loc[rival].mean_return for rival in rivals.values()}
    return {
        "test": own.mean().to_dict(),
        "interval": {metric: across_seeds(own[metric].to_numpy()) for metric in own},
        "comparison": {
            role: compare("mean_return", gaps[rival].mean(), across_seeds(gaps[rival]), rival)
            for role, rival in rivals.items()
            if rival != name
        },
        "by_seed": own.mean_return.tolist(),
    }


def _curves(runs: list[dict[str, list[float]]]) -> dict[str, Any]:
    """The mean across seeds, between the lowest and the highest."""
    steps, curves, series = [round(step) for step in runs[0]["steps"]], {}, {}
    for part in ("validation", "training"):
        values = np.array([run[part] for run in runs])
        band = {"mean": values.mean(axis=0), "low": values.min(axis=0), "high": values.max(axis=0)}
        curves[part] = {"steps": steps} | band
        for edge, line in band.items():
            key = f"{part}_return_curve" if edge == "mean" else f"band/{part}_return_{edge}"
            series[key] = list(zip(steps, line, strict=True))
    return {"returns": curves, "series": series}
