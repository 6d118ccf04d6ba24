"""What training leaves behind: a choice for each state. These are pickled, and need no torch."""

import random
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.pickles import Weights
from etabli.data.environments.description import Space
from etabli.data.environments.observations import ObservationEncoder, State
from etabli.data.environments.spaces import action_of, flat
from etabli.estimators.networks.layers import forward


class Policy:
    tabular: ClassVar[bool] = False  # whether it takes states, or vectors

    def begin(self, seed: int) -> None:
        """An episode starts."""

    def __call__(self, state: Any) -> Any:
        raise NotImplementedError

    def value(self, state: Any) -> float | None:
        """The discounted return that it expects from here."""
        return None


@dataclass
class RandomPolicy(Policy):
    tabular = True
    actions: Space

    def __post_init__(self) -> None:
        self.begin(0)

    def begin(self, seed: int) -> None:
        self.rng, self.count = random.Random(seed), self.actions.count

    def __call__(self, state: Any) -> Any:
        if self.count:
            return self.rng.randrange(self.count)
        return np.array([self.rng.uniform(-1, 1) for _ in self.actions.low])


@dataclass
class TablePolicy(Policy):
    tabular = True
    q: dict[State, list[float]]

    def __call__(self, state: State) -> int:
        values = self.q.get(state, [0.0])
        return values.index(max(values))

    def value(self, state: State) -> float | None:
        return max(self.q[state]) if state in self.q else None


@dataclass
class NetworkPolicy(Policy):
    actor: Weights
    critic: Weights | None = None  # without one, the actor's outputs are the actions' values
    is_continuous: bool = False

    def __call__(self, state: np.ndarray) -> Any:
        outputs = forward(state, list(self.actor.values()))
        return outputs if self.is_continuous else int(outputs.argmax())

    def value(self, state: np.ndarray) -> float:
        return float(forward(state, list((self.critic or self.actor).values())).max())


@dataclass
class FittedAgent:
    """One policy for each training seed. The one that did best on validation acts."""

    encoder: ObservationEncoder
    policies: list[Policy]
    chosen: int

    def act(self, observation: Any) -> Any:
        about, policy = self.encoder.environment, self.policies[self.chosen]
        numbers, space = flat(observation), about.observations
        if len(numbers) != len(space.low) or not space.holds(numbers):
            raise EtabliError(f"{observation} is no observation of {space.text}.")
        encode = self.encoder.state if policy.tabular else self.encoder.vector
        return action_of(policy(encode(numbers)), about.actions)

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        observations = rows[self.encoder.environment.columns].to_numpy(float)
        return np.array([np.ravel(self.act(one)) for one in observations])

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return {}
