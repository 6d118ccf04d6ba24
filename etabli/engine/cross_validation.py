"""Training one model on a table: an optional search, cross-validation, and the final fit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import using_cache
from etabli.core.pickles import ModelFiles, dump
from etabli.core.terminal import progress, say, warn
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.search import Params, search
from etabli.engine.trained import Arrays, Trained
from etabli.engine.trainer import Trainer
from etabli.execution import workers_for
from etabli.models import capabilities
from etabli.models.factory import kind_of, space_of
from etabli.models.fitted import Fitted, weighted_mean
from etabli.models.several_targets import FittedToEach

UNWEIGHTED, SETTLED = "ignores_weights", "settled"  # in a model's record
MOST_SETTLED_FITS = 3
TAKES_NO_WEIGHTS = (
    "this kind takes no weights, so it learns from all rows alike, but for those of weight 0. "
    "Its scores are weighted."
)

FitRequest = tuple[
    Params, int | None, bool
]  # what to fit, on which fold or on all, and if it is kept


@dataclass
class FitResult:
    kept: Arrays = field(default_factory=dict)
    validation: Arrays = field(default_factory=dict)
    files: ModelFiles | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    settled: Params | None = None


def train_model(trainer: Trainer) -> Trained:
    name, settings, folds = trainer.name, trainer.settings, trainer.training.validation.folds
    model, size = settings.models[name], len(trainer.training.rows)
    params = trainer.params()
    # Under a time split the early folds know too little to have a vote.
    usual = settings.task in kind_of(model, settings.task).bagged_in and not folds.forward
    bagging = usual if model.bagging is None else model.bagging
    unfitted = trainer.estimator(params, trainer.encoder)
    if notice := _cost_notice(unfitted, trainer):
        say(f"{name}: {notice}")
    is_weighted = trainer.training.rows.weights is not None
    if is_deaf := is_weighted and not capabilities.fit_takes(unfitted, "sample_weight"):
        say(f"{name}: {TAKES_NO_WEIGHTS}")
    if isinstance(unfitted, capabilities.Precomputes):
        with guarded_fit(settings.seed), using_cache(trainer.cache):
            # Apart, as a batch sways its last digits.
            for features in (trainer.training.rows.features, trainer.test):
                unfitted.precompute(trainer.encoder.raw(features))

    with workers_for(trainer, settings.compute) as workers:
        params, record = trainer.settle(params, workers)
        if model.search:
            record["search"] = search(
                name,
                space_of(model, settings.task),
                unfitted.get_params() | params,
                model.search.trials,
                len(trainer.training.validation.search_folds),
                lambda trials, fold: list(workers.map(_try, [(params | t, fold) for t in trials])),
                str(trainer.metric),
                settings.seed,
            )
            params |= record["search"]["trials"][record["search"]["best"]]["params"]
        # The final fit is the longest, so it starts first.
        requests: list[FitRequest] = [] if bagging else [(params, None, True)]
        requests += [(params, fold, bagging) for fold in range(len(folds))]
        what = f"{name}: folds" if bagging else f"{name}: folds + final fit"
        results = list(progress(workers.map(_fit, requests), len(requests), what))

    for message in dict.fromkeys(one for result in results for one in result.warnings):
        warn(f"{name}: {message}")
    kept = [result for result in results if result.files]
    predictions = {
        part: weighted_mean([one.kept[part] for one in kept], [1 / len(kept)] * len(kept))
        for part in kept[0].kept
    }
    for fold, result in enumerate(results[-len(folds) :]):
        for part, values in result.validation.items():
            whole = predictions.setdefault(part, np.full((size, *values.shape[1:]), np.nan))
            whole[folds.rows(fold)[1]] = values
    summary = {"kind": model.kind, "estimator": trainer.path, "params": params, "bagging": bagging}
    if is_deaf:
        summary[UNWEIGHTED] = True
    if kept[0].settled and bagging and len(folds) > 1 and not folds.forward:
        summary[SETTLED] = [one.settled for one in kept]
    files = [result.files for result in kept if result.files]
    return Trained(summary | record | kept[0].facts, predictions, files)


def refit_models(trainers: list[Trainer], records: dict[str, dict[str, Any]]) -> dict[str, Trained]:
    """As their records say, on the trainers' rows. Nothing is searched or scored."""
    folds, models = trainers[0].training.validation.folds, {}
    requests: list[tuple[int, Params, int | None]] = []
    for index, trainer in enumerate(trainers):
        record = records[trainer.name]
        # A lone hold-out would leave its rows unlearned, and so would the last period.
        is_bagged = record["bagging"] and len(folds) > 1 and not folds.forward
        summary = {key: record[key] for key in ("kind", "estimator", "params")}
        models[trainer.name] = Trained(summary | {"bagging": is_bagged}, files=[])
        if is_bagged and SETTLED in record:  # it needs no hold-out, and its seeds differ enough
            if (seed := record["params"].get("random_state")) is None:
                seed = trainer.settings.seed
            for number, settled in enumerate(record[SETTLED][:MOST_SETTLED_FITS]):
                own = record["params"] | settled | {"random_state": (seed + number) % 2**32}
                requests.append((index, own, None))
        else:
            parts = range(len(folds)) if is_bagged else [None]
            requests += [(index, record["params"], fold) for fold in parts]
    with workers_for(trainers, trainers[0].settings.compute) as workers:
        done = progress(workers.map(_refit, requests), len(requests), "Fits")
        for files, (index, *_) in zip(done, requests, strict=True):
            models[trainers[index].name].files.append(files)
    return models


def _refit(trainers: list[Trainer], request: tuple[int, Params, int | None]) -> ModelFiles:
    index, params, fold = request
    trainer = trainers[index]
    folds, every = trainer.training.validation.folds, np.arange(len(trainer.training.rows))
    with guarded_fit(trainer.settings.seed), using_cache(trainer.cache):
        return _files(trainer, trainer.fit(params, every if fold is None else folds.rows(fold)[0]))


def _files(trainer: Trainer, model: Fitted) -> ModelFiles:
    return dump(model, trainer.is_catalogued and not trainer.settings.preprocess.steps)


def _cost_notice(estimator: Any, trainer: Trainer) -> str | None:
    """What to say before a fit that may take far longer than its rows suggest."""
    model, rows = trainer.settings.models[trainer.name], len(trainer.training.rows)
    if isinstance(estimator, capabilities.StatesCost):
        return estimator.cost_notice(min(rows, model.max_rows or rows))
    if capabilities.fit_takes(estimator, "unlabelled"):
        rows += len(trainer.training.unlabelled)
    many = kind_of(model, trainer.settings.task).quadratic_from
    if many and rows > many and not model.max_rows:
        return (
            f"its time grows with the square of the rows, and there are {rows:,}. "
            f"To learn from a sample of them, set models.{trainer.name}.max_rows."
        )
    return None


def _fit(trainer: Trainer, request: FitRequest) -> FitResult:
    params, fold, keep = request
    result = FitResult()
    folds = trainer.training.validation.folds
    train, validation = (None, None) if fold is None else folds.rows(fold)
    with guarded_fit(trainer.settings.seed) as result.warnings, using_cache(trainer.cache):
        model = trainer.fit(params, train, None if fold is None else folds.unlabelled_rows(fold))
        if keep:  # before it predicts, since predicting may leave caches in the estimator
            result.files = _files(trainer, model)
            result.facts = trainer.facts(model)
            result.facts["loss_curve"] = capabilities.loss_curves(model.estimator)
            result.kept = trainer.predict(model, trainer.test, "test") | trainer.in_sample(model)
            is_fitted = not isinstance(model, FittedToEach)  # whose own is only a pattern
            if is_fitted and isinstance(model.estimator, capabilities.Settles):
                result.settled = model.estimator.settled_params()
        if validation is not None:
            result.validation = trainer.predict(
                model, trainer.training.rows.features.iloc[validation], "validation"
            )
    for outputs in (result.kept.get("test", 0), result.validation.get("validation", 0)):
        if not np.isfinite(outputs).all():
            raise EtabliError("some of its predictions are not finite numbers.")
    return result


def _try(trainer: Trainer, request: tuple[Params, int]) -> float | str:
    params, fold = request
    folds = trainer.training.validation.search_folds
    train, validation = folds.rows(fold)
    try:
        with guarded_fit(trainer.settings.seed), using_cache(trainer.cache):
            model = trainer.fit(params, train, folds.unlabelled_rows(fold))
            return trainer.score(model, trainer.training.rows[validation])
    except EtabliError as error:
        return str(error)
