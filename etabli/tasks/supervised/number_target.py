"""A target that is a number."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.engine.scoring import Arguments
from etabli.metrics.conformal import Conformal
from etabli.metrics.regression import (
    compute_deviances,
    compute_pinball_losses,
    make_regression_scorer,
)
from etabli.metrics.weighted import Scorer, score_unweighted, with_weights
from etabli.models.fitted import Fitted, FittedInUnit, FittedOnLog
from etabli.settings.losses import POWER_OF_METRIC, USUAL_QUANTILE
from etabli.settings.sections import OwnMetric
from etabli.tasks.supervised.target import Scored, Target

MOST_POINTS = 2_000
# A member with this much weight is almost the whole ensemble, so it is allowed to extrapolate.
TRUSTED_WEIGHT = 0.9
# With a standard deviation outside this range, libraries treat a variance as zero or overflow,
# so the target is rescaled. Within it the target is left as it is, because hyperparameters such
# as a Lasso's alpha are in the target's unit.
USUAL_SPREADS = (1e-3, 1e15)


class NumberTarget(Target):
    """A regression target. A model's output is the predicted number."""

    needs_spreads = True

    def truth(self, rows: Rows) -> np.ndarray:
        """Return the rows' target values as floats."""
        return np.asarray(rows.targets[self.column.name], float)

    def fit(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit a regressor, on log(1 + y) if that is asked for.

        A target of an extreme scale is divided by a power of ten for the fit. Predictions are
        always in the original unit.
        """
        truth = self.truth(rows)
        if self.is_log:
            on_log = FittedOnLog(**vars(unfitted))
            on_log.fit(rows, np.log1p(truth))
            return on_log
        if not (spread := truth.std()) or USUAL_SPREADS[0] <= spread <= USUAL_SPREADS[1]:
            unfitted.fit(rows, truth)
            return unfitted
        model = FittedInUnit(**vars(unfitted), unit=float(10 ** np.floor(np.log10(spread))))
        model.fit(rows, truth / model.unit)
        return model

    def ideal(self, actual: np.ndarray) -> np.ndarray:
        """Return the true values, which are what a perfect model would output."""
        return actual

    def losses(self, actual: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return the squared error of each row."""
        return np.asarray((outputs - actual) ** 2)

    def misfits(self, scored: Scored) -> np.ndarray:
        """Return each row's absolute error, divided by the error size expected for that row."""
        return np.asarray(np.abs(scored.outputs - scored.actual) / scored.spreads)

    def bounds(self, truth: np.ndarray, heaviest: float) -> tuple[float, float] | None:
        """Return the target's range, widened by one standard deviation on each side.

        An ensemble's members are clipped to it. Returns None if one member has nearly all the
        weight.
        """
        if heaviest >= TRUSTED_WEIGHT:
            return None
        return float(truth.min() - truth.std()), float(truth.max() + truth.std())

    def losses_for(
        self, metric: str | None
    ) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
        """Return the function of the row losses of a deviance, the pinball loss or the MAE."""
        if metric in POWER_OF_METRIC:
            power = self.asked.power if metric == "tweedie_deviance" else None
            return partial(compute_deviances, power=power or POWER_OF_METRIC[metric])
        if metric not in ("pinball", "mae"):
            return None
        level = (self.asked.quantile if metric == "pinball" else None) or USUAL_QUANTILE
        return lambda actual, outputs: compute_pinball_losses(outputs - actual, level)

    def floor(self, truth: np.ndarray) -> float | None:
        """Return 0 as the lowest end of an interval if the target is never negative, else None."""
        return None if (truth < 0).any() else 0.0

    def covers(self, scored: Scored, conformal: Conformal, level: float) -> np.ndarray:
        """Return whether each row's prediction interval contains the true value."""
        lower, upper = compute_interval_ends(scored.outputs, scored.spreads, conformal, level)
        return np.asarray((lower <= scored.actual) & (scored.actual <= upper))

    def widths(self, scored: Scored, conformal: Conformal, level: float) -> np.ndarray:
        """Return the width of each row's prediction interval."""
        lower, upper = compute_interval_ends(scored.outputs, scored.spreads, conformal, level)
        return np.asarray(upper - lower)

    def built_in_scorer(self, scored: Scored) -> Scorer:
        """Return a scorer of the regression metrics."""
        return make_regression_scorer(
            scored.actual, scored.outputs, self.asked.power, self.asked.quantile
        )

    def arguments(self, scored: Scored, metric: OwnMetric) -> Arguments:
        """Return the true and predicted values, for a user's custom metric."""
        return Arguments(scored.actual, scored.outputs)

    def by_group(self, scored: Scored, groups: pd.Series) -> dict[str, Any]:
        """Return each group's size, regression scores and bias (the mean of predicted − actual)."""
        values = {}
        for name, rows in groups.groupby(groups.to_numpy()).indices.items():
            actual, predicted = scored.actual[rows], scored.outputs[rows]
            weights = None if scored.weights is None else scored.weights[rows]
            scores = score_unweighted(
                with_weights(make_regression_scorer(actual, predicted), weights), len(rows)
            )
            has_no_weight = weights is not None and not weights.any()
            bias = np.nan if has_no_weight else np.average(predicted - actual, weights=weights)
            values[name] = {"size": len(rows), **scores, "bias": bias}
        return {"values": values}

    def tables(self, scored: Scored, validated: Callable[[], Scored]) -> dict[str, Any]:
        """Return an evenly spaced sample of true and predicted values, for a scatter plot."""
        shown = np.unique(np.linspace(0, len(scored.actual) - 1, MOST_POINTS).astype(int))
        actual, predicted = scored.actual[shown], scored.outputs[shown]
        return {"points": {"actual": actual, "predicted": predicted}}

    def mistakes(self, scored: Scored) -> pd.DataFrame:
        """Return every row with its error, the largest absolute error first."""
        errors = scored.outputs - scored.actual
        table = pd.DataFrame(
            {"actual": scored.actual, "predicted": scored.outputs, "error": errors}
        )
        return table.iloc[np.argsort(-np.abs(errors), kind="stable")]


def compute_interval_ends(
    outputs: np.ndarray, spreads: Any, conformal: Conformal, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper ends of each row's conformal prediction interval."""
    half_width = conformal.bound(level) * spreads
    floor = -np.inf if conformal.floor is None else conformal.floor
    return np.maximum(outputs - half_width, floor), np.maximum(outputs + half_width, floor)
