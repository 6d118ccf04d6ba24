"""The rows on which forecasts are scored, with all that scoring needs except the forecasts."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.rows import Rows
from etabli.data.series.description import LEFT, Series
from etabli.engine.scoring import Arguments, build_study_scorer
from etabli.engine.training_set import TrainingSet
from etabli.metrics.forecasts import make_forecast_scorer
from etabli.metrics.weighted import Scorer
from etabli.settings.sections import Evaluate
from etabli.tasks.forecasting.new_series import forecast_new_series
from etabli.tasks.forecasting.origins import (
    WEIGHT,
    Origin,
    count_steps_back,
    has_history,
    is_within_horizon,
    join_into_table,
    measure_scales,
)
from etabli.tasks.forecasting.totals import Totals


class Scored(NamedTuple):
    """Forecasts, and a table with a line for each as in `ScoredRows.about`."""

    predicted: np.ndarray
    about: pd.DataFrame

    def scorer(self, quantiles: np.ndarray, asked: Evaluate) -> Scorer:
        """Return a scorer with the user's metrics and the row weights. `quantiles` are deciles."""
        predicted, about = self
        actual, naive_errors = about.actual.to_numpy(), about.naive_error.to_numpy()
        built_in = make_forecast_scorer(
            actual, predicted, naive_errors, quantiles, about.run.to_numpy()
        )
        weights = np.asarray(about.weight) if "weight" in about else None
        return build_study_scorer(built_in, lambda _: Arguments(actual, predicted), weights, asked)


@dataclass
class ScoredRows:
    """The rows that are scored in the backtest or in the test.

    `about` has a line for each row that the models forecast: the columns of `measure_scales`, its
    `actual` value, the numbers of its `series` and `origin`, and any `weight`.
    """

    places: np.ndarray  # their indices among the training rows, or among the test rows
    about: pd.DataFrame
    # The same for the series with no history, with the `prediction` that every model shares.
    new: pd.DataFrame = field(default_factory=pd.DataFrame)
    totals: Totals | None = None  # of the lines of `about`, followed by those of `new`

    @classmethod
    def of(cls, asked: pd.DataFrame, about: pd.DataFrame, series: Series, origin: int = 0) -> Self:
        """Describe the rows that are forecast from one origin. `about` has their series' scales."""
        columns = {"actual": series.target} | ({"weight": WEIGHT} if WEIGHT in asked else {})
        about = about.assign(**{key: asked[name].to_numpy() for key, name in columns.items()})
        return cls(np.arange(len(asked)), about.assign(series=series.codes(asked), origin=origin))

    @classmethod
    def _of_origin(
        cls, back: int, table: pd.DataFrame, later: pd.DataFrame, places: np.ndarray, series: Series
    ) -> Self:
        """Describe the rows of `later` after one origin. The models forecast those at `places`."""
        origin, asked = Origin.of(back, table, later.iloc[places], series), later.iloc[places]
        about = cls.of(asked, measure_scales(origin.rows(), series), series).about
        rows = cls(places, about.assign(series=series.codes(later)[places]))
        if series.origins != "shared":
            return rows
        is_new = is_within_horizon(back, later, series) & ~has_history(
            later, origin.history, series
        )
        if len(new := later[is_new]):
            rows.new = cls.of(new, forecast_new_series(new, origin.history, series), series).about
        if series.totals:
            step = int(series.steps(asked[:1])[0] + asked[LEFT].iloc[0]) - back
            rows.totals = Totals.of(pd.concat([asked, new]), origin.history, step, series)
        return rows

    @classmethod
    def of_validation(cls, training: TrainingSet) -> Self:
        """Describe the training rows that the backtest scores, over all its origins."""
        series, table = Series.of(training.plan.table), join_into_table(training.rows)
        folds = training.validation.folds
        parts = [
            cls._of_origin(back, table, table, np.flatnonzero(folds.number == fold), series)
            for fold, back in enumerate(count_steps_back(table, folds, series.horizon))
        ]
        places = np.concatenate([part.places for part in parts])
        order = np.argsort(places)
        rows = cls(places[order], _join_origins([part.about for part in parts]).iloc[order])
        rows.new = _join_origins([part.new for part in parts])
        if totals := [part.totals for part in parts if part.totals]:
            # The columns of all origins are put in the order of `about`, followed by `new`.
            is_new = np.concatenate(
                [np.arange(len(part.about) + len(part.new)) >= len(part.about) for part in parts]
            )
            columns = np.append(np.flatnonzero(~is_new)[order], np.flatnonzero(is_new))
            members = sparse.block_diag([part.members for part in totals], format="csr")
            labels = pd.concat([part.labels for part in totals], ignore_index=True)
            rows.totals = Totals(
                labels, _join_origins([part.about for part in totals]), members[:, columns]
            )
        return rows._with_launches_known(series)

    @classmethod
    def of_test(cls, training: TrainingSet, test: Rows) -> Self:
        """Describe the test rows that have a value."""
        series = Series.of(training.plan.table)
        table, later = map(join_into_table, (training.rows, test))
        places = np.flatnonzero(has_history(later, table, series) & later[series.target].notna())
        return cls._of_origin(series.horizon, table, later, places, series)._with_launches_known(
            series
        )

    def _with_launches_known(self, series: Series) -> Self:
        """Mark whether a forecast of totals would have known of the new series.

        A study with known covariates forecasts from a plan, which lists them. Without a plan, the
        totals' errors must include what they sold unannounced.
        """
        return replace(self, new=self.new.assign(is_planned=bool(series.known)))

    def with_new(self, predicted: np.ndarray) -> Scored:
        """Return a model's forecasts of these rows, followed by those of the new series."""
        if self.new.empty:
            return Scored(predicted, self.about)
        new = self.new.assign(run=-1 - self.new.run)
        about = pd.concat([self.about, new[list(self.about)]], ignore_index=True)
        return Scored(np.append(predicted, new.prediction), about)

    def summed(self, predicted: np.ndarray) -> Scored:
        """Return the totals of a model's forecasts of these rows."""
        assert self.totals
        actual = self.with_new(predicted).about.actual.to_numpy()
        spreads = np.zeros(len(predicted))
        if len(self.new):
            spreads = np.append(spreads, self.new.spread * self.new.is_planned)
            predicted = np.append(predicted, self.new.prediction * self.new.is_planned)
        about = self.totals.widened(spreads).assign(actual=self.totals.add_up(actual))
        return Scored(self.totals.add_up(predicted), about)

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


def _join_origins(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Join one table for each origin. Each line gets its `origin`, and each run its own number."""
    parts = [
        table.assign(origin=number, run=table.run * len(tables) + number)
        for number, table in enumerate(tables)
        if len(table)
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
