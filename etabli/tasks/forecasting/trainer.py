"""Training one forecaster: an optional search, a forecast from each origin, and the last fit."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.pickles import ModelFiles, dump
from etabli.core.terminal import progress, say, warn
from etabli.data.plan import Plan
from etabli.data.series.description import LEFT, Series
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.search import Params, search
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.estimators.forecasters.base import Forecaster
from etabli.estimators.forecasters.pooled import RegressorForecaster
from etabli.execution import workers_for
from etabli.metrics.forecasts import forecast_scorer
from etabli.metrics.weighted import unweighted
from etabli.models.catalogue import CATALOGUE
from etabli.models.factory import build, kind_of, params_of, space_of
from etabli.models.forecaster import FittedForecaster
from etabli.settings.sections import Settings
from etabli.tasks.forecasting.origins import (
    Origin,
    has_history,
    is_forecast_from,
    steps_back,
    table_of,
    yardsticks,
)

MOST_PARTS, FEWEST_IN_A_PART = 32, 20  # of an origin's series, for a model that takes each alone
MOST_SEARCH_ORIGINS = 3

Order = tuple[Params, int, slice]  # what to fit, how far back the origin lies, and which series


@dataclass
class Answer:
    forecasts: np.ndarray
    failures: int
    files: ModelFiles | None
    warnings: list[str]


@dataclass
class SeriesTrainer:
    """All that a worker needs. `test` has no target, and no column that is seen only later."""

    name: str
    settings: Settings
    plan: Plan
    table: pd.DataFrame
    test: pd.DataFrame
    _latest: dict[int, tuple[pd.DataFrame, np.ndarray]] = field(default_factory=dict)

    @cached_property
    def series(self) -> Series:
        return Series.of(self.plan.table)

    @property
    def path(self) -> str:
        return kind_of(self.settings.models[self.name], self.plan.task).estimators[self.plan.task]

    def estimator(self, params: Params) -> Any:
        return build(self.path, params, {"random_state": self.settings.seed})

    def forecaster(self, params: Params) -> Forecaster:
        if isinstance(own := self.estimator(params), Forecaster):
            return own
        return RegressorForecaster(own, random_state=self.settings.seed)

    def fit(self, params: Params, history: pd.DataFrame) -> FittedForecaster:
        model = FittedForecaster(self.series, self.forecaster(params))
        model.fit(history, self.plan, self.settings.preprocess)
        return model

    def files(self, model: FittedForecaster) -> ModelFiles:
        return dump(model, self.settings.models[self.name].kind in CATALOGUE)

    def is_asked(self, back: int) -> np.ndarray:
        if back == self.series.horizon:
            return has_history(self.test, self.table, self.series)
        return is_forecast_from(back, self.table, self.series)

    def origin(self, back: int) -> Origin:
        source = self.test if back == self.series.horizon else self.table
        return Origin.of(back, self.table, source[self.is_asked(back)], self.series)

    def rows(self, back: int, part: slice) -> pd.DataFrame:
        """Of some series. An origin's are kept, since its parts come one after another."""
        if back not in self._latest:
            rows = self.origin(back).rows()
            self._latest = {back: (rows, self.series.codes(rows))}
        rows, codes = self._latest[back]
        return rows[(codes >= part.start) & (codes < part.stop)]

    def orders(self, params: Params, back: int) -> list[Order]:
        if not (count := len(np.unique(self.series.codes(self.origin(back).asked)))):
            return []
        step = (
            max(-(-count // MOST_PARTS), FEWEST_IN_A_PART)
            if self.forecaster(params).is_local
            else count
        )
        return [(params, back, slice(start, start + step)) for start in range(0, count, step)]


def train_forecaster(
    name: str, settings: Settings, training: TrainingSet, test: pd.DataFrame, metric: str
) -> Trained:
    series, model = Series.of(training.plan.table), settings.models[name]
    told = test[[*series.keys, series.time, *series.known, LEFT]]
    trainer = SeriesTrainer(name, settings, training.plan, table_of(training.rows), told)
    params, folds = params_of(model, settings.task), training.validation.folds
    backs = [series.horizon, *steps_back(trainer.table, folds, series.horizon)]
    record: dict[str, Any] = {}
    with workers_for(trainer, settings.compute) as workers:
        if model.search:
            # Between the origins that score it, so that the search can't fit itself to those.
            between = (back + max(series.horizon // 2, 1) for back in reversed(backs[1:]))
            tried = [back for back in between if trainer.is_asked(back).any()][:MOST_SEARCH_ORIGINS]
            if not tried:
                raise EtabliError("the series are too short for a search. Remove it.")
            found = record["search"] = search(
                name,
                space_of(model, settings.task),
                trainer.estimator(params).get_params(),
                model.search.trials,
                len(tried),
                lambda trials, n: list(
                    workers.map(_try, [(params | one, tried[n], metric) for one in trials])
                ),
                metric,
                settings.seed,
            )
            params |= found["trials"][found["best"]]["params"]
        orders = [order for back in backs for order in trainer.orders(params, back)]
        answers = list(progress(workers.map(_answer, orders), len(orders), f"{name}: origins"))

    for message in dict.fromkeys(one for answer in answers for one in answer.warnings):
        warn(f"{name}: {message}")
    tested, validated = np.full(len(test), np.nan), np.full(len(training.rows), np.nan)
    for back in backs:
        own = [one for one, order in zip(answers, orders, strict=True) if order[1] == back]
        whole = tested if back == series.horizon else validated
        whole[trainer.is_asked(back)] = np.concatenate([[], *(one.forecasts for one in own)])
        if back == series.horizon and (failures := sum(one.failures for one in own)):
            some = counted(failures, "series", "series")
            say(f"{name}: it can't fit {some}, for which the last season stands in.")
    record = {"kind": model.kind, "estimator": trainer.path, "params": params} | record
    assert answers[0].files
    return Trained(record, {"test": tested, "validation": validated}, [answers[0].files])


def refit_forecaster(
    name: str, settings: Settings, plan: Plan, table: pd.DataFrame, record: dict[str, Any]
) -> Trained:
    trainer = SeriesTrainer(name, settings, plan, table, table[:0])
    with guarded_fit(settings.seed):
        files = trainer.files(trainer.fit(record["params"], table))
    return Trained({key: record[key] for key in ("kind", "estimator", "params")}, files=[files])


def _answer(trainer: SeriesTrainer, order: Order) -> Answer:
    params, back, part = order
    rows, is_local = trainer.rows(back, part), trainer.forecaster(params).is_local
    with guarded_fit(trainer.settings.seed) as warnings:
        model = trainer.fit(params, rows if is_local else trainer.origin(back).history)
        files = trainer.files(model) if back == trainer.series.horizon and not part.start else None
        forecasts, failures = model.answered(rows)
    return Answer(forecasts, failures, files, warnings)


def _try(trainer: SeriesTrainer, order: tuple[Params, int, str]) -> float | str:
    params, back, metric = order
    origin, series = trainer.origin(back), trainer.series
    every = slice(0, len(origin.asked))
    try:
        forecasts = _answer(trainer, (params, back, every)).forecasts
    except EtabliError as error:
        return str(error)
    actual = origin.asked[series.target].to_numpy()
    about = yardsticks(trainer.rows(back, every), series)
    naive_errors, runs = about.naive_error.to_numpy(), series.codes(origin.asked)
    scorer = forecast_scorer(actual, forecasts, naive_errors, actual * np.nan, runs)
    return unweighted(scorer, len(actual))[metric]
