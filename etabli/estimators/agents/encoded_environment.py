"""An environment as an agent sees it, with encoded observations and numbered actions."""

from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.environments.factory import make_environment
from etabli.data.environments.observations import ObservationEncoder
from etabli.data.environments.spaces import decode_action
from etabli.estimators.agents.policies import Policy
from etabli.metrics import inputs
from etabli.metrics.registry import measure


class World:
    """A running environment that encodes its observations and counts its steps and rewards.

    `total` and `length` are the return and the number of steps of the current episode. `steps`
    counts the steps of all episodes.
    """

    def __init__(self, encoder: ObservationEncoder, tabular: bool, seed: int, **more: Any) -> None:
        environment = encoder.environment
        self.running = make_environment(
            environment.name, environment.arguments, environment.max_steps, **more
        )
        self.running.reset(seed=seed)
        self.encode: Any = encoder.state if tabular else encoder.vector
        self.space, self.width = environment.actions, encoder.width
        self.actions = environment.actions.count  # It is 0 if the actions are continuous.
        self.is_plain = self.actions and not self.space.shape and not self.space.low[0]
        self.steps, self.length, self.total = 0, 0, 0.0

    def reset(self, seed: int | None = None) -> Any:
        """Start a new episode, and return its first encoded state."""
        self.length, self.total = 0, 0.0
        return self.encode(self.running.reset(seed=seed)[0])

    def step(self, choice: Any) -> tuple[Any, float, bool, bool]:
        """Take an action, and return (next state, reward, is terminal, is the episode over).

        A truncated episode is over, but its last state is not terminal: more rewards could follow
        it.
        """
        action = choice if self.is_plain else decode_action(choice, self.space)
        observation, reward, terminated, truncated, _ = self.running.step(action)
        self.steps, self.length, self.total = self.steps + 1, self.length + 1, self.total + reward
        return self.encode(observation), float(reward), terminated, terminated or truncated

    def play(self, policy: Policy, seeds: list[int]) -> dict[str, float]:
        """Play one episode for each seed, without exploring or learning, and return the metrics.

        Raise EtabliError if a reward is not finite.
        """
        episodes = []
        for seed in seeds:
            state, is_over = self.reset(seed), False
            policy.begin(seed)
            while not is_over:
                state, _, _, is_over = self.step(policy(state))
            episodes.append((self.total, self.length))
        if not np.isfinite(episodes).all():
            raise EtabliError(
                "some rewards are not finite numbers. Check that the environment's step never "
                "returns NaN or infinity."
            )
        return measure(inputs.PlayedEpisodes(np.array(episodes)))
