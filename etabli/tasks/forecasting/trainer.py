"""The training of one forecaster."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.terminal import say
from etabli.data.series.description import AHEAD, LEFT, Series
from etabli.engine.scoring import keep_only_metric
from etabli.engine.search import Params
from etabli.engine.trained import Trained
from etabli.engine.trainer import Outcome, Split, Trainer
from etabli.metrics.forecasts import DECILES
from etabli.metrics.weighted import score_unweighted
from etabli.models.capabilities import fit_takes
from etabli.models.forecaster import FittedForecaster
from etabli.tasks.forecasting.bands import apply_bands, fit_bands
from etabli.tasks.forecasting.origins import (
    WEIGHT,
    Origin,
    count_steps_back,
    has_history,
    is_forecast_from,
    join_into_table,
    measure_scales,
)
from etabli.tasks.forecasting.scored_rows import Scored, ScoredRows

# For a model that fits each series alone, an origin's series are divided among the workers: into at
# most this many parts, of at least this many series.
MOST_PARTS, FEWEST_IN_A_PART = 32, 20
MOST_SEARCH_ORIGINS = 3


@dataclass
class SeriesTrainer(Trainer):
    """A trainer whose splits are forecast origins.

    An origin is numbered by how many steps it lies before the end of the data. The origin that lies
    one horizon back is that of the test.
    """

    # A cache of the latest origin: its rows, their series' numbers, and the indices and the series'
    # numbers of the rows to forecast.
    _latest: dict[int, tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray]] = field(
        default_factory=dict
    )

    @cached_property
    def series(self) -> Series:
        """Return the description of the study's series."""
        return Series.of(self.training.plan.table)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Return the training rows as one table, with the target and any weights."""
        return join_into_table(self.weighed(self.training.rows))

    def forecaster(self, params: Params) -> Any:
        """Build the forecaster. A plain regressor is wrapped so that it learns from lags."""
        from etabli.estimators.forecasters.base import Forecaster
        from etabli.estimators.forecasters.pooled import RegressorForecaster

        if isinstance(estimator := self.estimator(params), Forecaster):
            return estimator
        return RegressorForecaster(estimator, random_state=self.settings.seed)

    def _is_asked(self, back: int) -> np.ndarray:
        """Return a mask of the test rows, or training rows, that this origin forecasts."""
        if back == self.series.horizon:
            return has_history(self.test, self.table, self.series)
        return is_forecast_from(back, self.table, self.series)

    def _make_origin(self, back: int) -> Origin:
        """Return the origin that lies `back` steps before the end of the data."""
        series, asked = self.series, self.table
        if back == series.horizon:  # test rows keep only the columns that are known in advance
            asked = self.test[[*series.keys, series.time, *series.known, LEFT]]
        return Origin.of(back, self.table, asked[self._is_asked(back)], series)

    def _get_split_rows(self, split: Split) -> pd.DataFrame:
        """Return the histories and the rows to forecast, for the split's series.

        The latest origin's rows are cached, because its parts are processed one after another.
        """
        if (back := split.number or 0) not in self._latest:
            codes = self.series.codes(rows := self._make_origin(back).rows())
            places = np.flatnonzero(self._is_asked(back))
            self._latest = {back: (rows, codes, places, codes[rows[AHEAD] > 0])}
        rows, codes, *_ = self._latest[back]
        return rows[(codes >= split.part.start) & (codes < split.part.stop)] if split.part else rows

    @property
    def _validated_backs(self) -> list[int]:
        """Return how many steps back each origin of the backtest lies, earliest first."""
        return count_steps_back(self.table, self.training.validation.folds, self.series.horizon)

    def splits(self, params: Params) -> list[Split]:
        """List the fits for the test's origin and for the backtest's. The first fit is kept.

        If the model fits each series alone, an origin is divided into parts for the workers.
        """
        splits: list[Split] = []
        for back in (self.series.horizon, *self._validated_backs):
            count = len(np.unique(self.series.codes(self._make_origin(back).asked)))
            step = max(-(-count // MOST_PARTS), FEWEST_IN_A_PART)
            step = step if self.forecaster(params).is_local else max(count, 1)
            for start in range(0, count, step):
                splits.append(Split(back, is_kept=not splits, part=slice(start, start + step)))
        return splits

    def search_splits(self) -> list[Split]:
        """List the origins that score a trial. Raise EtabliError if the series are too short."""
        # These lie between the origins of validation, so that the search can't overfit those.
        half = max(self.series.horizon // 2, 1)
        between = (back + half for back in reversed(self._validated_backs))
        if not (backs := [back for back in between if self._is_asked(back).any()]):
            raise EtabliError(
                "the series are too short for a hyperparameter search. Remove `search` from this "
                "model's settings."
            )
        return [Split(back, is_trial=True) for back in backs[:MOST_SEARCH_ORIGINS]]

    def fit_split(self, params: Params, split: Split) -> FittedForecaster:
        """Fit a forecaster on the history before the split's origin, or on all training rows."""
        model, history = FittedForecaster(self.series, self.forecaster(params)), self.table
        if split.number is not None:
            is_local = model.estimator.is_local
            history = (
                self._get_split_rows(split) if is_local else self._make_origin(split.number).history
            )
        is_weighed = WEIGHT in history and fit_takes(self.estimator(params), "sample_weight")
        weights = history[WEIGHT] if is_weighed else None
        model.fit(history, self.training.plan, self.settings.preprocess, weights)
        return model

    def outcome(self, model: FittedForecaster, split: Split) -> Outcome:
        """Forecast the split's rows. For the test, also count the series that can't be fitted."""
        assert split.number and split.part
        forecasts, failures = model.answered(self._get_split_rows(split))
        is_test, (_, _, places, codes) = (
            split.number == self.series.horizon,
            self._latest[split.number],
        )
        is_in_part = (codes >= split.part.start) & (codes < split.part.stop)
        return Outcome(
            placed={"test" if is_test else "validation": forecasts},
            places=places[is_in_part],
            extra=len(np.unique(codes[is_in_part][failures])) * is_test,
        )

    def trial_score(self, model: FittedForecaster, split: Split) -> float:
        """Return the validation metric of the forecasts from one origin of the search."""
        asked, rows = self._make_origin(split.number or 0).asked, self._get_split_rows(split)
        about = ScoredRows.of(asked, measure_scales(rows, self.series), self.series).about
        predicted = model.outputs(rows)
        quantiles = apply_bands(fit_bands(predicted, about), predicted, about, DECILES)
        evaluate = keep_only_metric(self.metric, self.settings.evaluate)
        scorer = Scored(predicted, about).scorer(quantiles, evaluate)
        return score_unweighted(scorer, len(asked))[str(self.metric)]

    def finish(self, trained: Trained, outcomes: list[Outcome]) -> None:
        """Tell the user how many series the model could not fit for the test, if any."""
        if failures := sum(outcome.extra for outcome in outcomes):
            some = counted(failures, "series", "series")
            say(f"{self.name}: can't fit {some}, so it repeats their last season or value.")
