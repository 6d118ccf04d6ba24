"""The rows on which forecasts are scored, with all that scoring needs except the forecasts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.data.series.description import Series
from etabli.engine.scoring import Arguments, build_study_scorer
from etabli.engine.training_set import TrainingSet
from etabli.metrics.forecasts import make_forecast_scorer
from etabli.metrics.weighted import Scorer
from etabli.settings.sections import Evaluate
from etabli.tasks.forecasting.origins import (
    WEIGHT,
    Origin,
    count_steps_back,
    has_history,
    join_into_table,
    measure_scales,
)


@dataclass
class ScoredRows:
    """The rows that are scored in the backtest or in the test.

    `about` has a line for each: its steps `ahead`, its series' `naive_error`, `spread` and `floor`,
    its `actual` value, the numbers of its `series` and `origin`, and any `weight`.
    """

    places: np.ndarray  # their indices among the training rows, or among the test rows
    about: pd.DataFrame

    @classmethod
    def of(cls, asked: pd.DataFrame, about: pd.DataFrame, series: Series, origin: int = 0) -> Self:
        """Describe the rows that are forecast from one origin. `about` has their series' scales."""
        columns = {"actual": series.target} | ({"weight": WEIGHT} if WEIGHT in asked else {})
        about = about.assign(**{key: asked[name].to_numpy() for key, name in columns.items()})
        return cls(np.arange(len(asked)), about.assign(series=series.codes(asked), origin=origin))

    @classmethod
    def of_validation(cls, training: TrainingSet) -> Self:
        """Describe the training rows that the backtest scores, over all its origins."""
        series, table = Series.of(training.plan.table), join_into_table(training.rows)
        folds, codes, parts = training.validation.folds, series.codes(table), []
        for fold, back in enumerate(count_steps_back(table, folds, series.horizon)):
            asked = table.iloc[indices := np.flatnonzero(folds.number == fold)]
            about = measure_scales(Origin.of(back, table, asked, series).rows(), series)
            parts.append(
                cls.of(asked, about, series, fold)
                .about.assign(series=codes[indices])
                .set_axis(indices)
            )
        about = pd.concat(parts).sort_index()
        return cls(about.index.to_numpy(), about)

    @classmethod
    def of_test(cls, training: TrainingSet, test: Rows) -> Self:
        """Describe the test rows that have a value and whose series has a history."""
        series, table, asked = (
            Series.of(training.plan.table),
            *map(join_into_table, (training.rows, test)),
        )
        places = np.flatnonzero(has_history(asked, table, series) & asked[series.target].notna())
        asked = asked.iloc[places]
        about = measure_scales(Origin.of(series.horizon, table, asked, series).rows(), series)
        return cls(places, cls.of(asked, about, series).about)

    @property
    def weights(self) -> np.ndarray | None:
        """Return the row weights, or None if the study has none."""
        return np.asarray(self.about.weight) if "weight" in self.about else None

    @property
    def actual(self) -> np.ndarray:
        """Return each row's true value."""
        return np.asarray(self.about.actual)

    @property
    def origins(self) -> np.ndarray:
        """Return the number of the origin that each row is forecast from."""
        return np.asarray(self.about.origin)

    @property
    def runs(self) -> np.ndarray:
        """Return a number for each row's run, which is one series' forecast from one origin."""
        return np.asarray(self.about.series * (self.origins.max() + 1) + self.origins)

    def scorer(self, predicted: np.ndarray, is_covered: np.ndarray, asked: Evaluate) -> Scorer:
        """Return a scorer of these forecasts, with the user's metrics and the row weights."""
        naive_errors = self.about.naive_error.to_numpy()
        built_in = make_forecast_scorer(self.actual, predicted, naive_errors, is_covered, self.runs)
        return build_study_scorer(
            built_in, lambda _: Arguments(self.actual, predicted), self.weights, asked
        )
