"""The rows that forecasts are scored on, with all that scoring needs but a model's answers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.data.series.description import Series
from etabli.engine.training_set import TrainingSet
from etabli.metrics.forecasts import forecast_scorer
from etabli.metrics.weighted import Scorer
from etabli.tasks.forecasting.origins import Origin, has_history, steps_back, table_of, yardsticks


@dataclass
class ScoredRows:
    """`about` has the yardsticks, `actual`, and the numbers of the `series` and the `origin`."""

    places: np.ndarray  # among the training rows, or the test rows
    about: pd.DataFrame

    @classmethod
    def of_validation(cls, training: TrainingSet) -> Self:
        series, table = Series.of(training.plan.table), table_of(training.rows)
        folds, codes, parts = training.validation.folds, series.codes(table), []
        for fold, back in enumerate(steps_back(table, folds, series.horizon)):
            own = np.flatnonzero(folds.number == fold)
            about = yardsticks(Origin.of(back, table, table.iloc[own], series).rows(), series)
            parts.append(about.assign(series=codes[own], origin=fold).set_axis(own))
        about = pd.concat(parts).sort_index()
        places = about.index.to_numpy()
        return cls(places, about.assign(actual=table[series.target].to_numpy()[places]))

    @classmethod
    def of_test(cls, training: TrainingSet, test: Rows) -> Self:
        series, table, asked = Series.of(training.plan.table), *map(table_of, (training.rows, test))
        places = np.flatnonzero(has_history(asked, table, series) & asked[series.target].notna())
        asked = asked.iloc[places]
        about = yardsticks(Origin.of(series.horizon, table, asked, series).rows(), series)
        actual = asked[series.target].to_numpy()
        return cls(places, about.assign(series=series.codes(asked), origin=0, actual=actual))

    @property
    def actual(self) -> np.ndarray:
        return np.asarray(self.about.actual)

    @property
    def origins(self) -> np.ndarray:
        return np.asarray(self.about.origin)

    @property
    def runs(self) -> np.ndarray:
        return np.asarray(self.about.series * (self.origins.max() + 1) + self.origins)

    def scorer(self, predicted: np.ndarray, is_covered: np.ndarray) -> Scorer:
        naive_errors = self.about.naive_error.to_numpy()
        return forecast_scorer(self.actual, predicted, naive_errors, is_covered, self.runs)
