"""What the tabular agents share: a table of action values, and ε-greedy choices from it."""

import random
from collections import defaultdict

from etabli.data.environments.observations import ObservationEncoder, State
from etabli.estimators.agents.base import Agent, NewWorld, sliding
from etabli.estimators.agents.encoded_environment import World
from etabli.estimators.agents.policies import TablePolicy

MOST_BINNED_STATES = 10_000_000


class TabularAgent(Agent):
    """The base of agents that keep a table of action values and explore ε-greedily.

    ε falls to its final value over `exploring_share` of the steps, and the learning rate α over all
    of them.
    """

    tabular = True

    def __init__(
        self,
        steps: int = 300_000,
        gamma: float = 0.99,
        learning_rate: float = 0.3,
        final_learning_rate: float = 0.01,
        epsilon: float = 1.0,
        final_epsilon: float = 0.05,
        exploring_share: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self.steps = steps
        self.gamma = gamma
        self.learning_rate = learning_rate
        self.final_learning_rate = final_learning_rate
        self.epsilon = epsilon
        self.final_epsilon = final_epsilon
        self.exploring_share = exploring_share
        self.random_state = random_state

    def refusal(self, encoder: ObservationEncoder) -> str | None:
        """Return why it cannot learn here, such as too many states, or None if it can."""
        binned = encoder.environment.observations.whole.count(False)
        if encoder.bins**binned > MOST_BINNED_STATES:
            return (
                f"{binned} numbers in {encoder.bins} bins each make too many states for a table. "
                "Lower preprocess.bins, or use dqn or a3c."
            )
        return super().refusal(encoder)

    def begin(self, new_world: NewWorld) -> tuple[World, dict[State, list[float]]]:
        """Start training, and return the environment and an empty table of action values."""
        world, self.rng_ = new_world(0), random.Random(self.random_state)
        self.q_: dict[State, list[float]] = defaultdict(lambda: [0.0] * world.actions)
        return world, self.q_

    def rates(self, steps: int) -> tuple[float, float]:
        """Return the learning rate α and the exploration rate ε after this many steps."""
        progress = steps / self.steps
        alpha = self.learning_rate * (self.final_learning_rate / self.learning_rate) ** progress
        return alpha, sliding(self.epsilon, self.final_epsilon, progress / self.exploring_share)

    def choose(self, values: list[float], epsilon: float) -> int:
        """Return a random action with probability ε, else the best, breaking ties at random."""
        if self.rng_.random() < epsilon:
            return self.rng_.randrange(len(values))
        best = max(values)
        return self.rng_.choice([action for action, value in enumerate(values) if value == best])

    def policy(self) -> TablePolicy:
        """Return a greedy policy with a copy of the current table."""
        return TablePolicy({state: list(values) for state, values in self.q_.items()})
