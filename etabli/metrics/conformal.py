"""Conformal prediction: bounds on new errors, from a model's errors in validation."""

import math
from numbers import Real
from typing import Self

import numpy as np
from pydantic import BaseModel

from etabli.core.errors import EtabliError, counted

MOST_SCORES = 999  # enough for every level in steps of 0.001


class Conformal(BaseModel):
    """A model's nonconformity scores, which say how wrong it was on each validation row."""

    scores: list[float]  # sorted nonconformity scores from validation; quantiles if many
    floor: float | None = None  # a lower bound of the target, if it has one

    @classmethod
    def of(cls, scores: np.ndarray, floor: float | None = None) -> Self:
        """Sort the scores and keep them, or only evenly spaced quantiles if there are many."""
        scores = np.sort(scores)
        if len(scores) > MOST_SCORES:
            ranks = np.ceil((len(scores) + 1) * np.arange(1, MOST_SCORES + 1) / (MOST_SCORES + 1))
            scores = scores[ranks.astype(int) - 1]
        return cls(scores=scores.tolist(), floor=floor)

    def reaches(self, level: float) -> bool:
        """Return whether there are enough scores to give a bound at this level."""
        return self._rank(level) <= len(self.scores)

    def _rank(self, level: float) -> int:
        """Return the rank, from 1, of the score that is the bound at this level.

        A new row counts as one more score, which is equally likely to take any rank.
        """
        return max(math.ceil(round((len(self.scores) + 1) * level, 9)), 1)

    def bound(self, level: float) -> float:
        """Return the score that the share `level` of new rows is expected to stay within.

        Raise EtabliError if there are too few scores for that level.
        """
        count = len(self.scores)
        if not self.reaches(level):
            cause = "" if count == MOST_SCORES else f"with {counted(count, 'validation row')}, "
            highest = math.floor(1000 * count / (count + 1)) / 1000
            raise EtabliError(
                f"interval: {cause}the highest level is {highest:g}. Ask for that level or less."
            )
        return self.scores[self._rank(level) - 1]


def check_level(level: float) -> None:
    """Raise EtabliError unless the level is a number strictly between 0 and 1."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise EtabliError(f"interval: write a share between 0 and 1, such as 0.9, not {level!r}.")
