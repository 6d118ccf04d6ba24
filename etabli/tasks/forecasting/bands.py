"""Quantiles and intervals of forecasts: for one period, over a lead time, and for totals.

The functions take a table `about` with a line for each forecast, as `measure_scales` returns it.
The lines of one run, which is one series' forecast from one origin, are in order of time.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.engine.selection import Choice
from etabli.metrics.bands import Bands
from etabli.metrics.forecasts import LEVEL, make_interval

NEW = "new"  # the group of the series that have no history
# The usual and the largest power by which errors grow with the steps ahead. For one period it lies
# between that of a constant level, 0, and that of a random walk, 0.5. A sum of independent errors
# grows by 0.5, and a sum of equal ones by 1.
GROWTH, GROWTH_OF_SUMS = (0.25, 1.0), (0.75, 2.0)
LARGEST_LIFT = 4


class Subject(NamedTuple):
    """What a set of bands is for."""

    of_totals: bool = False
    is_cumulative: bool = False

    @property
    def name(self) -> str:
        """Return the key of these bands in a model's choice."""
        return "cumulative " * self.is_cumulative + ("totals" if self.of_totals else "series")


OF_SERIES, OF_TOTALS = Subject(), Subject(of_totals=True)


def accumulate(values: np.ndarray, about: pd.DataFrame) -> np.ndarray:
    """Return the sum of each run's values, from its first step to each line."""
    return np.asarray(pd.DataFrame(values).groupby(about.run.to_numpy()).cumsum()).reshape(
        values.shape
    )


def fit_bands(predicted: np.ndarray, about: pd.DataFrame, subject: Subject = OF_SERIES) -> Bands:
    """Fit bands to the errors of forecasts. `about` also has the `actual` values."""
    errors = about.actual.to_numpy() - predicted
    if not subject.is_cumulative:
        return Bands.of(errors, _add_scales(predicted, about, subject), *GROWTH)
    # After a period with no true value, a run's total is not known.
    is_whole = (about.groupby("run").cumcount() + 1 == about.ahead).to_numpy()
    errors, about = (
        accumulate(errors, about),
        _add_scales(accumulate(predicted, about), about, subject),
    )
    return Bands.of(errors[is_whole], about[is_whole], *GROWTH_OF_SUMS)


def _add_scales(predicted: np.ndarray, about: pd.DataFrame, subject: Subject) -> pd.DataFrame:
    """Return `about` with each forecast's `lift`, and with the growth of a new series' errors.

    Such an error is mostly that of the series' level, so it is the same at every step.
    """
    periods = about.groupby("run").cumcount().to_numpy() + 1 if subject.is_cumulative else 1
    is_new, usual = (about.group == NEW).to_numpy(), about.level.to_numpy() * periods
    has_lift = (usual > 0) & (about.floor.to_numpy() == 0)
    lifts = np.divide(predicted, usual, out=np.ones(len(about)), where=has_lift)
    return about.assign(
        lift=lifts.clip(1 / LARGEST_LIFT, LARGEST_LIFT),
        spread=about.spread * np.where(is_new, periods, 1),
        ahead=np.where(is_new, 1, about.ahead),
    )


def apply_bands(
    bands: Bands,
    predicted: np.ndarray,
    about: pd.DataFrame,
    levels: list[float],
    subject: Subject = OF_SERIES,
) -> np.ndarray:
    """Return the forecasts' quantiles, with a column for each level. They never cross.

    For cumulative bands, `predicted` must be the running totals.
    """
    quantiles = predicted[:, None] + bands.offsets(_add_scales(predicted, about, subject), levels)
    return np.array(np.maximum(quantiles, about.floor.to_numpy()[:, None]))


def compute_quantiles(
    choice: Choice,
    predicted: np.ndarray,
    about: pd.DataFrame,
    levels: list[float],
    subject: Subject = OF_SERIES,
) -> np.ndarray:
    """Return the quantiles of a selected model's forecasts, with a column for each level."""
    if choice.bands:
        quantiles = apply_bands(choice.bands[subject.name], predicted, about, levels, subject)
        if not subject.is_cumulative:
            return quantiles
        # The total of one period is that period. A total of amounts can only grow from there.
        is_first, single = ~about.run.duplicated().to_numpy(), Subject(subject.of_totals)
        quantiles[is_first] = compute_quantiles(
            choice, predicted[is_first], about[is_first], levels, single
        )
        highest = pd.DataFrame(quantiles).groupby(about.run.to_numpy()).cummax().to_numpy()
        return np.where(about.floor.to_numpy()[:, None] == 0, highest, quantiles)
    if subject.is_cumulative:
        raise EtabliError(
            "cumulative: an earlier version trained this model, and kept nothing for totals over "
            "several periods. `etabli run` trains it again."
        )
    # A model of format 2 kept only the sizes of its errors, in units of the seasonal change.
    conformal = choice.conformal
    assert conformal and choice.widening is not None
    shares = [round(abs(2 * level - 1), 9) for level in levels]
    sizes = [conformal.bound(s) if conformal.reaches(s) else conformal.scores[-1] for s in shares]
    scales = about.seasonal_change.to_numpy() * about.ahead.to_numpy() ** choice.widening
    offsets = np.outer(scales, np.sign(np.array(levels) - 0.5) * sizes)
    return np.asarray(np.maximum(predicted[:, None] + offsets, about.floor.to_numpy()[:, None]))


def make_forecast_columns(
    choice: Choice,
    predicted: np.ndarray,
    about: pd.DataFrame,
    level: float = LEVEL,
    quantiles: tuple[float, ...] = (),
    subject: Subject = OF_SERIES,
) -> dict[str, np.ndarray]:
    """Return the columns `prediction`, `lower` and `upper`, and one such as `q0.9` per quantile."""
    predicted = accumulate(predicted, about) if subject.is_cumulative else predicted
    levels = [round((1 - level) / 2, 12), round((1 + level) / 2, 12), *quantiles]
    low, high, *others = compute_quantiles(choice, predicted, about, levels, subject).T
    named = {f"q{quantile:g}": column for quantile, column in zip(quantiles, others, strict=True)}
    return {"prediction": predicted} | make_interval(predicted, low, high) | named
