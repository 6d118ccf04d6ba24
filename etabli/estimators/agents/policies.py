"""Trained policies, which choose an action for each state. They are pickled and need no torch."""

import random
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.pickles import Weights
from etabli.data.environments.description import Space
from etabli.data.environments.observations import ObservationEncoder, State
from etabli.data.environments.spaces import decode_action, flatten_observation
from etabli.estimators.networks.layers import forward


class Policy:
    """The base of policies. Calling a policy with an encoded state returns its chosen action."""

    tabular: ClassVar[bool] = False  # Whether it takes discrete states instead of vectors.

    def begin(self, seed: int) -> None:
        """Prepare for a new episode. By default this does nothing."""

    def __call__(self, state: Any) -> Any:
        raise NotImplementedError

    def value(self, state: Any) -> float | None:
        """Return the expected discounted return from this state, or None if it is not known."""
        return None


@dataclass
class RandomPolicy(Policy):
    """A policy that chooses actions uniformly at random."""

    tabular = True
    actions: Space

    def __post_init__(self) -> None:
        self.begin(0)

    def begin(self, seed: int) -> None:
        """Seed the random choices of a new episode."""
        self.rng, self.count = random.Random(seed), self.actions.count

    def __call__(self, state: Any) -> Any:
        if self.count:
            return self.rng.randrange(self.count)
        return np.array([self.rng.uniform(-1, 1) for _ in self.actions.low])


@dataclass
class TablePolicy(Policy):
    """A greedy policy from a table of action values. In an unseen state it takes action 0."""

    tabular = True
    q: dict[State, list[float]]

    def __call__(self, state: State) -> int:
        values = self.q.get(state, [0.0])
        return values.index(max(values))

    def value(self, state: State) -> float | None:
        """Return the value of the best action, or None if the state is not in the table."""
        return max(self.q[state]) if state in self.q else None


@dataclass
class NetworkPolicy(Policy):
    """A policy that takes a neural network's best action, or its mean continuous action."""

    actor: Weights
    critic: Weights | None = None  # Without a critic, the actor's outputs are action values.
    is_continuous: bool = False

    def __call__(self, state: np.ndarray) -> Any:
        outputs = forward(state, list(self.actor.values()))
        return outputs if self.is_continuous else int(outputs.argmax())

    def value(self, state: np.ndarray) -> float:
        """Return the critic's estimate or, if there is no critic, the highest action value."""
        return float(forward(state, list((self.critic or self.actor).values())).max())


@dataclass
class FittedAgent:
    """A trained agent, with one policy for each training seed.

    The policy that did best on validation, at index `chosen`, is the one that acts.
    """

    encoder: ObservationEncoder
    policies: list[Policy]
    chosen: int

    def act(self, observation: Any) -> Any:
        """Return the action for a raw observation. Raise EtabliError for an invalid one."""
        environment, policy = self.encoder.environment, self.policies[self.chosen]
        numbers, space = flatten_observation(observation), environment.observations
        if len(numbers) != len(space.low) or not space.holds(numbers):
            raise EtabliError(f"{observation} is not a valid observation of {space.text}.")
        encode = self.encoder.state if policy.tabular else self.encoder.vector
        return decode_action(policy(encode(numbers)), environment.actions)

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the flattened action for each row of observations."""
        observations = rows[self.encoder.environment.columns].to_numpy(float)
        return np.array([np.ravel(self.act(observation)) for observation in observations])

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return an empty dict, because observations have no unseen categories to report."""
        return {}
