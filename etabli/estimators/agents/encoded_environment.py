"""An environment as an agent sees it: encoded observations in, numbered actions out."""

from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.environments.factory import make
from etabli.data.environments.observations import ObservationEncoder
from etabli.data.environments.spaces import action_of
from etabli.estimators.agents.policies import Policy
from etabli.metrics import inputs
from etabli.metrics.registry import measure


class World:
    """`total` and `length` are those of the episode under way; `steps` counts them all."""

    def __init__(self, encoder: ObservationEncoder, tabular: bool, seed: int, **more: Any) -> None:
        about = encoder.environment
        self.running = make(about.name, about.arguments, about.max_steps, **more)
        self.running.reset(seed=seed)
        self.encode: Any = encoder.state if tabular else encoder.vector
        self.space, self.width = about.actions, encoder.width
        self.actions = about.actions.count  # 0 where they are continuous
        self.is_plain = self.actions and not self.space.shape and not self.space.low[0]
        self.steps, self.length, self.total = 0, 0, 0.0

    def reset(self, seed: int | None = None) -> Any:
        self.length, self.total = 0, 0.0
        return self.encode(self.running.reset(seed=seed)[0])

    def step(self, choice: Any) -> tuple[Any, float, bool, bool]:
        """The next state, the reward, whether the state is terminal, and whether play is over.

        An episode that is merely cut short is over, but its last state still has a future.
        """
        action = choice if self.is_plain else action_of(choice, self.space)
        observation, reward, terminated, truncated, _ = self.running.step(action)
        self.steps, self.length, self.total = self.steps + 1, self.length + 1, self.total + reward
        return self.encode(observation), float(reward), terminated, terminated or truncated

    def play(self, policy: Policy, seeds: list[int]) -> dict[str, float]:
        """The means over one episode for each seed, with no exploring and no learning."""
        episodes = []
        for seed in seeds:
            state, is_over = self.reset(seed), False
            policy.begin(seed)
            while not is_over:
                state, _, _, is_over = self.step(policy(state))
            episodes.append((self.total, self.length))
        if not np.isfinite(episodes).all():
            raise EtabliError("some rewards are not finite numbers.")
        return measure(inputs.PlayedEpisodes(np.array(episodes)))
