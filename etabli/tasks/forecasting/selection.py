"""The ensemble's weights, each model's intervals and the best model, from validation's origins."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from etabli.engine.leaderboard import choose_best
from etabli.engine.selection import Choice, Selection
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.ensemble_weights import error_products, greedy_absolute_weights, greedy_weights
from etabli.metrics.forecasts import LEVEL
from etabli.metrics.weighted import Scorer, unweighted
from etabli.models.catalogue import is_ensemble
from etabli.settings.sections import Settings
from etabli.tasks.forecasting.bands import bounds_of, fit_bands, is_inside
from etabli.tasks.forecasting.scored_rows import ScoredRows

NEARLY_BEST = 1.15  # times the least error
LEAST_WEIGHT = 0.05  # a lighter member would cost its time, and change little


@dataclass
class Validated:
    """One model in validation. What is chosen for it is tried on origins that had no say."""

    predicted: np.ndarray
    weights: dict[str, float] | None
    scorer: Scorer


def validated(name: str, trained: dict[str, Trained], rows: ScoredRows, metric: str) -> Validated:
    if is_ensemble(trained[name].record["kind"]):
        members = {
            other: one.predictions["validation"][rows.places]
            for other, one in trained.items()
            if one.predictions
        }
        predicted, weights = _blended(
            members, rows, metric, trained[name].record["params"]["rounds"]
        )
    else:
        predicted, weights = trained[name].predictions["validation"][rows.places], None
    is_covered, origins = np.full(len(predicted), np.nan), np.unique(rows.origins)
    for origin in origins if len(origins) > 1 else ():
        own = rows.origins == origin
        bands = fit_bands((predicted - rows.actual)[~own], rows.about[~own])
        bounds = bounds_of(predicted[own], rows.about[own], *bands, LEVEL)
        is_covered[own] = is_inside(rows.actual[own], bounds)
    return Validated(predicted, weights, rows.scorer(predicted, is_covered))


def select_forecaster(
    settings: Settings, training: TrainingSet, trained: dict[str, Trained], metric: str
) -> Selection:
    rows, models = ScoredRows.of_validation(training), {}
    for name, one in trained.items():
        own = validated(name, trained, rows, metric)
        conformal, widening = fit_bands(own.predicted - rows.actual, rows.about)
        models[name] = Choice(
            kind=one.record["kind"],
            validation={**unweighted(own.scorer, len(rows.places))},
            weights=own.weights,
            conformal=conformal,
            widening=widening,
        )
    best, warnings = choose_best(models, metric, settings.evaluate.require)
    return Selection(metric=metric, best=best, models=models, warnings=warnings, plan=training.plan)


def _blended(
    members: dict[str, np.ndarray], rows: ScoredRows, metric: str, rounds: int
) -> tuple[np.ndarray, dict[str, float]]:
    """The forecasts, each origin's by weights from the others; and the weights from all."""
    answers, origins = np.array(list(members.values())), np.unique(rows.origins)
    errors, power = answers - rows.actual, 2 if metric == "rmse" else 1
    if metric not in ("rmse", "mae"):
        errors = np.nan_to_num(errors / rows.about.naive_error.to_numpy())
    each = np.array(
        [_best_weights(errors[:, rows.origins == one], power, rounds) for one in origins]
    )

    def weights_from(chosen: np.ndarray) -> np.ndarray:
        """The best weights swing from origin to origin, so half goes evenly to the good models."""
        if not chosen.any():
            return np.full(len(members), 1 / len(members))
        own = np.abs(errors[:, np.isin(rows.origins, origins[chosen])])
        losses = (own**power).mean(axis=1) ** (1 / power)
        is_good = losses <= NEARLY_BEST * losses.min()
        return _pruned(each[chosen].mean(axis=0) + is_good / is_good.sum())

    predicted = np.empty(len(rows.places))
    for origin in origins:
        own = rows.origins == origin
        predicted[own] = weights_from(origins != origin) @ answers[:, own]
    weights = pd.Series(weights_from(origins >= 0), list(members))
    return predicted, weights[weights > 0].to_dict()


def _best_weights(errors: np.ndarray, power: int, rounds: int) -> np.ndarray:
    if power == 2:
        return greedy_weights(error_products(errors), rounds)
    return greedy_absolute_weights(errors, rounds)


def _pruned(weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.sum()
    kept = np.where(weights >= min(LEAST_WEIGHT, weights.max()), weights, 0)
    return np.asarray(kept / kept.sum())
