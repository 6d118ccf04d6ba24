"""Classifiers under a fairness constraint. They are pickled, and predict without Fairlearn.

Both meet the constraint by randomising some predictions. The random number is a hash of the row and
the seed, so a row always gets the same prediction. Their decision threshold is 0.5.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.data.grouping import Grouping
from etabli.data.learned_rows import hash_typed_rows
from etabli.data.row_hashes import hash_to_unit_interval
from etabli.models.fitted import Fitted

THRESHOLD = 0.5
NEAR = 1e-3  # overruled probabilities are put this near the threshold, and keep their order


@dataclass(kw_only=True)
class FittedFair(Fitted):
    """The base class of classifiers that are randomised to meet a fairness constraint."""

    parts: list[Fitted]  # the classifiers, which share this model's encoder
    features: list[str]
    booleans: list[str]
    seed: int
    reads_cells: ClassVar[bool] = True

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the probabilities of every part, with the shape (rows, parts, classes)."""
        return np.stack([part.outputs_of(matrix) for part in self.parts], axis=1)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by feature, the cells whose category was not seen in training."""
        return super().unseen(rows[self.features])

    def _draw_indices(self, rows: pd.DataFrame, shares: np.ndarray) -> np.ndarray:
        """Draw an index for each row, using a hash of the row as the random number.

        `shares` holds the probability of each index, either once for all rows or for each row.
        """
        draws = hash_to_unit_interval(
            hash_typed_rows(rows[self.features], self.booleans), f"answer {self.seed}"
        )
        return np.asarray((draws[:, None] >= shares.cumsum(axis=-1)[..., :-1]).sum(axis=1))


@dataclass(kw_only=True)
class FittedMixture(FittedFair):
    """A mixture of classifiers, of which one is drawn for each row. It needs no group column."""

    shares: np.ndarray

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Return each row's probabilities from the classifier that is drawn for it."""
        part_outputs = super().outputs(rows[self.features])
        return np.asarray(part_outputs[np.arange(len(rows)), self._draw_indices(rows, self.shares)])


@dataclass(kw_only=True)
class FittedByGroup(FittedFair):
    """One classifier, whose score is compared with a threshold drawn for the row's group."""

    grouping: Grouping
    positive: int
    thresholds: np.ndarray  # one row of thresholds for each group
    shares: np.ndarray

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Return probabilities that are on the same side of 0.5 as each row's fair decision."""
        scores = super().outputs(rows[self.features])[:, 0, self.positive]
        groups = self.grouping.codes(rows)
        is_positive = (
            scores > self.thresholds[groups, self._draw_indices(rows, self.shares[groups])]
        )
        # A probability is changed only if it is on the wrong side of 0.5 for the predicted class.
        overruled = THRESHOLD + NEAR * (scores - 1.01 * ~is_positive)
        scores = np.where(is_positive == (scores >= THRESHOLD), scores, overruled)
        return np.column_stack([1 - scores, scores] if self.positive else [scores, 1 - scores])

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by column, the cells whose group or category was not seen in training."""
        return self.grouping.unseen(rows) | super().unseen(rows)
