"""The forecasting task: predicting the next steps of each series from its history."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.dataset import Dataset
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.series.description import LEFT, Series
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.measurements import Groups
from etabli.engine.preparation import Prepared
from etabli.engine.scoring import keep_only_metric
from etabli.engine.selection import Choice
from etabli.engine.task import Finished, Task
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.forecasts import OF_RESIDUALS
from etabli.metrics.weighted import Scorer
from etabli.models.catalogue import is_ensemble, portfolio
from etabli.models.factory import import_model_class
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.forecasting.bands import make_forecast_columns
from etabli.tasks.forecasting.evaluation import evaluate_forecasts, score_forecasts
from etabli.tasks.forecasting.preparation import choose_fold_count, prepare_series
from etabli.tasks.forecasting.scored_rows import Scored, ScoredRows
from etabli.tasks.forecasting.selection import make_forecast_choices, score_backtest
from etabli.tasks.forecasting.trainer import SeriesTrainer


class Forecasting(Task):
    """The task `forecasting`, which is validated by a backtest from several origins."""

    name = "forecasting"
    target_type = "number"
    modality = "series"
    trainer = SeriesTrainer
    ranked_by = (inputs.Forecasts,)
    headline_metrics = ("mase", "rmse", "wape", "bias", "coverage", "median_mase")

    @property
    def ranking_metrics(self) -> list[str]:
        """List the choices for validation.metric, which include RMSE and MAE."""
        return [*super().ranking_metrics, *OF_RESIDUALS]

    def ranking_metric(self, settings: Settings, plan: Plan) -> str | None:
        """Return validation.metric. The default is MASE, or RMSE where medians would be too low."""
        return settings.validation.metric or Series.of(plan.table).default_metric

    def check_settings(self, settings: Settings) -> None:
        """Refuse totals of series that are tested on different periods."""
        if settings.data.totals and settings.split.origins != "shared":
            raise EtabliError(
                "data.totals can't be used with split.origins: each_series, since a total needs "
                "all its series on the same periods. Remove one."
            )

    def metrics(self, settings: Settings) -> list[str]:
        """List every metric that a criterion may name, including RMSE and MAE."""
        return [*super().metrics(settings), *OF_RESIDUALS]

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Refuse a model that lacks its library, has invalid parameters, or can't forecast."""
        from sklearn.base import RegressorMixin

        from etabli.estimators.forecasters.base import Forecaster

        model = settings.models[name]
        super().check_model(name, settings, training)
        if not is_ensemble(model.kind) and not issubclass(
            import_model_class(model, self.name), Forecaster | RegressorMixin
        ):
            raise EtabliError(
                f"models.{name}.kind: {model.kind} is neither a regressor nor a "
                f"{Forecaster.__module__}.Forecaster. Name a scikit-learn regressor, or a subclass "
                "of Forecaster."
            )

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """List the models that `etabli init` writes, without the slow ones if fits are many."""
        series = Series.of(plan.table)
        train = dataset.rows[dataset.rows[LEFT] >= series.horizon]
        fits = (series.codes(train).max() + 1) * (choose_fold_count(train, series) + 1)
        has_plan = bool(series.keys and series.known)
        return portfolio.propose_forecasting_kinds(
            fits, len(train), series.is_intermittent, has_plan
        )

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        """Suit the models in `params` to demand that is often zero, and to a large backtest."""
        series = Series.of(plan.table)
        portfolio.suit_to_demand(params["models"], series.needs_means, series.is_intermittent)
        cases = rows * series.horizon
        portfolio.limit_cases(params["models"], cases, params["validation"]["folds"])

    def propose_validation(self, params: dict[str, Any], dataset: Dataset) -> None:
        """Set validation.folds in `params` to a number of origins that suits the series."""
        series = Series.of(dataset.schema)
        train = dataset.rows[dataset.rows[LEFT] >= series.horizon]
        params["validation"]["folds"] = choose_fold_count(train, series) if len(train) else 2

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        """Split off the test, lay out the backtest, and give each column its role."""
        return prepare_series(dataset, settings)

    def further_inputs(self, name: str, settings: Settings, plan: Plan) -> list[str]:
        """Return the column LEFT, which every model needs although it is not a feature."""
        return [LEFT]

    def choices(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> tuple[dict[str, Choice], list[str]]:
        """Return each model's validation scores, ensemble weights and prediction intervals."""
        metric = str(self.ranking_metric(settings, training.plan))
        return make_forecast_choices(settings, training, trained, metric), []

    def validation_scorer(self, finished: Finished) -> tuple[Scorer, Rows]:
        """Return a scorer of the best model's backtest, and its rows in groups by origin."""
        selection, scored = finished.selection, ScoredRows.of_validation(finished.training)
        evaluate = keep_only_metric(metric := str(selection.metric), finished.settings.evaluate)
        backtest = score_backtest(selection.best, finished.trained, scored, metric, evaluate)
        rows = replace(finished.training.rows[scored.places], groups=scored.origins)
        return backtest.scorer, rows

    def evaluate(self, finished: Finished) -> Evaluation:
        """Score every model's forecasts of the test."""
        return evaluate_forecasts(finished, self.headline(finished.settings))

    def scorer(
        self,
        plan: Plan,
        choice: Choice,
        rows: Rows,
        outputs: np.ndarray,
        asked: Evaluate,
        groups: Groups | None = None,
    ) -> Scorer:
        """Return a scorer of forecasts. `rows.others` must have the form of `ScoredRows.about`."""
        return score_forecasts(choice, Scored(outputs, rows.others), asked)

    def predictions(self, finished: Finished, name: str, part: str) -> pd.DataFrame:
        """Return a model's "validation" or "test" forecasts, with true values and intervals."""
        training, trained, selection = finished.training, finished.trained, finished.selection
        if part == "validation":
            rows, source = ScoredRows.of_validation(training), training.rows
            predicted = score_backtest(
                name, trained, rows, str(selection.metric), Evaluate()
            ).predicted
        else:
            rows, source = ScoredRows.of_test(training, finished.test), finished.test
            predicted = selection.saved(name, trained, "test")[rows.places]
        columns = {"actual": rows.actual} | make_forecast_columns(
            selection.models[name], predicted, rows.about
        )
        features = source.features.iloc[rows.places]
        table = Series.of(training.plan.table).named(features, columns)
        return table.set_axis(features.index.rename("line"))
