"""The little that differs between predicting a class and predicting a number."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from etabli.data.plan import TargetColumn
from etabli.data.rows import Rows
from etabli.engine.measurements import Groups
from etabli.engine.scoring import Arguments, only, study_scorer
from etabli.engine.selection import Choice
from etabli.metrics.calibration import Calibration
from etabli.metrics.conformal import Conformal
from etabli.metrics.weighted import Scorer
from etabli.models.fitted import Fitted
from etabli.settings.sections import Evaluate, OwnMetric


@dataclass
class Scored:
    """A model's outputs for some rows, beside the truth."""

    actual: np.ndarray
    outputs: np.ndarray
    threshold: Any  # a number or None; out of fold, it may be one for each row
    groups: Groups
    weights: np.ndarray | None = None
    spreads: np.ndarray | None = None  # how large each row's error tends to be, for a number


@dataclass
class Target(ABC):
    column: TargetColumn
    asked: Evaluate = field(default_factory=Evaluate)  # the settings of the metrics
    is_log: bool = False
    is_one_of_several: bool = False
    needs_spreads: ClassVar[bool] = False  # for its intervals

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
    def built_in_scorer(self, scored: Scored) -> Scorer: ...

    @abstractmethod
    def arguments(self, scored: Scored, metric: OwnMetric) -> Arguments:
        """Return what a user's metric is called with."""

    def scorer(self, scored: Scored) -> Scorer:
        built_in, arguments = self.built_in_scorer(scored), partial(self.arguments, scored)
        return study_scorer(built_in, arguments, scored.weights, self.asked)

    def scorer_of(
        self, choice: Choice, rows: Rows, outputs: np.ndarray, groups: Groups | None = None
    ) -> Scorer:
        """Of a model's own outputs, with the calibration and the threshold that were chosen."""
        return self.scorer(self.as_chosen(choice, rows, outputs, groups))

    def tuned_scorer(self, rows: Rows, outputs: np.ndarray, fold: np.ndarray) -> Scorer:
        """With the threshold that these very rows would choose."""
        return self.scorer(self.as_tuned(rows, outputs, fold))

    def as_chosen(
        self, choice: Choice, rows: Rows, outputs: np.ndarray, groups: Groups | None = None
    ) -> Scored:
        outputs = self.calibrated(outputs, choice.calibration)
        return Scored(self.truth(rows), outputs, choice.threshold, groups or {}, rows.weights)

    def as_tuned(self, rows: Rows, outputs: np.ndarray, fold: np.ndarray) -> Scored:
        scored = Scored(self.truth(rows), outputs, None, {}, rows.weights)
        scored.threshold, _ = self.threshold(self.asked.threshold, scored, fold)
        return scored

    def answered(self, choice: Choice, outputs: np.ndarray) -> np.ndarray:
        return self.calibrated(outputs, choice.calibration)

    def only(self, metric: str) -> Self:
        return replace(self, asked=only(metric, self.asked))

    @abstractmethod
    def by_group(self, scored: Scored, groups: pd.Series) -> dict[str, Any]: ...

    @abstractmethod
    def tables(self, scored: Scored, validated: Callable[[], Scored]) -> dict[str, Any]:
        """What the figures of one model draw, from its test and its out-of-fold outputs."""

    @abstractmethod
    def mistakes(self, scored: Scored) -> pd.DataFrame:
        """The wrong answers, the worst first, indexed by position among the scored rows."""

    @abstractmethod
    def misfits(self, scored: Scored) -> np.ndarray:
        """How far each truth is from its answer: an interval holds it if its bound is as high."""

    @abstractmethod
    def widths(self, scored: Scored, conformal: Conformal, level: float) -> np.ndarray:
        """Of each row's interval, or the size of its set of labels."""

    def covers(self, scored: Scored, conformal: Conformal, level: float) -> np.ndarray:
        return self.misfits(scored) <= conformal.bound(level)

    def bounds(self, truth: np.ndarray, heaviest: float) -> tuple[float, float] | None:
        """Of what an ensemble's members may answer, given the largest of their weights."""
        return None

    def floor(self, truth: np.ndarray) -> float | None:
        return None

    def threshold(
        self, aim: float | str, scored: Scored, fold: np.ndarray
    ) -> tuple[float | None, bool]:
        """The threshold, if the task has one, and whether it meets what was asked."""
        return None, True

    def calibration(self, scored: Scored) -> Calibration | None:
        return None

    def calibrated(self, outputs: np.ndarray, calibration: Calibration | None) -> np.ndarray:
        return outputs

    def details(self, scored: Scored, choice: Choice) -> dict[str, Any]:
        """More entries for one model in the leaderboard."""
        return {}

    def plots(self, best: Scored) -> dict[str, list[dict[str, Any]]]:
        """More files for `dvc plots`, about the best model."""
        return {}

    def small_test_reason(self, actual: np.ndarray) -> str | None:
        return None
