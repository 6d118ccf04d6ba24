"""The learning curve, which shows whether more rows would help.

The best model is fitted on fewer and fewer rows, and always validated on the same ones.
"""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import using_cache
from etabli.core.terminal import progress
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.measurements import Measurements
from etabli.engine.selection import Selection
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.execution.local import Workers
from etabli.metrics.bootstrap import interval, judge_difference
from etabli.models.catalogue import CATALOGUE, is_baseline
from etabli.settings.sections import Settings
from etabli.tasks.supervised.target_factory import create_target
from etabli.tasks.supervised.trainer import SupervisedTrainer
from etabli.tasks.supervised.trainer_factory import create_trainer

# Together these shares of the rows cost less than one more fold. The longest fit starts first.
SHARES = (1 / 2, 1 / 4, 1 / 8)
STEADY_ROWS, MOST_FOLDS, FEWEST_ROWS, RESAMPLES = 500, 3, 10, 200
FEWEST_CHEAP_FOLDS = 4

Fit = tuple[dict[str, Any], int, np.ndarray]  # the parameters, the fold, and the rows to learn from


def compute_learning_curve(
    settings: Settings, training: TrainingSet, trained: dict[str, Trained], selection: Selection
) -> dict[str, Any] | None:
    """Return the best model's validation scores, with intervals, at several training sizes.

    An ensemble is represented by its member with the largest weight. Returns None if the curve is
    not wanted, if fewer than two sizes can be fitted, or if a score is undefined.
    """
    members, folds = selection.members(selection.best), training.validation.folds
    if not _is_wanted(settings, training, name := max(members, key=members.__getitem__)):
        return None
    fold_count = np.ceil(STEADY_ROWS * len(folds) / (folds.number >= 0).sum())
    fold_count = 1 if folds.forward else int(np.clip(fold_count, 1, MOST_FOLDS))
    # Start from the last fold, which has the most training rows under a time split.
    used_folds = range(len(folds))[::-1][:fold_count]
    orders = {
        fold: _order_for_subsampling(training, folds.rows(fold)[0], settings.seed)
        for fold in used_folds
    }
    full_size = min(map(len, orders.values()))
    sizes = [round(full_size * share) for share in SHARES if full_size * share >= FEWEST_ROWS]
    params, metric = trained[name].record["params"], str(selection.metric)
    fits = [(params, fold, np.sort(orders[fold][:size])) for size in sizes for fold in used_folds]
    trainer = create_trainer(name, settings, training)
    with Workers(trainer, settings.compute.jobs) as workers:
        fit_outputs = list(
            progress(workers.map(_fit_and_predict, fits), len(fits), "Learning curve")
        )

    scored = np.concatenate([folds.rows(fold)[1] for fold in used_folds])
    outputs = {full_size: trained[name].predictions["validation"][scored]}
    for number, size in enumerate(sizes):
        parts: Any = fit_outputs[number * len(used_folds) : (number + 1) * len(used_folds)]
        if all(part is not None for part in parts):
            outputs[size] = np.concatenate(parts)
    if len(outputs) < 2:
        return None
    rows, target = (
        training.rows[scored],
        create_target(training.plan, settings.evaluate).only(metric),
    )
    scorers = {
        str(size): target.tuned_scorer(rows, outputs[size], folds.number[scored])
        for size in sorted(outputs)
    }
    quick = settings.evaluate.model_copy(update={"resamples": RESAMPLES})
    measured = Measurements(scorers, rows, settings.model_copy(update={"evaluate": quick}))
    resampled_scores = [resampled[metric] for resampled in measured.resampled.values()]
    scores = [size_scores[metric] for size_scores in measured.scores.values()]
    if np.isnan(scores).any():
        return None
    return {
        "model": name,
        "metric": metric,
        "rows": sorted(outputs),
        "scores": scores,
        "intervals": list(map(interval, resampled_scores)),
        "last_step": judge_difference(
            metric, interval(resampled_scores[-1] - resampled_scores[-2]), measured.is_conclusive
        ),
    }


def _is_wanted(settings: Settings, training: TrainingSet, name: str) -> bool:
    """Return evaluate.learning_curve or, if that is not set, whether the curve is cheap.

    It is cheap for a table with several folds and a plain built-in kind other than the baseline.
    """
    if (asked := settings.evaluate.learning_curve) is not None:
        return asked
    if training.on_disk:
        return False
    model, plan = settings.models[name], training.plan
    is_plain = model.kind in CATALOGUE and not CATALOGUE[model.kind].needs and not model.max_rows
    is_plain = is_plain and not (model.fairness or model.privacy)
    has_folds = len(training.validation.folds) >= FEWEST_CHEAP_FOLDS
    return is_plain and has_folds and plan.modality.has_columns and not is_baseline(model.kind)


def _order_for_subsampling(training: TrainingSet, indices: np.ndarray, seed: int) -> np.ndarray:
    """Order the indices so that the first n make a training set of n rows.

    The latest rows come first if rows have times. Otherwise the order is random, group by group.
    """
    rows = training.rows[indices]
    if rows.times is not None:
        return indices[np.argsort(rows.times, kind="stable")[::-1]]
    units = np.arange(len(rows)) if rows.groups is None else pd.factorize(rows.groups)[0]
    random_ranks = np.random.default_rng([seed, 9]).permutation(len(rows))
    return indices[np.argsort(random_ranks[units], kind="stable")]


def _fit_and_predict(trainer: SupervisedTrainer, fit: Fit) -> np.ndarray | None:
    """Fit on some of a fold's training rows, and return the outputs for its held-out rows.

    Returns None if the fit fails, or if an output is not finite.
    """
    params, number, indices = fit
    folds = trainer.training.validation.folds
    try:
        with guarded_fit(trainer.settings.seed), using_cache(trainer.cache):
            model = trainer.fit(params, indices, folds.unlabelled_rows(number))
            outputs = model.outputs(trainer.training.rows.features.iloc[folds.rows(number)[1]])
    except EtabliError:  # For example, the model may need more neighbours than there are rows.
        return None
    return outputs if np.isfinite(outputs).all() else None
