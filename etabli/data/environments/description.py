"""The stored description of an environment: its name, its arguments and its two spaces."""

import math
from typing import Any

import numpy as np

from etabli.data.schema import Pickled

PART, RUN, SEED = "part", "run", "seed"  # The columns of the table of episodes.


class Space(Pickled):
    """An observation or action space, as a flat row of numbers. An absent bound is None."""

    text: str
    low: list[float | None]
    high: list[float | None]
    whole: list[bool]
    shape: list[int] | None

    def bounds(self, lowest: Any, highest: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper bounds, with `lowest` and `highest` for absent ones."""
        low, high = np.array([self.low, self.high], float)
        return np.where(np.isnan(low), lowest, low), np.where(np.isnan(high), highest, high)

    def holds(self, numbers: np.ndarray) -> bool:
        """Return whether the numbers are a valid point of the space.

        Continuous numbers need only be finite, since they may pass their bounds at the end of an
        episode.
        """
        low, high = self.bounds(0, 0)
        is_level = (low <= numbers) & (numbers <= high) & (numbers == numbers.round())
        return bool(np.where(self.whole, is_level, np.isfinite(numbers)).all())

    @property
    def levels(self) -> list[int]:
        """Return how many values each number can take, assuming that it is an integer."""
        return [
            int((high or 0) - (low or 0)) + 1 for low, high in zip(self.low, self.high, strict=True)
        ]

    @property
    def count(self) -> int:
        """Return the number of points in the space, or 0 if they can't be counted."""
        return math.prod(self.levels) if all(self.whole) else 0


class Environment(Pickled):
    """A Gymnasium environment: what is needed to create it again, and its spaces."""

    name: str
    arguments: dict[str, Any]
    max_steps: int
    gymnasium: str
    custom_sha256: str  # A digest of custom/, so that stages rerun when the user's code changes.
    observations: Space
    actions: Space

    @property
    def columns(self) -> list[str]:
        """Return a column name for each number of an observation."""
        return [f"observation_{number + 1}" for number in range(len(self.observations.low))]
