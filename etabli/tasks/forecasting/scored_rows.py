"""The rows that forecasts are scored on, with all that scoring needs but a model's answers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.data.series.description import Series
from etabli.engine.scoring import Arguments, study_scorer
from etabli.engine.training_set import TrainingSet
from etabli.metrics.forecasts import forecast_scorer
from etabli.metrics.weighted import Scorer
from etabli.settings.sections import Evaluate
from etabli.tasks.forecasting.origins import (
    WEIGHT,
    Origin,
    has_history,
    steps_back,
    table_of,
    yardsticks,
)


@dataclass
class ScoredRows:
    """`about` has the yardsticks, `actual`, and the numbers of the `series` and the `origin`."""

    places: np.ndarray  # among the training rows, or the test rows
    about: pd.DataFrame

    @classmethod
    def of(cls, asked: pd.DataFrame, about: pd.DataFrame, series: Series, origin: int = 0) -> Self:
        """Describe the rows that are forecast from one origin, given their yardsticks."""
        columns = {"actual": series.target} | ({"weight": WEIGHT} if WEIGHT in asked else {})
        about = about.assign(**{key: asked[name].to_numpy() for key, name in columns.items()})
        return cls(np.arange(len(asked)), about.assign(series=series.codes(asked), origin=origin))

    @classmethod
    def of_validation(cls, training: TrainingSet) -> Self:
        series, table = Series.of(training.plan.table), table_of(training.rows)
        folds, codes, parts = training.validation.folds, series.codes(table), []
        for fold, back in enumerate(steps_back(table, folds, series.horizon)):
            asked = table.iloc[own := np.flatnonzero(folds.number == fold)]
            about = yardsticks(Origin.of(back, table, asked, series).rows(), series)
            parts.append(
                cls.of(asked, about, series, fold).about.assign(series=codes[own]).set_axis(own)
            )
        about = pd.concat(parts).sort_index()
        return cls(about.index.to_numpy(), about)

    @classmethod
    def of_test(cls, training: TrainingSet, test: Rows) -> Self:
        series, table, asked = Series.of(training.plan.table), *map(table_of, (training.rows, test))
        places = np.flatnonzero(has_history(asked, table, series) & asked[series.target].notna())
        asked = asked.iloc[places]
        about = yardsticks(Origin.of(series.horizon, table, asked, series).rows(), series)
        return cls(places, cls.of(asked, about, series).about)

    @property
    def weights(self) -> np.ndarray | None:
        return np.asarray(self.about.weight) if "weight" in self.about else None

    @property
    def actual(self) -> np.ndarray:
        return np.asarray(self.about.actual)

    @property
    def origins(self) -> np.ndarray:
        return np.asarray(self.about.origin)

    @property
    def runs(self) -> np.ndarray:
        return np.asarray(self.about.series * (self.origins.max() + 1) + self.origins)

    def scorer(self, predicted: np.ndarray, is_covered: np.ndarray, asked: Evaluate) -> Scorer:
        naive_errors = self.about.naive_error.to_numpy()
        built_in = forecast_scorer(self.actual, predicted, naive_errors, is_covered, self.runs)
        return study_scorer(
            built_in, lambda _: Arguments(self.actual, predicted), self.weights, asked
        )
