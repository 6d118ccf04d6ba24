"""What is recorded of an environment: its name, its arguments and its two spaces."""

import math
from typing import Any

import numpy as np

from etabli.data.schema import Pickled

PART, RUN, SEED = "part", "run", "seed"  # the columns of an environment's episodes


class Space(Pickled):
    """Observations or actions as a row of numbers. A bound is None where there is none."""

    text: str
    low: list[float | None]
    high: list[float | None]
    whole: list[bool]
    shape: list[int] | None

    def bounds(self, lowest: Any, highest: Any) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.array([self.low, self.high], float)
        return np.where(np.isnan(low), lowest, low), np.where(np.isnan(high), highest, high)

    def holds(self, numbers: np.ndarray) -> bool:
        """Continuous numbers may stray past their bounds, as they do at an episode's end."""
        low, high = self.bounds(0, 0)
        is_level = (low <= numbers) & (numbers <= high) & (numbers == numbers.round())
        return bool(np.where(self.whole, is_level, np.isfinite(numbers)).all())

    @property
    def levels(self) -> list[int]:
        return [int((b or 0) - (a or 0)) + 1 for a, b in zip(self.low, self.high, strict=True)]

    @property
    def count(self) -> int:
        """How many values there are, or 0 if they can't be counted."""
        return math.prod(self.levels) if all(self.whole) else 0


class Environment(Pickled):
    name: str
    arguments: dict[str, Any]
    max_steps: int
    gymnasium: str
    custom_sha256: str  # of custom/, so that every stage sees the user's environment change
    observations: Space
    actions: Space

    @property
    def columns(self) -> list[str]:
        return [f"observation_{number + 1}" for number in range(len(self.observations.low))]
