"""Would more rows help? The best model is fitted on fewer, and validated on the same rows."""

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
from etabli.metrics.bootstrap import interval, verdict
from etabli.models.catalogue import CATALOGUE, is_baseline
from etabli.settings.sections import Settings
from etabli.tasks.supervised.target_factory import target_of
from etabli.tasks.supervised.trainer import SupervisedTrainer
from etabli.tasks.supervised.trainer_factory import trainer_of

SHARES = (1 / 2, 1 / 4, 1 / 8)  # together, less than one more fold. The longest starts first
STEADY_ROWS, MOST_FOLDS, FEWEST_ROWS, RESAMPLES = 500, 3, 10, 200
FEWEST_CHEAP_FOLDS = 4

Fit = tuple[dict[str, Any], int, np.ndarray]  # the parameters, the fold, and the rows to learn from


def learning_curve(
    settings: Settings, training: TrainingSet, trained: dict[str, Trained], selection: Selection
) -> dict[str, Any] | None:
    """Of an ensemble, it is that of its heaviest member."""
    members, folds = selection.members(selection.best), training.validation.folds
    if not _is_wanted(settings, training, name := max(members, key=members.__getitem__)):
        return None
    count = np.ceil(STEADY_ROWS * len(folds) / (folds.number >= 0).sum())
    count = 1 if folds.forward else int(np.clip(count, 1, MOST_FOLDS))
    used = range(len(folds))[::-1][:count]  # the last has the most rows
    orders = {n: _in_order_of_use(training, folds.rows(n)[0], settings.seed) for n in used}
    most = min(map(len, orders.values()))
    sizes = [round(most * share) for share in SHARES if most * share >= FEWEST_ROWS]
    params, metric = trained[name].record["params"], str(selection.metric)
    fits = [(params, one, np.sort(orders[one][:size])) for size in sizes for one in used]
    trainer = trainer_of(name, settings, training)
    with Workers(trainer, settings.compute.jobs) as workers:
        done = list(progress(workers.map(_outputs, fits), len(fits), "Learning curve"))

    scored = np.concatenate([folds.rows(one)[1] for one in used])
    outputs = {most: trained[name].predictions["validation"][scored]}
    for number, size in enumerate(sizes):
        parts: Any = done[number * len(used) : (number + 1) * len(used)]
        if all(part is not None for part in parts):
            outputs[size] = np.concatenate(parts)
    if len(outputs) < 2:
        return None
    rows, target = training.rows[scored], target_of(training.plan, settings.evaluate).only(metric)
    scorers = {
        str(size): target.tuned_scorer(rows, outputs[size], folds.number[scored])
        for size in sorted(outputs)
    }
    quick = settings.evaluate.model_copy(update={"resamples": RESAMPLES})
    measured = Measurements(scorers, rows, settings.model_copy(update={"evaluate": quick}))
    drawn = [one[metric] for one in measured.resampled.values()]
    scores = [one[metric] for one in measured.scores.values()]
    if np.isnan(scores).any():
        return None
    return {
        "model": name,
        "metric": metric,
        "rows": sorted(outputs),
        "scores": scores,
        "intervals": list(map(interval, drawn)),
        "last_step": verdict(metric, interval(drawn[-1] - drawn[-2]), measured.is_conclusive),
    }


def _is_wanted(settings: Settings, training: TrainingSet, name: str) -> bool:
    """Unasked, only where it adds little: to several folds of a known kind, on a table."""
    if (asked := settings.evaluate.learning_curve) is not None:
        return asked
    model, plan = settings.models[name], training.plan
    is_plain = model.kind in CATALOGUE and not CATALOGUE[model.kind].needs and not model.max_rows
    is_plain = is_plain and not (model.fairness or model.privacy)
    has_folds = len(training.validation.folds) >= FEWEST_CHEAP_FOLDS
    return is_plain and has_folds and plan.modality.has_columns and not is_baseline(model.kind)


def _in_order_of_use(training: TrainingSet, indices: np.ndarray, seed: int) -> np.ndarray:
    """Fewer rows are the latest ones, or fewer groups."""
    rows = training.rows[indices]
    if rows.times is not None:
        return indices[np.argsort(rows.times, kind="stable")[::-1]]
    units = np.arange(len(rows)) if rows.groups is None else pd.factorize(rows.groups)[0]
    lots = np.random.default_rng([seed, 9]).permutation(len(rows))
    return indices[np.argsort(lots[units], kind="stable")]


def _outputs(trainer: SupervisedTrainer, fit: Fit) -> np.ndarray | None:
    params, number, indices = fit
    folds = trainer.training.validation.folds
    try:
        with guarded_fit(trainer.settings.seed), using_cache(trainer.cache):
            model = trainer.fit(params, indices, folds.unlabelled_rows(number))
            outputs = model.outputs(trainer.training.rows.features.iloc[folds.rows(number)[1]])
    except EtabliError:  # such as more neighbours than rows
        return None
    return outputs if np.isfinite(outputs).all() else None
