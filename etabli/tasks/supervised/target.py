"""The little that differs between predicting a class and predicting a number."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.plan import TargetColumn
from etabli.data.rows import Rows
from etabli.engine.measurements import Groups
from etabli.metrics.weighted import Scorer
from etabli.models.fitted import Fitted
from etabli.settings.sections import Evaluate


@dataclass
class Scored:
    """A model's outputs for some rows, beside the truth."""

    actual: np.ndarray
    outputs: np.ndarray
    threshold: float | None
    groups: Groups


@dataclass
class Target(ABC):
    column: TargetColumn

    @abstractmethod
    def truth(self, rows: Rows) -> np.ndarray: ...

    @abstractmethod
    def fit(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted: ...

    @abstractmethod
    def ideal(self, actual: np.ndarray) -> np.ndarray:
        """The outputs of a perfect model."""

    @abstractmethod
    def losses(self, actual: np.ndarray, outputs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def scorer(self, scored: Scored, beta: float | None = None) -> Scorer: ...

    @abstractmethod
    def by_group(self, scored: Scored, groups: pd.Series) -> dict[str, Any]: ...

    @abstractmethod
    def tables(self, scored: Scored, validated: Scored) -> dict[str, Any]:
        """What the figures of one model draw, from its test and its out-of-fold outputs."""

    @abstractmethod
    def mistakes(self, scored: Scored) -> pd.DataFrame:
        """The wrong answers, the worst first, indexed by position among the scored rows."""

    def threshold(
        self, settings: Evaluate, actual: np.ndarray, outputs: np.ndarray, fold: np.ndarray
    ) -> tuple[float | None, bool]:
        """The threshold, if the task has one, and whether it meets what was asked."""
        return None, True

    def details(self, scored: Scored, beta: float | None) -> dict[str, Any]:
        """More entries for one model in the leaderboard."""
        return {}

    def plots(self, best: Scored) -> dict[str, list[dict[str, Any]]]:
        """More files for `dvc plots`, about the best model."""
        return {}

    def small_test_reason(self, actual: np.ndarray) -> str | None:
        return None
