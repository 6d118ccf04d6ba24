"""The ensemble's weights and each model's prediction intervals, chosen from the backtest."""

from dataclasses import dataclass

import numpy as np

from etabli.engine.ensembles import blend, make_stable_weigher, with_row_weights
from etabli.engine.selection import Choice
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.forecasts import LEVEL
from etabli.metrics.weighted import Scorer, score_unweighted
from etabli.models.catalogue import is_ensemble
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.forecasting.bands import compute_bounds, fit_bands, is_inside
from etabli.tasks.forecasting.scored_rows import ScoredRows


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
    is_covered, origins = np.full(len(predicted), np.nan), np.unique(rows.origins)
    for origin in origins if len(origins) > 1 else ():
        in_origin = rows.origins == origin
        bands = fit_bands((predicted - rows.actual)[~in_origin], rows.about[~in_origin])
        bounds = compute_bounds(predicted[in_origin], rows.about[in_origin], *bands, LEVEL)
        is_covered[in_origin] = is_inside(rows.actual[in_origin], bounds)
    return Validated(predicted, weights, rows.scorer(predicted, is_covered, evaluate))


def make_forecast_choices(
    settings: Settings, training: TrainingSet, trained: dict[str, Trained], metric: str
) -> dict[str, Choice]:
    """Return each model's validation scores, ensemble weights and fitted intervals."""
    rows, models = ScoredRows.of_validation(training), {}
    for name, model in trained.items():
        backtest = score_backtest(name, trained, rows, metric, settings.evaluate)
        conformal, widening = fit_bands(backtest.predicted - rows.actual, rows.about)
        models[name] = Choice(
            kind=model.record["kind"],
            validation={**score_unweighted(backtest.scorer, len(rows.places))},
            weights=backtest.weights,
            conformal=conformal,
            widening=widening,
        )
    return models


def _blend_forecasts(
    trained: dict[str, Trained], rows: ScoredRows, metric: str, rounds: int
) -> tuple[np.ndarray, dict[str, float] | None]:
    """Return the ensemble's backtest forecasts and its members' weights.

    The weights minimise the squared error for RMSE, the absolute error for MAE, and the scaled
    absolute error for any other metric.
    """
    members = {
        n: model.predictions["validation"][rows.places]
        for n, model in trained.items()
        if model.predictions
    }
    errors, power = np.array(list(members.values())) - rows.actual, 2 if metric == "rmse" else 1
    if metric not in ("rmse", "mae"):
        errors = np.nan_to_num(errors / rows.about.naive_error.to_numpy())
    parts = [rows.origins == origin for origin in np.unique(rows.origins)]
    errors = with_row_weights(errors, rows.weights, power)
    return blend(members, parts, make_stable_weigher(errors, parts, rounds, power))
