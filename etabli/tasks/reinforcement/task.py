"""Learning to act in an environment."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import EtabliError, located
from etabli.core.terminal import progress
from etabli.data.audit.findings import audit_record
from etabli.data.dataset import Dataset
from etabli.data.encoders.columns import Encoder
from etabli.data.environments.episodes import ingest_environment, usual_episodes
from etabli.data.environments.factory import faults_named
from etabli.data.environments.observations import ObservationEncoder
from etabli.data.partition import Folds, Partition, ValidationFolds
from etabli.data.plan import Plan
from etabli.data.schema import PART, RUN, Environment
from etabli.data.tables.readers.cells import Table
from etabli.engine.artifacts import Choice, Evaluation, Prepared, Selection, Trained, TrainingSet
from etabli.engine.leaderboard import leaderboard, select_by_records
from etabli.engine.task import Task
from etabli.estimators.agents.base import Agent
from etabli.estimators.agents.policies import FittedAgent
from etabli.execution.local import Workers
from etabli.metrics import inputs
from etabli.metrics.bootstrap import compare
from etabli.metrics.seeds import across_seeds
from etabli.models.catalogue import CATALOGUE, kinds_for
from etabli.models.factory import build, params_of
from etabli.settings.sections import Preprocess, ReadOptions, Settings, Split
from etabli.tasks.reinforcement.policy_views import episode_of, grid_of
from etabli.tasks.reinforcement.trainer import AgentTrainer, play, seeds_of, train_agent

BASELINE = "random"
FEWEST_TRUSTED_SEEDS = 3


class Reinforcement(Task):
    name = "reinforcement"
    target_type = None
    ranked_by = (inputs.PlayedEpisodes,)
    headline_metrics = ("mean_return", "mean_length")

    def check_data(self, settings: Settings) -> None:
        if not settings.data.environment:
            raise EtabliError(
                "data.environment: name one, such as FrozenLake-v1, in place of data."
            )
        unused: dict[str, object] = {
            "data.target": settings.data.target,
            "split.test_path": settings.split.test_path,
            "split.group": settings.split.group,
            "split.time": settings.split.time,
            "preprocess.reduce": settings.preprocess.reduce,
            "evaluate.groups": settings.evaluate.groups,
        }
        for name, one in settings.models.items():
            unused |= {f"models.{name}.{key}": getattr(one, key) for key in ("bagging", "max_rows")}
        for key in filter(unused.get, unused):
            raise EtabliError(f"{key}: this does not apply to reinforcement learning. Remove it.")

    def check_against(self, settings: Settings, training: TrainingSet) -> None:
        encoder = ObservationEncoder(_environment(training.plan), settings.preprocess.bins)
        for name, model in settings.models.items():
            self.check_model(name, settings)
            agent = AgentTrainer(name, settings, training.rows, encoder).agent(
                params_of(model, self.name)
            )
            if not isinstance(agent, Agent):
                raise EtabliError(
                    f"models.{name}.kind: {model.kind} is no {Agent.__module__}.Agent."
                )
            if refusal := agent.refusal(encoder):
                raise EtabliError(f"models.{name}: {model.kind} can't learn here: {refusal}")

    def ingest(self, settings: Settings, path: Path, test_path: Path | None) -> Dataset:
        allow_custom_code(Path())
        with located("data.environment"):
            return ingest_environment(settings.data, settings.split)

    def read_new(
        self, rows: Path | pd.DataFrame, plan: Plan, options: ReadOptions
    ) -> Iterable[Table]:
        """Observations alone: the other columns are no part of a file with no header."""
        columns = {name: plan.table.columns[name] for name in plan.features}
        table = plan.table.model_copy(update={"columns": columns})
        return super().read_new(rows, plan.model_copy(update={"table": table}), options)

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        encoder = ObservationEncoder(_environment(plan), Preprocess().bins)
        return [
            kind
            for kind in kinds_for(self.name)
            if not build(CATALOGUE[kind].estimators[self.name], {}, {}).refusal(encoder)
        ]

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        environment = _environment(plan)
        params["data"] = {"environment": environment.name, "arguments": {}}
        params["preprocess"] = (
            {} if all(environment.observations.whole) else {"bins": Preprocess().bins}
        )
        params["split"] = {"training_seeds": Split().training_seeds} | usual_episodes(environment)
        params["validation"].pop("folds")
        params["evaluate"].pop("groups")

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        allow_custom_code(Path())
        environment, part = dataset.schema.environment, dataset.rows[PART].to_numpy()
        assert environment
        plan = Plan(task=settings.task, table=dataset.schema, features=environment.columns)
        train, test = np.flatnonzero(part != "test"), np.flatnonzero(part == "test")
        folds = (Folds(np.where(part[train] == one, 0, -1)) for one in ("validation", "checkpoint"))
        partition = Partition(train, test, np.arange(0), ValidationFolds(*folds))
        encoder = ObservationEncoder(environment, settings.preprocess.bins)
        encoder.fit(dataset.rows[part == "training"])
        return Prepared(plan, partition, encoder, audit_record(dataset, plan.features, [], []))

    def train(
        self,
        name: str,
        settings: Settings,
        training: TrainingSet,
        encoder: Encoder,
        test: pd.DataFrame,
    ) -> Trained:
        return train_agent(
            AgentTrainer(name, settings, training.rows, cast(ObservationEncoder, encoder))
        )

    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection:
        return select_by_records(settings, training.plan, trained, "mean_return")

    def evaluate(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        test: pd.DataFrame,
    ) -> Evaluation:
        agents = {name: cast(FittedAgent, selection.model(name)) for name in selection.models}
        runs, environment = range(int(test[RUN].max()) + 1), _environment(training.plan)
        orders = [(name, run) for name in agents for run in runs]
        with Workers((agents, test), settings.compute.jobs) as workers:
            played = list(progress(workers.map(_test, orders), len(orders), "Test episodes"))
        scores = pd.DataFrame(played, pd.MultiIndex.from_tuples(orders))
        baselines = [name for name, one in selection.models.items() if one.kind == BASELINE]
        rivals = dict(zip(("best", "baseline"), (selection.best, *baselines), strict=False))

        results, tables = {}, {}
        with faults_named(environment.name):
            for name, agent in agents.items():
                results[name] = _entry(name, scores, rivals)
                tables[name] = trained[name].curves | {"grid": grid_of(agent)}
                if selection.models[name].kind != BASELINE:
                    results[name]["training_return"] = trained[name].record["training_return"]
                    tables[name] |= _curves(trained[name].record["returns"])
            best = agents[selection.best]
            episode = episode_of(best, seeds_of(test, "test", best.chosen)[0])
        warning = "Results swing with the seed. Raise split.training_seeds before you compare."
        warnings = [warning] if len(runs) < FEWEST_TRUSTED_SEEDS else []
        rows = {"train": len(runs), "test": len(test)}
        board = leaderboard(
            settings, selection, rows, list(self.headline_metrics), results, warnings
        )
        board |= {"environment": environment.name}
        return Evaluation(board, {"models": tables, "episode": episode}, [])

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        if outputs.shape[1] == 1:
            return {"prediction": outputs[:, 0]}
        return {f"action_{number}": column for number, column in enumerate(outputs.T, 1)}


def _environment(plan: Plan) -> Environment:
    return cast(Environment, plan.table.environment)


def _test(trainer: tuple[dict[str, FittedAgent], pd.DataFrame], order: tuple[str, int]) -> Any:
    (agents, test), (name, run) = trainer, order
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
