"""The ensemble's weights, each model's intervals and the best model, from validation's origins."""

from dataclasses import dataclass

import numpy as np

from etabli.engine.ensembles import blend, steadied, with_row_weights
from etabli.engine.selection import Choice
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.forecasts import LEVEL
from etabli.metrics.weighted import Scorer, unweighted
from etabli.models.catalogue import is_ensemble
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.forecasting.bands import bounds_of, fit_bands, is_inside
from etabli.tasks.forecasting.scored_rows import ScoredRows


@dataclass
class Validated:
    """One model in validation. What is chosen for it is tried on origins that had no say."""

    predicted: np.ndarray
    weights: dict[str, float] | None
    scorer: Scorer


def validated(
    name: str, trained: dict[str, Trained], rows: ScoredRows, metric: str, asked: Evaluate
) -> Validated:
    if is_ensemble(trained[name].record["kind"]):
        predicted, weights = _blended(
            trained, rows, metric, trained[name].record["params"]["rounds"]
        )
    else:
        predicted, weights = trained[name].predictions["validation"][rows.places], None
    is_covered, origins = np.full(len(predicted), np.nan), np.unique(rows.origins)
    for origin in origins if len(origins) > 1 else ():
        own = rows.origins == origin
        bands = fit_bands((predicted - rows.actual)[~own], rows.about[~own])
        bounds = bounds_of(predicted[own], rows.about[own], *bands, LEVEL)
        is_covered[own] = is_inside(rows.actual[own], bounds)
    return Validated(predicted, weights, rows.scorer(predicted, is_covered, asked))


def forecast_choices(
    settings: Settings, training: TrainingSet, trained: dict[str, Trained], metric: str
) -> dict[str, Choice]:
    rows, models = ScoredRows.of_validation(training), {}
    for name, one in trained.items():
        own = validated(name, trained, rows, metric, settings.evaluate)
        conformal, widening = fit_bands(own.predicted - rows.actual, rows.about)
        models[name] = Choice(
            kind=one.record["kind"],
            validation={**unweighted(own.scorer, len(rows.places))},
            weights=own.weights,
            conformal=conformal,
            widening=widening,
        )
    return models


def _blended(
    trained: dict[str, Trained], rows: ScoredRows, metric: str, rounds: int
) -> tuple[np.ndarray, dict[str, float] | None]:
    members = {
        n: m.predictions["validation"][rows.places] for n, m in trained.items() if m.predictions
    }
    errors, power = np.array(list(members.values())) - rows.actual, 2 if metric == "rmse" else 1
    if metric not in ("rmse", "mae"):
        errors = np.nan_to_num(errors / rows.about.naive_error.to_numpy())
    parts = [rows.origins == origin for origin in np.unique(rows.origins)]
    errors = with_row_weights(errors, rows.weights, power)
    return blend(members, parts, steadied(errors, parts, rounds, power))
