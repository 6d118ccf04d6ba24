"""What all agents share: training for a number of steps, and keeping the best checkpoint."""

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

NewWorld = Callable[[int], World]  # It makes an environment for the worker with this number.
# For each finished episode, the total number of steps so far and the episode's return.
Episodes = Iterator[tuple[int, float]]


class Agent(BaseEstimator):
    """The base of reinforcement learning agents. A subclass implements `learn` and `policy`."""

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
        """Train without end, and yield (steps so far, return) after each episode."""
        raise NotImplementedError

    def policy(self) -> Policy:
        """Return a copy of the policy learned so far, without exploration."""
        raise NotImplementedError

    def refusal(self, encoder: ObservationEncoder) -> str | None:
        """Return the reason why this agent cannot learn in the environment, or None if it can."""
        actions = encoder.environment.actions
        if actions.count > 100_000:
            return (
                f"there are too many actions to choose among in {actions.text}. "
                "Use an environment with at most 100,000 actions."
            )
        if not actions.count and not self.takes_continuous_actions:
            return (
                f"it needs actions that can be counted (discrete actions), not {actions.text}. "
                "For continuous actions, use the kind a3c."
            )
        return None

    def fit(
        self, new_world: NewWorld | str, validate: Callable[[Policy], float] | None = None
    ) -> Self:
        """Train the agent, and keep the policy of the best of twenty checkpoints.

        Of checkpoints with equal scores, the later one is kept.

        Parameters
        ----------
        new_world : str or callable
            A Gymnasium id, the import path of an environment, or a function that returns a `World`
            for a worker's number.
        validate : callable, optional
            A function that scores a checkpoint's policy. By default the score is the mean return of
            twenty episodes.

        Returns
        -------
        self
        """
        check_parameters(self)
        if isinstance(new_world, str):
            new_world = self._make_world_factory(new_world)
        validate = validate or partial(_mean_return, new_world(0))
        episodes, steps_done, best_score = self.learn(new_world), 0, -math.inf
        self.curves_: dict[str, list[float]] = {"steps": [], "training": [], "validation": []}
        all_returns, returns, policy = [], [math.nan], None
        for checkpoint in progress(range(1, CHECKPOINTS + 1), CHECKPOINTS, "Checkpoints"):
            goal, new_returns = math.ceil(self.steps * checkpoint / CHECKPOINTS), []
            while steps_done < goal:
                steps_done, episode_return = next(episodes)
                new_returns.append(episode_return)
            if new_returns:
                policy, returns = self.policy(), new_returns
                score = validate(policy)
                all_returns += new_returns
            if policy and score >= best_score:
                self.policy_, best_score = policy, score
            for name, value in zip(
                self.curves_, (goal, float(np.mean(returns)), score), strict=True
            ):
                self.curves_[name].append(float(value))
        episodes.close()  # type: ignore[attr-defined]
        self.best_return_, self.training_return_ = best_score, float(np.mean(all_returns))
        return self

    def _make_world_factory(self, name: str) -> NewWorld:
        """Fit `encoder_` to the named environment, and return a function that makes copies of it.

        Raise EtabliError if this agent cannot learn there.
        """
        minimal_split = Split(training_seeds=1, validation_episodes=1, test_episodes=1)
        dataset = ingest_environment(Data(environment=name), minimal_split)
        environment = Environment.model_validate(dataset.schema.details)
        self.encoder_ = ObservationEncoder(environment, Preprocess().bins).fit(dataset.rows)
        if refusal := self.refusal(self.encoder_):
            raise EtabliError(f"{type(self).__name__} can't learn in {name}: {refusal}")
        seed = self.get_params().get("random_state") or 0
        return lambda worker: World(self.encoder_, self.tabular, seed + worker)

    def act(self, observation: Any) -> Any:
        """Return the action that the agent chooses for an observation.

        The agent must have been fitted with an environment's id or import path.

        Parameters
        ----------
        observation
            An observation, as the environment's `reset` and `step` return it.

        Returns
        -------
        action
            An action, as the environment's `step` takes it.
        """
        check_is_fitted(self, "encoder_")
        return FittedAgent(self.encoder_, [self.policy_], 0).act(observation)


def _mean_return(world: World, policy: Policy) -> float:
    """Return the policy's mean return over a fixed set of validation episodes."""
    first_seed = SEEDS_OF_A_PART  # These seeds are far from those that training uses.
    return world.play(policy, list(range(first_seed, first_seed + CHECKPOINT_EPISODES)))[
        "mean_return"
    ]


def sliding(first: float, last: float, done: float) -> float:
    """Interpolate linearly from `first` to `last` as `done` goes from 0 to 1, then stay there."""
    return first + (last - first) * min(done, 1.0)
