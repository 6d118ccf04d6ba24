"""The reinforcement learning task: training an agent to act in an environment."""

from typing import Any, cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.data.audit.findings import build_audit_record
from etabli.data.dataset import Dataset
from etabli.data.environments.description import PART, RUN, Environment
from etabli.data.environments.factory import explain_environment_errors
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
from etabli.metrics.seed_intervals import compute_seed_interval
from etabli.models.catalogue import CATALOGUE, is_baseline, kinds_for
from etabli.models.factory import build_estimator
from etabli.settings.sections import Preprocess, Settings
from etabli.tasks.reinforcement.policy_views import map_policy_on_grid, record_episode
from etabli.tasks.reinforcement.trainer import AgentTrainer, get_episode_seeds, play

FEWEST_TRUSTED_SEEDS = 3


class Reinforcement(Task):
    """The task `reinforcement`. Each agent is trained once per seed; each training is a run."""

    name = "reinforcement"
    target_type = None
    modality = "environment"
    trainer = AgentTrainer
    ranked_by = (inputs.PlayedEpisodes,)
    headline_metrics = ("mean_return", "mean_length")

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Refuse a model that is not an agent, or that can't learn in this environment."""
        super().check_model(name, settings, training)
        trainer, kind = self.trainer_for(name, settings, training), settings.models[name].kind
        if not isinstance(agent := trainer.estimator(trainer.params()), Agent):
            raise EtabliError(
                f"models.{name}.kind: {kind} is not a subclass of {Agent.__module__}.Agent. "
                "Name a built-in agent, or a class that inherits from it."
            )
        if refusal := agent.refusal(training.plan.modality.encoder({}, settings.preprocess)):
            raise EtabliError(f"models.{name}: {kind} can't learn here: {refusal}")

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """List the built-in agents that can learn in this environment."""
        encoder = plan.modality.encoder({}, Preprocess())
        return [
            kind
            for kind in kinds_for(self.name)
            if not build_estimator(CATALOGUE[kind].estimators[self.name], {}, {}).refusal(encoder)
        ]

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        """Assign the episodes' seeds to their parts, and fit the encoder of observations."""
        part, features = dataset.rows[PART].to_numpy(), _get_environment(dataset.schema).columns
        plan = Plan(task=settings.task, table=dataset.schema, features=features)
        train, test = np.flatnonzero(part != "test"), np.flatnonzero(part == "test")
        folds, search = (
            Folds(np.where(part[train] == part_name, 0, -1))
            for part_name in ("validation", "checkpoint")
        )
        partition = Partition(train, test, np.arange(0), ValidationFolds(folds, search))
        encoder = plan.modality.encoder({}, settings.preprocess)
        encoder.fit(dataset.rows[part == "training"])
        return Prepared(
            plan, partition, encoder, build_audit_record(dataset, plan.features, [], [])
        )

    def evaluate(self, finished: Finished) -> Evaluation:
        """Play the test episodes with every run of every agent, and compare the agents."""
        settings, training, trained = finished.settings, finished.training, finished.trained
        selection, test = finished.selection, finished.test
        agents = {name: cast(FittedAgent, finished.model(name)) for name in selection.models}
        runs, environment = (
            range(int(test.others[RUN].max()) + 1),
            _get_environment(training.plan.table),
        )
        jobs = [(name, run) for name in agents for run in runs]
        with Workers((agents, test), settings.compute.jobs) as workers:
            played = list(
                progress(workers.map(_play_test_episodes, jobs), len(jobs), "Test episodes")
            )
        scores = pd.DataFrame(played, pd.MultiIndex.from_tuples(jobs))

        results, tables = {}, {}
        with explain_environment_errors(environment.name):
            for name, agent in agents.items():
                results[name] = _make_entry(name, scores, finished.rivals)
                tables[name] = trained[name].curves | {"grid": map_policy_on_grid(agent)}
                if not is_baseline(selection.models[name].kind):
                    results[name]["training_return"] = trained[name].record["training_return"]
                    tables[name] |= _summarise_learning_curves(trained[name].record["returns"])
            best = agents[selection.best]
            episode = record_episode(best, get_episode_seeds(test, "test", best.chosen)[0])
        warning = (
            "An agent's results vary a lot with its training seed, and there are few seeds. "
            "Raise split.training_seeds before you compare the models."
        )
        warnings = [warning] if len(runs) < FEWEST_TRUSTED_SEEDS else []
        board = self.board(finished, results, warnings)
        board["environment"], board["rows"]["train"] = environment.name, len(runs)
        return Evaluation(board, {"models": tables, "episode": episode}, [])

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Return the chosen action as `prediction`, or as `action_<n>` if it has several parts."""
        if outputs.shape[1] == 1:
            return {"prediction": outputs[:, 0]}
        return {f"action_{number}": column for number, column in enumerate(outputs.T, 1)}


def _get_environment(schema: Schema) -> Environment:
    """Return the description of the environment that the schema holds."""
    return EnvironmentModality(schema).environment


def _play_test_episodes(shared: tuple[dict[str, FittedAgent], Rows], job: tuple[str, int]) -> Any:
    """Play the test episodes of one run of one agent, and return its scores."""
    (agents, test), (name, run) = shared, job
    return play(
        agents[name].encoder, agents[name].policies[run], get_episode_seeds(test, "test", run)
    )


def _make_entry(name: str, scores: pd.DataFrame, rivals: dict[str, str]) -> dict[str, Any]:
    """Return an agent's entry in the leaderboard: scores, intervals and comparisons.

    Runs with the same number played the same episodes, so they are compared in pairs.
    """
    by_seed = scores.loc[name]
    differences = {
        rival: by_seed.mean_return - scores.loc[rival].mean_return for rival in rivals.values()
    }
    return {
        "test": by_seed.mean().to_dict(),
        "interval": {
            metric: compute_seed_interval(by_seed[metric].to_numpy()) for metric in by_seed
        },
        "comparison": {
            role: compare(
                "mean_return",
                differences[rival].mean(),
                compute_seed_interval(differences[rival]),
                rival,
            )
            for role, rival in rivals.items()
            if rival != name
        },
        "by_seed": by_seed.mean_return.tolist(),
    }


def _summarise_learning_curves(runs: list[dict[str, list[float]]]) -> dict[str, Any]:
    """Return the learning curves: the mean, lowest and highest return across the seeds."""
    steps, curves, series = [round(step) for step in runs[0]["steps"]], {}, {}
    for part in ("validation", "training"):
        values = np.array([run[part] for run in runs])
        band = {"mean": values.mean(axis=0), "low": values.min(axis=0), "high": values.max(axis=0)}
        curves[part] = {"steps": steps} | band
        for edge, curve in band.items():
            key = f"{part}_return_curve" if edge == "mean" else f"band/{part}_return_{edge}"
            series[key] = list(zip(steps, curve, strict=True))
    return {"returns": curves, "series": series}
