"""Forecasting: the next steps of each series, from its history."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, located
from etabli.core.extras import require_extra
from etabli.core.terminal import say
from etabli.data.dataset import Dataset
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.series.description import LEFT, Series
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.preparation import Prepared
from etabli.engine.selection import Choice, Selection
from etabli.engine.task import Task
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.forecasts import OF_RESIDUALS
from etabli.metrics.registry import METRICS, names_for
from etabli.models.catalogue import is_ensemble
from etabli.models.factory import class_of, kind_of, params_of
from etabli.settings.sections import Preprocess, Settings, Split
from etabli.tasks.forecasting.evaluation import answers_of, evaluate_forecasts
from etabli.tasks.forecasting.preparation import prepare_series, usual_folds
from etabli.tasks.forecasting.scored_rows import ScoredRows
from etabli.tasks.forecasting.selection import select_forecaster, validated

# For `etabli init` to write a kind. One takes about 0.05, 0.01 and 0.4 seconds.
MOST_FITS = {"ets": 10_000, "theta": 50_000, "arima": 120}
CASES_OF_ALL_FITS = 1_200_000  # of boosting


class Forecasting(Task):
    name = "forecasting"
    target_type = "number"
    modality = "series"
    draws_test = False
    ranked_by = (inputs.Forecasts,)
    headline_metrics = ("mase", "median_mase", "rmse", "coverage")

    @property
    def ranking_metrics(self) -> list[str]:
        return [name for name in self._metrics if METRICS[name].ranks]

    def metrics(self, settings: Settings) -> list[str]:
        return self._metrics

    @property
    def _metrics(self) -> list[str]:
        return [*names_for(*self.ranked_by), *OF_RESIDUALS]

    def check_data(self, settings: Settings) -> None:
        split = settings.split
        by_horizon: dict[str, object] = {
            "split.test_size": split.test_size != Split().test_size,
            "split.test_path": split.test_path,
            "split.method": split.method != "random",
            "split.duplicates": split.duplicates != "anywhere",
            "validation.holdout": settings.validation.holdout,
        }
        for key in filter(by_horizon.get, by_horizon):
            raise EtabliError(
                f"{key}: a forecast's test is the last split.horizon steps of each series, and "
                "validation rolls back from there. Remove it."
            )
        naming = {"split.group": split.group, "data.id": settings.data.id}
        for key in filter(naming.get, naming):
            raise EtabliError(f"{key}: name the columns that tell series apart in data.series.")
        unused: dict[str, object] = {
            "data.positive": settings.data.positive,
            "preprocess.reduce": settings.preprocess.reduce,
            "preprocess.scale": settings.preprocess.scale != Preprocess().scale,
        }
        for name, one in settings.models.items():
            unused |= {f"models.{name}.{key}": getattr(one, key) for key in ("bagging", "max_rows")}
        for key in filter(unused.get, unused):
            raise EtabliError(f"{key}: this does not apply to forecasting. Remove it.")
        super().check_data(settings)

    def check_model(self, name: str, settings: Settings) -> None:
        from sklearn.base import RegressorMixin

        from etabli.estimators.forecasters.base import Forecaster

        model = settings.models[name]
        if extra := kind_of(model, self.name).extra:
            with located(f"models.{name}.kind"):
                require_extra(extra[0], model.kind, extra[1])
        super().check_model(name, settings)
        if not is_ensemble(model.kind) and not issubclass(
            class_of(model, self.name), Forecaster | RegressorMixin
        ):
            raise EtabliError(
                f"models.{name}.kind: {model.kind} is neither a regressor nor a "
                f"{Forecaster.__module__}.Forecaster."
            )

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        series = Series.of(plan.table)
        train = dataset.rows[dataset.rows[LEFT] >= series.horizon]
        fits = (series.codes(train).max() + 1) * (usual_folds(train, series) + 1)
        local = [kind for kind, most in MOST_FITS.items() if fits <= most]
        if not find_spec("statsforecast"):
            say('ETS, Theta and ARIMA are left out. They need: pip install ".[forecasting]"')
            local = []
        return ["baseline", *local, "linear_regression", "gradient_boosting", "ensemble"]

    def propose(self, params: dict[str, Any], plan: Plan, rows: int) -> None:
        params["preprocess"].pop("scale")
        # More origins, each with fewer cases, take the same time.
        cases = CASES_OF_ALL_FITS // (params["validation"]["folds"] + 1) // 1_000 * 1_000
        if rows * Series.of(plan.table).horizon <= cases:
            return
        for model in params["models"].values():
            if model["kind"] == "gradient_boosting":
                model["params"]["max_cases"] = min(cases, CASES_OF_ALL_FITS // 4)

    def propose_validation(self, params: dict[str, Any], dataset: Dataset) -> None:
        series = Series.of(dataset.schema)
        train = dataset.rows[dataset.rows[LEFT] >= series.horizon]
        params["validation"]["folds"] = usual_folds(train, series) if len(train) else 2

    def prepare(self, dataset: Dataset, settings: Settings) -> Prepared:
        return prepare_series(dataset, settings)

    def further_inputs(self, name: str, settings: Settings, plan: Plan) -> list[str]:
        return [LEFT]

    def train(
        self,
        name: str,
        settings: Settings,
        training: TrainingSet,
        encoder: Any,
        test: pd.DataFrame,
    ) -> Trained:
        from etabli.tasks.forecasting.trainer import train_forecaster

        model = settings.models[name]
        if is_ensemble(model.kind):  # only its recipe: `select` weighs the members
            return Trained({"kind": model.kind, "params": params_of(model, self.name)})
        metric = str(self.ranking_metric(settings, training.plan))
        return train_forecaster(name, settings, training, test, metric)

    def select(
        self, settings: Settings, training: TrainingSet, trained: dict[str, Trained]
    ) -> Selection:
        metric = str(self.ranking_metric(settings, training.plan))
        return select_forecaster(settings, training, trained, metric)

    def evaluate(
        self,
        settings: Settings,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        test: Rows,
    ) -> Evaluation:
        headline = list(self.headline_metrics)
        return evaluate_forecasts(settings, training, trained, selection, test, headline)

    def scored_table(
        self,
        training: TrainingSet,
        trained: dict[str, Trained],
        selection: Selection,
        name: str,
        test: Rows | None,
    ) -> pd.DataFrame:
        if test is None:
            rows, source = ScoredRows.of_validation(training), training.rows
            predicted = validated(name, trained, rows, str(selection.metric)).predicted
        else:
            rows, source = ScoredRows.of_test(training, test), test
            predicted = selection.saved(name, trained, "test")[rows.places]
        answers = {"actual": rows.actual} | answers_of(name, selection, predicted, rows.about)
        features = source.features.iloc[rows.places]
        table = Series.of(training.plan.table).named(features, answers)
        return table.set_axis(features.index.rename("line"))

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {"prediction": outputs}

    def refit(
        self,
        settings: Settings,
        training: TrainingSet,
        table: pd.DataFrame,
        records: dict[str, dict[str, Any]],
    ) -> tuple[dict[str, Trained], int]:
        from etabli.tasks.forecasting.trainer import refit_forecaster

        plan = training.plan
        models = {n: refit_forecaster(n, settings, plan, table, one) for n, one in records.items()}
        return models, int(table[plan.target.name].count())
