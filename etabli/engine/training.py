"""Training one model of any family: an optional search, then every split, spread over workers."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import using_cache
from etabli.core.pickles import ModelFiles
from etabli.core.terminal import progress, say, warn
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.search import Params, search
from etabli.engine.trained import Arrays, Trained
from etabli.engine.trainer import Outcome, Split, Trainer
from etabli.execution import create_workers
from etabli.execution.local import Workers
from etabli.models.factory import resolve_search_space
from etabli.models.fitted import weighted_mean
from etabli.settings.sections import Compute

UNWEIGHTED, BY_SPLIT = "ignores_weights", "validation_by_split"  # keys in a model's record
TAKES_NO_WEIGHTS = (
    "this kind takes no weights in its fit, so it is trained as if all rows counted equally. "
    "Its scores are still weighted."
)


def train_model(trainer: Trainer) -> Trained:
    """Run the hyperparameter search, if any, then fit every split and combine the results.

    Prints the progress and the estimator's warnings. Nothing is saved.
    """
    name, params = trainer.name, trainer.params()
    record: dict[str, Any] = {"kind": trainer.model.kind, "estimator": trainer.path}
    if trainer.training.rows.weights is not None and not trainer.takes_weights(params):
        say(f"{name}: {TAKES_NO_WEIGHTS}")
        record[UNWEIGHTED] = True
    trainer.before_fits(params)
    with create_workers(trainer, _choose_compute(trainer)) as workers:
        params, settled = trainer.settle(params, workers)
        if trainer.model.search:
            search_record = record["search"] = _run_search(trainer, params, workers)
            params |= search_record["trials"][search_record["best"]]["params"]
        fits = [(params, split) for split in trainer.splits(params)]
        results = workers.map(_fit, fits)
        # A fit on a streamed table is long, and shows its own progress and the time left.
        is_long = trainer.training.on_disk and not trainer.settings.compute.scheduler
        outcomes = list(results if is_long else progress(results, len(fits), f"{name}: fits"))

    for message in dict.fromkeys(text for outcome in outcomes for text in outcome.warnings):
        warn(f"{name}: {message}")
    kept = [outcome for outcome in outcomes if outcome.files]
    record |= {"params": params} | settled | (kept[0].facts if kept else {})
    if scores := [outcome.scores for outcome in outcomes if outcome.scores]:
        record["validation"] = pd.DataFrame(scores, dtype=float).mean().to_dict()
        record[BY_SPLIT] = pd.DataFrame(scores, dtype=float).to_dict("list")
    files = [outcome.files for outcome in outcomes if outcome.files]
    trained = Trained(
        record, _average_predictions(kept) | _assemble_predictions(trainer, outcomes), files
    )
    trainer.finish(trained, outcomes)
    return trained


def refit_models(trainers: list[Trainer]) -> dict[str, Trained]:
    """Fit each model again on its trainer's rows, with the recorded hyperparameters.

    Returns the models by name. Nothing is searched or scored.
    """
    fits, models = [], {}
    for index, trainer in enumerate(trainers):
        assert trainer.earlier
        record, model_fits = trainer.earlier.record, trainer.refit_splits(trainer.earlier.record)
        summary = {key: record[key] for key in ("kind", "estimator", "params")}
        models[trainer.name] = Trained(summary | {"bagging": len(model_fits) > 1})
        fits += [(index, params, split) for params, split in model_fits]
    with create_workers(trainers, _choose_compute(trainers[0])) as workers:
        fitted_files = progress(workers.map(_refit, fits), len(fits), "Fits")
        for files, (index, *_) in zip(fitted_files, fits, strict=True):
            models[trainers[index].name].files.append(files)
    return models


def _choose_compute(trainer: Trainer) -> Compute:
    """Return where to fit. A streamed study has one fit at a time, to bound its memory."""
    compute = trainer.settings.compute
    return compute.model_copy(update={"jobs": 1}) if trainer.training.on_disk else compute


def _run_search(trainer: Trainer, params: Params, workers: Workers[Any]) -> dict[str, Any]:
    """Run the model's hyperparameter search on the workers, and return its record."""
    assert trainer.model.search
    splits = trainer.search_splits()
    return search(
        trainer.name,
        resolve_search_space(trainer.model, trainer.settings.task),
        trainer.estimator(params).get_params() | params,
        trainer.model.search.trials,
        len(splits),
        lambda trials, step: list(
            workers.map(_score_trial, [(params | trial, splits[step]) for trial in trials])
        ),
        str(trainer.metric),
        trainer.settings.seed,
    )


def _average_predictions(kept: list[Outcome]) -> Arrays:
    """Return the mean predictions of the kept fits, of which a bagged model has several."""
    if len(kept) < 2:  # A single fit is not averaged, so its outputs need not be numbers.
        return kept[0].kept if kept else {}
    shares = [1 / len(kept)] * len(kept)
    return {key: weighted_mean([fit.kept[key] for fit in kept], shares) for key in kept[0].kept}


def _assemble_predictions(trainer: Trainer, outcomes: list[Outcome]) -> Arrays:
    """Assemble the splits' predictions by row. A row that no split predicted gets NaN."""
    predictions: Arrays = {}
    for outcome in outcomes:
        for key, values in outcome.placed.items():
            if key not in predictions:
                size = len(trainer.test if key == "test" else trainer.training.rows)
                predictions[key] = np.full((size, *values.shape[1:]), np.nan)
            predictions[key][outcome.places] = values
    return predictions


def _fit(trainer: Trainer, fit: tuple[Params, Split]) -> Outcome:
    """Fit one split in a worker, and return its outcome, with the model's files if it is kept."""
    params, split = fit
    with guarded_fit(trainer.seed_of(split)) as warnings, using_cache(trainer.cache):
        model = trainer.fit_split(params, split)
        # Serialise the model first, because predicting may leave caches in the estimator.
        files = trainer.files(model) if split.is_kept else None
        outcome = trainer.outcome(model, split)
    outcome.files, outcome.warnings = files, warnings
    return outcome


def _score_trial(trainer: Trainer, fit: tuple[Params, Split]) -> float | str:
    """Fit one split of a search trial in a worker, and return its score or its error message."""
    params, split = fit
    try:
        with guarded_fit(trainer.seed_of(split)), using_cache(trainer.cache):
            return trainer.trial_score(trainer.fit_split(params, split), split)
    except EtabliError as error:
        return str(error)


def _refit(trainers: list[Trainer], fit: tuple[int, Params, Split]) -> ModelFiles:
    """Run one fit of a refit in a worker, and return the model's files."""
    trainer, params, split = trainers[fit[0]], fit[1], fit[2]
    with guarded_fit(trainer.seed_of(split)), using_cache(trainer.cache):
        return trainer.files(trainer.fit_split(params, split))
