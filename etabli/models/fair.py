"""Classifiers under a fairness constraint. These are pickled, and answer without Fairlearn.

Both meet the constraint by answering some rows at random. The lot is a hash of the row and the
seed, so a row always gets the same answer. Their threshold is 0.5.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.data.grouping import Grouping
from etabli.data.learned_rows import typed_hashes
from etabli.data.row_hashes import lots_of
from etabli.models.fitted import Fitted

THRESHOLD = 0.5
NEAR = 1e-3  # how far from it an overruled probability is put, in its own order


@dataclass(kw_only=True)
class FittedFair(Fitted):
    parts: list[Fitted]  # behind its encoder
    features: list[str]
    booleans: list[str]
    seed: int
    reads_cells: ClassVar[bool] = True

    def outputs_of(self, matrix: Any) -> np.ndarray:
        return np.stack([part.outputs_of(matrix) for part in self.parts], axis=1)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return super().unseen(rows[self.features])

    def _drawn(self, rows: pd.DataFrame, shares: np.ndarray) -> np.ndarray:
        """An index for each row, by the shares of all rows or of each."""
        lots = lots_of(typed_hashes(rows[self.features], self.booleans), f"answer {self.seed}")
        return np.asarray((lots[:, None] >= shares.cumsum(axis=-1)[..., :-1]).sum(axis=1))


@dataclass(kw_only=True)
class FittedMixture(FittedFair):
    """One of several classifiers answers each row. None needs its group."""

    shares: np.ndarray

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        each = super().outputs(rows[self.features])
        return np.asarray(each[np.arange(len(rows)), self._drawn(rows, self.shares)])


@dataclass(kw_only=True)
class FittedByGroup(FittedFair):
    """One classifier, whose score must pass one of the thresholds of the row's group."""

    grouping: Grouping
    positive: int
    thresholds: np.ndarray  # a row for each group
    shares: np.ndarray

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        scores = super().outputs(rows[self.features])[:, 0, self.positive]
        groups = self.grouping.codes(rows)
        is_positive = scores > self.thresholds[groups, self._drawn(rows, self.shares[groups])]
        # A probability stays as it is, unless it is on the other side of 0.5 than the answer.
        overruled = THRESHOLD + NEAR * (scores - 1.01 * ~is_positive)
        scores = np.where(is_positive == (scores >= THRESHOLD), scores, overruled)
        return np.column_stack([1 - scores, scores] if self.positive else [scores, 1 - scores])

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return self.grouping.unseen(rows) | super().unseen(rows)
