"""Observations as a table's states, or as a network's inputs."""

from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.environments.description import SEED, Environment
from etabli.data.environments.factory import faults_named, make
from etabli.data.environments.spaces import flat

EXPLORED_STEPS = 5_000
MOST_ONE_HOT = 5_000

State = tuple[int, ...]


class ObservationEncoder:
    """Whole numbers are one-hot, and each value is a state. Others are min-max, or cut in bins.

    It takes one observation at a time, and so is no scikit-learn transformer.
    """

    def __init__(self, environment: Environment, bins: int) -> None:
        self.environment = environment
        self.bins = bins

    def fit(self, rows: pd.DataFrame) -> Self:
        """Where the space states no bound, take what random play from these rows' seeds sees."""
        space = self.environment.observations
        seen = self._explored(rows) if None in space.low + space.high else np.zeros((1, 1))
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

    def _explored(self, rows: pd.DataFrame) -> np.ndarray:
        about, seen = self.environment, []
        running, seed = make(about.name, about.arguments, about.max_steps), int(rows[SEED].min())
        with faults_named(about.name):
            running.action_space.seed(seed)
            running.reset(seed=seed)
            for _ in range(EXPLORED_STEPS):
                observation, _, ended, cut, _ = running.step(running.action_space.sample())
                seen.append(flat(observation))
                if ended or cut:
                    running.reset()
        return np.array(seen)

    @property
    def width(self) -> int:
        return self.width_

    def state(self, observation: Any) -> State:
        if isinstance(observation, int):  # the common case, and many times quicker
            return (observation - int(self.low_[0]),)
        return tuple(self._levels(flat(observation)).tolist())

    def _levels(self, numbers: np.ndarray) -> np.ndarray:
        levels = ((numbers - self.low_) * self.cuts_).astype(int)
        return np.minimum(np.maximum(levels, 0), self.last_)

    def vector(self, observation: Any) -> np.ndarray:
        """Min-max goes from -1 to 1 here: a network learns faster around 0."""
        numbers = flat(observation)
        scaled = (2 * (numbers - self.low_) / self.span_ - 1).astype(np.float32)
        if self.width_ == len(numbers):
            return scaled
        vector = np.zeros(self.width_, np.float32)
        vector[self.starts_ + self.hot_ * self._levels(numbers)] = np.where(self.hot_, 1, scaled)
        return vector
