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
from etabli.execution.local import Workers
from etabli.metrics.bootstrap import interval, verdict
from etabli.models.catalogue import CATALOGUE, is_baseline
from etabli.models.encoder_factory import make_encoder
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.target import Scored
from etabli.tasks.supervised.trainer import SupervisedTrainer

SHARES = (1 / 2, 1 / 4, 1 / 8)  # together, less than one more fold. The longest starts first
STEADY_ROWS, MOST_FOLDS, FEWEST_ROWS, RESAMPLES = 500, 3, 10, 200
FEWEST_CHEAP_FOLDS = 4

Fit = tuple[dict[str, Any], int, np.ndarray]  # the parameters, the fold, and the rows to learn from


def learning_curve(fold: OutOfFold, selection: Selection) -> dict[str, Any] | None:
    """Of an ensemble, it is that of its heaviest member."""
    members, settings, training = selection.members(selection.best), fold.settings, fold.training
    name, folds = max(members, key=members.__getitem__), training.validation.folds
    if not _is_wanted(fold, name):
        return None
    count = int(np.clip(np.ceil(STEADY_ROWS * len(folds) / len(fold.actual)), 1, MOST_FOLDS))
    used = range(len(folds))[::-1][: 1 if folds.forward else count]  # the last has the most rows
    orders = {one: _in_order_of_use(fold, folds.rows(one)[0]) for one in used}
    most = min(map(len, orders.values()))
    sizes = [round(most * share) for share in SHARES if most * share >= FEWEST_ROWS]
    params, metric = fold.trained[name].record["params"], str(selection.metric)
    fits = [(params, one, np.sort(orders[one][:size])) for size in sizes for one in used]
    target = type(fold.target)(training.plan.target, is_log=settings.preprocess.target == "log")
    unused = make_encoder(training.plan, settings, None)  # each fit makes its own
    trainer = SupervisedTrainer(name, settings, training, unused, pd.DataFrame(), None, target)
    with Workers(trainer, settings.compute.jobs) as workers:
        done = list(progress(workers.map(_outputs, fits), len(fits), "Learning curve"))

    scored = np.concatenate([folds.rows(one)[1] for one in used])
    outputs = {most: fold.trained[name].predictions["validation"][scored]}
    for number, size in enumerate(sizes):
        parts: Any = done[number * len(used) : (number + 1) * len(used)]
        if all(part is not None for part in parts):
            outputs[size] = np.concatenate(parts)
    if len(outputs) < 2:
        return None
    rows, scorers = training.rows[scored], {}
    for size in sorted(outputs):
        own = Scored(fold.truth[scored], outputs[size], None, {}, rows.weights)
        own.threshold, _ = fold.target.threshold(
            settings.evaluate.threshold, own, folds.number[scored]
        )
        scorers[str(size)] = fold.target.only(metric).scorer(own)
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


def _is_wanted(fold: OutOfFold, name: str) -> bool:
    """Unasked, only where it adds little: to several folds of a known kind, on a table."""
    if (asked := fold.settings.evaluate.learning_curve) is not None:
        return asked
    model, plan = fold.settings.models[name], fold.training.plan
    is_plain = model.kind in CATALOGUE and not CATALOGUE[model.kind].needs and not model.max_rows
    has_folds = len(fold.training.validation.folds) >= FEWEST_CHEAP_FOLDS
    return is_plain and has_folds and plan.modality.has_columns and not is_baseline(model.kind)


def _in_order_of_use(fold: OutOfFold, indices: np.ndarray) -> np.ndarray:
    """Fewer rows are the latest ones, or fewer groups."""
    rows = fold.training.rows[indices]
    if rows.times is not None:
        return indices[np.argsort(rows.times, kind="stable")[::-1]]
    units = np.arange(len(rows)) if rows.groups is None else pd.factorize(rows.groups)[0]
    lots = np.random.default_rng([fold.settings.seed, 9]).permutation(len(rows))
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
