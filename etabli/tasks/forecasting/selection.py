"""The ensemble's weights and each model's prediction intervals, chosen from the backtest."""

from dataclasses import dataclass

import numpy as np

from etabli.engine.ensembles import blend, make_stable_weigher, with_row_weights
from etabli.engine.scoring import score_by_label
from etabli.engine.selection import Choice
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.forecasts import DECILES
from etabli.metrics.weighted import Scorer, score_unweighted
from etabli.models.catalogue import is_ensemble
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.forecasting.bands import Subject, apply_bands, fit_bands
from etabli.tasks.forecasting.scored_rows import Scored, ScoredRows

MONITORED = ("bias", "wape", "mase")  # the metrics whose variation between origins is kept


@dataclass
class Validated:
    """One model's forecasts in the backtest, its weights if it is an ensemble, and its scorer.

    Weights and intervals are scored on origins that were not used to choose them.
    """

    predicted: np.ndarray
    weights: dict[str, float] | None
    scorer: Scorer


def score_backtest(
    name: str, trained: dict[str, Trained], rows: ScoredRows, metric: str, evaluate: Evaluate
) -> Validated:
    """Return a model's backtest forecasts, with a scorer of them.

    Each origin's coverage is measured with intervals that are fitted on the other origins.
    """
    if is_ensemble(trained[name].record["kind"]):
        predicted, weights = _blend_forecasts(
            trained, rows, metric, trained[name].record["params"]["rounds"]
        )
    else:
        predicted, weights = trained[name].predictions["validation"][rows.places], None
    quantiles, origins = np.full((len(predicted), len(DECILES)), np.nan), np.unique(rows.origins)
    for origin in origins if len(origins) > 1 or metric == "pinball" else ():
        is_held = rows.origins == origin
        is_fitted = ~is_held if len(origins) > 1 else is_held
        bands = fit_bands(predicted[is_fitted], rows.about[is_fitted])
        quantiles[is_held] = apply_bands(bands, predicted[is_held], rows.about[is_held], DECILES)
    return Validated(predicted, weights, Scored(predicted, rows.about).scorer(quantiles, evaluate))


def make_forecast_choices(
    settings: Settings, training: TrainingSet, trained: dict[str, Trained], metric: str
) -> dict[str, Choice]:
    """Return each model's validation scores, ensemble weights and fitted bands."""
    rows, models = ScoredRows.of_validation(training), {}
    for name, model in trained.items():
        backtest = score_backtest(name, trained, rows, metric, settings.evaluate)
        scored = {False: rows.with_new(backtest.predicted)}
        scored |= {True: rows.summed(backtest.predicted)} if rows.totals else {}
        subjects = [Subject(of_totals, is_sum) for of_totals in scored for is_sum in (False, True)]
        by_origin = score_by_label(rows.origins, backtest.scorer)[list(MONITORED)]
        models[name] = Choice(
            kind=model.record["kind"],
            validation={**score_unweighted(backtest.scorer, len(rows.places))},
            weights=backtest.weights,
            bands={s.name: fit_bands(*scored[s.of_totals], s) for s in subjects},
            by_origin={str(key): list(scores) for key, scores in by_origin.items()},
        )
    return models


def _blend_forecasts(
    trained: dict[str, Trained], rows: ScoredRows, metric: str, rounds: int
) -> tuple[np.ndarray, dict[str, float] | None]:
    """Return the ensemble's backtest forecasts and its members' weights.

    The weights minimise the squared error for RMSE, the absolute error for MAE, WAPE and the
    pinball loss, and the scaled absolute error for any other metric.
    """
    members = {
        n: model.predictions["validation"][rows.places]
        for n, model in trained.items()
        if model.predictions
    }
    errors, power = np.array(list(members.values())) - rows.actual, 2 if metric == "rmse" else 1
    if metric not in ("rmse", "mae", "wape", "pinball"):
        errors = np.nan_to_num(errors / rows.about.naive_error.to_numpy())
    parts = [rows.origins == origin for origin in np.unique(rows.origins)]
    errors = with_row_weights(errors, rows.weights, power)
    return blend(members, parts, make_stable_weigher(errors, parts, rounds, power))
