"""The interface for everything that differs between predicting a class and a number."""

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
from etabli.engine.scoring import Arguments, build_study_scorer, keep_only_metric
from etabli.engine.selection import Choice
from etabli.metrics.calibration import Calibration
from etabli.metrics.conformal import Conformal
from etabli.metrics.weighted import Scorer
from etabli.models.fitted import Fitted
from etabli.settings.sections import Evaluate, OwnMetric


@dataclass
class Scored:
    """A model's outputs for some rows, with the true values and all else needed to score them."""

    actual: np.ndarray
    outputs: np.ndarray
    threshold: Any  # a number or None; out of fold, it may be one for each row
    groups: Groups
    weights: np.ndarray | None = None
    spreads: np.ndarray | None = None  # in regression, the typical size of each row's error

    def of(self, rows: np.ndarray | slice) -> "Scored":
        """Return the outputs of these rows only. The threshold must be the same for all."""
        weights, spreads = (
            None if one is None else one[rows] for one in (self.weights, self.spreads)
        )
        groups = {name: values.iloc[rows] for name, values in self.groups.items()}
        return Scored(
            self.actual[rows], self.outputs[rows], self.threshold, groups, weights, spreads
        )


@dataclass
class Target(ABC):
    """One target column, with the methods that fit a model to it and score predictions of it."""

    column: TargetColumn
    asked: Evaluate = field(default_factory=Evaluate)  # the settings of the metrics
    is_log: bool = False
    is_one_of_several: bool = False
    needs_spreads: ClassVar[bool] = False  # whether its prediction intervals need `Scored.spreads`

    @abstractmethod
    def truth(self, rows: Rows) -> np.ndarray:
        """Return the rows' true values as an array: class indices or numbers."""
        ...

    @abstractmethod
    def fit(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit the estimator of `unfitted` to this target, and return the fitted model."""
        ...

    @abstractmethod
    def ideal(self, actual: np.ndarray) -> np.ndarray:
        """Return the outputs that a perfect model would give for these true values."""

    @abstractmethod
    def losses(self, actual: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return the loss of each row."""
        ...

    @abstractmethod
    def built_in_scorer(self, scored: Scored) -> Scorer:
        """Return a scorer of the built-in metrics, without the row weights."""
        ...

    @abstractmethod
    def arguments(self, scored: Scored, metric: OwnMetric) -> Arguments:
        """Return the values that a user's custom metric is called with."""

    def scorer(self, scored: Scored) -> Scorer:
        """Return a scorer of the built-in and the custom metrics, which applies the row weights."""
        built_in, arguments = self.built_in_scorer(scored), partial(self.arguments, scored)
        return build_study_scorer(built_in, arguments, scored.weights, self.asked)

    def scorer_of(
        self, choice: Choice, rows: Rows, outputs: np.ndarray, groups: Groups | None = None
    ) -> Scorer:
        """Return a scorer of raw outputs, using the calibration and threshold in `choice`."""
        unset = {
            key: level
            for key, level in (choice.levels or {}).items()
            if getattr(self.asked, key) is None
        }
        target = replace(self, asked=self.asked.model_copy(update=unset))
        return target.scorer(self.as_chosen(choice, rows, outputs, groups))

    def tuned_scorer(self, rows: Rows, outputs: np.ndarray, fold: np.ndarray) -> Scorer:
        """Return a scorer of the outputs, with a threshold that is tuned on these same rows."""
        return self.scorer(self.as_tuned(rows, outputs, fold))

    def as_chosen(
        self, choice: Choice, rows: Rows, outputs: np.ndarray, groups: Groups | None = None
    ) -> Scored:
        """Pair the outputs with the true values, using `choice`'s calibration and threshold."""
        outputs = self.calibrated(outputs, choice.calibration)
        return Scored(self.truth(rows), outputs, choice.threshold, groups or {}, rows.weights)

    def as_tuned(self, rows: Rows, outputs: np.ndarray, fold: np.ndarray) -> Scored:
        """Pair the outputs with the true values, with a threshold tuned on these same rows."""
        scored = Scored(self.truth(rows), outputs, None, {}, rows.weights)
        scored.threshold, _ = self.threshold(self.asked.threshold, scored, fold)
        return scored

    def answered(self, choice: Choice, outputs: np.ndarray) -> np.ndarray:
        """Return the outputs after the calibration in `choice`, if there is one."""
        return self.calibrated(outputs, choice.calibration)

    def only(self, metric: str) -> Self:
        """Return a copy that computes no custom metric other than `metric`."""
        return replace(self, asked=keep_only_metric(metric, self.asked))

    @abstractmethod
    def by_group(self, scored: Scored, groups: pd.Series) -> dict[str, Any]:
        """Return the scores of each group of rows, under the key "values"."""
        ...

    @abstractmethod
    def tables(self, scored: Scored, validated: Callable[[], Scored]) -> dict[str, Any]:
        """Return the data for one model's figures.

        `scored` holds its test outputs, and `validated` returns its out-of-fold outputs.
        """

    @abstractmethod
    def mistakes(self, scored: Scored) -> pd.DataFrame:
        """Return the wrong predictions, worst first, indexed by position among the scored rows."""

    @abstractmethod
    def misfits(self, scored: Scored) -> np.ndarray:
        """Return each row's nonconformity score: how far the true value is from the prediction.

        A prediction interval covers the row if its bound is at least this score.
        """

    @abstractmethod
    def widths(self, scored: Scored, conformal: Conformal, level: float) -> np.ndarray:
        """Return the width of each row's prediction interval, or the size of its prediction set."""

    def covers(self, scored: Scored, conformal: Conformal, level: float) -> np.ndarray:
        """Return whether each row's prediction interval or set contains the true value."""
        return self.misfits(scored) <= conformal.bound(level)

    def bounds(self, truth: np.ndarray, heaviest: float) -> tuple[float, float] | None:
        """Return the limits that an ensemble's members' predictions are clipped to, or None.

        `heaviest` is the largest of the members' weights.
        """
        return None

    def losses_for(
        self, metric: str | None
    ) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
        """Return the function of a metric's row losses, or None to blend by the squared error."""
        return None

    def floor(self, truth: np.ndarray) -> float | None:
        """Return the lowest value that a prediction interval may reach, or None for no limit."""
        return None

    def threshold(
        self, aim: float | str, scored: Scored, fold: np.ndarray
    ) -> tuple[float | None, bool]:
        """Return the decision threshold for `aim`, or None, and whether it achieves that aim."""
        return None, True

    def calibration(self, scored: Scored) -> Calibration | None:
        """Fit a probability calibration on these outputs. Returns None if none applies."""
        return None

    def calibrated(self, outputs: np.ndarray, calibration: Calibration | None) -> np.ndarray:
        """Apply a calibration to the outputs. By default they are returned unchanged."""
        return outputs

    def details(self, scored: Scored, choice: Choice) -> dict[str, Any]:
        """Return extra entries for one model in the leaderboard: by default, none."""
        return {}

    def plots(self, best: Scored) -> dict[str, list[dict[str, Any]]]:
        """Return extra data about the best model for `dvc plots`: by default, none."""
        return {}

    def small_test_reason(self, actual: np.ndarray) -> str | None:
        """Return a phrase for what the test has too few of, such as a rare class, or None."""
        return None
