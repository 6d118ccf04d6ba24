"""What every agent shares: a budget of steps, and checkpoints of which the best is kept."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.data.environments.description import Environment
from etabli.data.environments.ingestion import SEEDS_OF_A_PART, ingest_environment
from etabli.data.environments.observations import ObservationEncoder
from etabli.estimators import base
from etabli.estimators.agents.encoded_environment import World
from etabli.estimators.agents.policies import FittedAgent, Policy
from etabli.estimators.sklearn_internals import check_parameters
from etabli.settings.sections import Data, Preprocess, Split

CHECKPOINTS, CHECKPOINT_EPISODES = 20, 20
PROBABILITY = [base.Interval(base.Real, 0, 1, closed="both")]

NewWorld = Callable[[int], World]  # from a worker's number
Episodes = Iterator[tuple[int, float]]  # as each one ends: the steps so far, and its return


class Agent(BaseEstimator):
    tabular: ClassVar[bool] = False
    takes_continuous_actions: ClassVar[bool] = False
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "steps": base.COUNT,
        "gamma": PROBABILITY,
        "learning_rate": base.POSITIVE,
        "final_learning_rate": base.POSITIVE,
        "epsilon": PROBABILITY,
        "final_epsilon": PROBABILITY,
        "exploring_share": base.SHARE,
    }

    steps: int

    def learn(self, new_world: NewWorld) -> Episodes:
        raise NotImplementedError

    def policy(self) -> Policy:
        """A copy of what it has learnt so far, without exploration."""
        raise NotImplementedError

    def refusal(self, encoder: ObservationEncoder) -> str | None:
        """Why it can't learn in this environment."""
        actions = encoder.environment.actions
        if actions.count > 100_000:
            return f"there are too many actions to choose among in {actions.text}."
        if not actions.count and not self.takes_continuous_actions:
            return f"it needs actions that can be counted, not {actions.text}. a3c takes those."
        return None

    def fit(
        self, new_world: NewWorld | str, validate: Callable[[Policy], float] | None = None
    ) -> Self:
        """Learn by acting, and keep the best of twenty checkpoints: of equal ones, the later.

        Parameters
        ----------
        new_world : str or callable
            A Gymnasium id or an environment's import path; or what gives each worker its `World`.
        validate : callable, optional
            Scores a checkpoint's policy. By default, the mean return of twenty episodes.

        Returns
        -------
        self
        """
        check_parameters(self)
        if isinstance(new_world, str):
            new_world = self._worlds_of(new_world)
        validate = validate or partial(_mean_return, new_world(0))
        episodes, done, best = self.learn(new_world), 0, -math.inf
        self.curves_: dict[str, list[float]] = {"steps": [], "training": [], "validation": []}
        every, returns, policy = [], [math.nan], None
        for checkpoint in progress(range(1, CHECKPOINTS + 1), CHECKPOINTS, "Checkpoints"):
            goal, latest = math.ceil(self.steps * checkpoint / CHECKPOINTS), []
            while done < goal:
                done, total = next(episodes)
                latest.append(total)
            if latest:
                policy, returns = self.policy(), latest
                score = validate(policy)
                every += latest
            if policy and score >= best:
                self.policy_, best = policy, score
            for name, value in zip(
                self.curves_, (goal, float(np.mean(returns)), score), strict=True
            ):
                self.curves_[name].append(float(value))
        episodes.close()  # type: ignore[attr-defined]
        self.best_return_, self.training_return_ = best, float(np.mean(every))
        return self

    def _worlds_of(self, name: str) -> NewWorld:
        few = Split(training_seeds=1, validation_episodes=1, test_episodes=1)
        dataset = ingest_environment(Data(environment=name), few)
        environment = Environment.model_validate(dataset.schema.details)
        self.encoder_ = ObservationEncoder(environment, Preprocess().bins).fit(dataset.rows)
        if refusal := self.refusal(self.encoder_):
            raise EtabliError(f"{type(self).__name__} can't learn in {name}: {refusal}")
        seed = self.get_params().get("random_state") or 0
        return lambda worker: World(self.encoder_, self.tabular, seed + worker)

    def act(self, observation: Any) -> Any:
        """Choose an action, once it has been fitted to an environment by name.

        Parameters
        ----------
        observation
            As the environment's `reset` and `step` give it.

        Returns
        -------
        action
            As the environment's `step` takes it.
        """
        check_is_fitted(self, "encoder_")
        return FittedAgent(self.encoder_, [self.policy_], 0).act(observation)


def _mean_return(world: World, policy: Policy) -> float:
    first = SEEDS_OF_A_PART  # far from those that training starts from
    return world.play(policy, list(range(first, first + CHECKPOINT_EPISODES)))["mean_return"]


def sliding(first: float, last: float, done: float) -> float:
    return first + (last - first) * min(done, 1.0)
