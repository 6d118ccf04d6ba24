"""Training one agent: an optional search, then one run for each training seed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.pickles import dump
from etabli.core.terminal import progress
from etabli.data.environments.description import PART, RUN, SEED
from etabli.data.environments.ingestion import PARTS, SEEDS_OF_A_PART
from etabli.data.environments.observations import ObservationEncoder
from etabli.data.rows import Rows
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.search import Params, search
from etabli.engine.trained import Trained
from etabli.estimators.agents.base import Agent
from etabli.estimators.agents.encoded_environment import World
from etabli.estimators.agents.policies import FittedAgent, Policy
from etabli.execution import workers_for
from etabli.models.factory import build, kind_of, params_of, space_of
from etabli.settings.sections import Settings

MOST_SEARCH_RUNS = 3


def seeds_of(rows: Rows, part: str, run: int) -> list[int]:
    about = rows.others
    return [int(seed) for seed in about[SEED][(about[PART] == part) & (about[RUN] == run)]]


@dataclass
class AgentTrainer:
    name: str
    settings: Settings
    rows: Rows
    encoder: ObservationEncoder

    def agent(self, params: Params, seed: int = 0) -> Agent:
        task, model = self.settings.task, self.settings.models[self.name]
        supplied = {"random_state": seed, "device": self.settings.compute.device}
        agent: Agent = build(kind_of(model, task).estimators[task], params, supplied)
        return agent

    def fitted(self, params: Params, run: int, is_trial: bool) -> Agent:
        """A trial has another seed than the run that scores the winner, which keeps no luck."""
        rng = np.random.default_rng(
            [self.settings.seed, *seeds_of(self.rows, "training", run), is_trial]
        )
        seed = int(rng.integers(len(PARTS) * SEEDS_OF_A_PART, 2**31 - 10_000))  # above all others
        agent, checkpoints = self.agent(params, seed), seeds_of(self.rows, "checkpoint", run)
        with guarded_fit(seed):
            judge = World(self.encoder, agent.tabular, seed)
            return agent.fit(
                lambda worker: World(self.encoder, agent.tabular, seed + worker),
                lambda policy: judge.play(policy, checkpoints)["mean_return"],
            )


@dataclass
class _Run:
    policy: Policy
    validation: dict[str, float]
    curves: dict[str, list[float]]
    training_return: float


def train_agent(trainer: AgentTrainer) -> Trained:
    settings, model = trainer.settings, trainer.settings.models[trainer.name]
    params, count = params_of(model, settings.task), int(trainer.rows.others[RUN].max()) + 1
    record: dict[str, Any] = {}
    with workers_for(trainer, settings.compute) as workers:
        if model.search:
            found = record["search"] = search(
                trainer.name,
                space_of(model, settings.task),
                trainer.agent(params).get_params(),
                model.search.trials,
                min(count, MOST_SEARCH_RUNS),
                lambda trials, run: list(workers.map(_try, [(params | t, run) for t in trials])),
                "mean_return",
                settings.seed,
            )
            params |= found["trials"][found["best"]]["params"]
        orders = [(params, run) for run in range(count)]
        runs = list(progress(workers.map(_run, orders), count, f"{trainer.name}: seeds"))
    scores = pd.DataFrame([run.validation for run in runs])
    fitted = FittedAgent(
        trainer.encoder, [run.policy for run in runs], int(scores.mean_return.argmax())
    )
    record |= {
        "kind": model.kind,
        "params": params,
        "validation": scores.mean().to_dict(),
        "training_return": np.mean([run.training_return for run in runs]),
        "returns": [run.curves for run in runs],
    }
    return Trained(
        record, {"test": fitted.outputs(trainer.rows.features[:1])}, [dump(fitted, by_value=True)]
    )


def _run(trainer: AgentTrainer, order: tuple[Params, int]) -> _Run:
    params, run = order
    agent = trainer.fitted(params, run, is_trial=False)
    scores = play(trainer.encoder, agent.policy_, seeds_of(trainer.rows, "validation", run))
    return _Run(agent.policy_, scores, agent.curves_, agent.training_return_)


def _try(trainer: AgentTrainer, order: tuple[Params, int]) -> float | str:
    try:
        return trainer.fitted(*order, is_trial=True).best_return_
    except EtabliError as error:
        return str(error)


def play(encoder: ObservationEncoder, policy: Policy, seeds: list[int]) -> dict[str, float]:
    with guarded_fit(seeds[0]):
        return World(encoder, policy.tabular, seeds[0]).play(policy, seeds)
