"""Conformal prediction: how far from its answer a model's truth has been, and so will be."""

import math
from numbers import Real
from typing import Self

import numpy as np
from pydantic import BaseModel

from etabli.core.errors import EtabliError, counted

MOST_SCORES = 999  # which gives every level in steps of 0.001


class Conformal(BaseModel):
    scores: list[float]  # out-of-fold misfits in order; of many, evenly spaced ones
    floor: float | None = None  # below which the target never is

    @classmethod
    def of(cls, scores: np.ndarray, floor: float | None = None) -> Self:
        scores = np.sort(scores)
        if len(scores) > MOST_SCORES:
            ranks = np.ceil((len(scores) + 1) * np.arange(1, MOST_SCORES + 1) / (MOST_SCORES + 1))
            scores = scores[ranks.astype(int) - 1]
        return cls(scores=scores.tolist(), floor=floor)

    def reaches(self, level: float) -> bool:
        return self._rank(level) <= len(self.scores)

    def _rank(self, level: float) -> int:
        """A new row is one more among them, and as likely to take any rank."""
        return max(math.ceil(round((len(self.scores) + 1) * level, 9)), 1)

    def bound(self, level: float) -> float:
        """The misfit that this share of new rows stays within."""
        count = len(self.scores)
        if not self.reaches(level):
            cause = "" if count == MOST_SCORES else f"with {counted(count, 'validation row')}, "
            highest = math.floor(1000 * count / (count + 1)) / 1000
            raise EtabliError(f"interval: {cause}the highest level is {highest:g}.")
        return self.scores[self._rank(level) - 1]


def check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise EtabliError(f"interval: write a share between 0 and 1, such as 0.9, not {level!r}.")
