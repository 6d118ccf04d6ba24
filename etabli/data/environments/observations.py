"""Encoding of observations, as states for a tabular agent or inputs for a neural network."""

from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.environments.description import SEED, Environment
from etabli.data.environments.factory import explain_environment_errors, make_environment
from etabli.data.environments.spaces import flatten_observation

EXPLORED_STEPS = 5_000
MOST_ONE_HOT = 5_000

State = tuple[int, ...]


class ObservationEncoder:
    """An encoder from one observation to a discrete state or to an input vector.

    In a state, integers keep their values and continuous numbers are binned. In a vector, integers
    are one-hot encoded and continuous numbers are min-max scaled. It takes one observation at a
    time, so it is not a scikit-learn transformer.
    """

    def __init__(self, environment: Environment, bins: int) -> None:
        self.environment = environment
        self.bins = bins

    def fit(self, rows: pd.DataFrame) -> Self:
        """Learn the bounds and the bins of each number of an observation.

        Where the space has no bound, use the extremes seen in random play from the rows' lowest
        seed.
        """
        space = self.environment.observations
        seen = self._explore_randomly(rows) if None in space.low + space.high else np.zeros((1, 1))
        self.low_, high = space.bounds(seen.min(axis=0), seen.max(axis=0))
        self.span_ = np.where(high > self.low_, high - self.low_, 1)
        self.whole_ = np.array(space.whole)
        self.cuts_ = np.where(self.whole_, 1, self.bins / self.span_)
        self.last_ = np.where(self.whole_, high - self.low_, self.bins - 1).astype(int)
        is_few = self.last_[self.whole_].sum() < MOST_ONE_HOT
        self.hot_ = self.whole_ & is_few
        widths = np.where(self.hot_, self.last_ + 1, 1)
        self.starts_, self.width_ = np.cumsum(widths) - widths, int(widths.sum())
        return self

    def _explore_randomly(self, rows: pd.DataFrame) -> np.ndarray:
        """Take random actions for EXPLORED_STEPS steps, and return the observations."""
        description, observations = self.environment, []
        instance, seed = (
            make_environment(description.name, description.arguments, description.max_steps),
            int(rows[SEED].min()),
        )
        with explain_environment_errors(description.name):
            instance.action_space.seed(seed)
            instance.reset(seed=seed)
            for _ in range(EXPLORED_STEPS):
                observation, _, terminated, truncated, _ = instance.step(
                    instance.action_space.sample()
                )
                observations.append(flatten_observation(observation))
                if terminated or truncated:
                    instance.reset()
        return np.array(observations)

    @property
    def width(self) -> int:
        """Return the length of an input vector."""
        return self.width_

    def state(self, observation: Any) -> State:
        """Return the observation as a tuple of levels, which indexes a tabular agent's table."""
        if isinstance(observation, int):  # This common case has a much faster path.
            return (observation - int(self.low_[0]),)
        return tuple(self._levels(flatten_observation(observation)).tolist())

    def _levels(self, numbers: np.ndarray) -> np.ndarray:
        """Return the level or bin of each number, clipped to the valid range."""
        levels = ((numbers - self.low_) * self.cuts_).astype(int)
        return np.minimum(np.maximum(levels, 0), self.last_)

    def vector(self, observation: Any) -> np.ndarray:
        """Return the observation as an input vector for a neural network.

        Numbers are scaled from -1 to 1, since a neural network learns faster from inputs around 0.
        """
        numbers = flatten_observation(observation)
        scaled = (2 * (numbers - self.low_) / self.span_ - 1).astype(np.float32)
        if self.width_ == len(numbers):
            return scaled
        vector = np.zeros(self.width_, np.float32)
        vector[self.starts_ + self.hot_ * self._levels(numbers)] = np.where(self.hot_, 1, scaled)
        return vector
