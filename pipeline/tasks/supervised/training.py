"""Training one model: an optional search, cross-validation, and the final fit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pipeline.config.settings import Settings
from pipeline.core.errors import EtabliError
from pipeline.core.parallel import Workers
from pipeline.core.terminal import progress, say, warn
from pipeline.data.encoding import Encoder
from pipeline.learners.building import build, kind_of, params_of, space_of
from pipeline.learners.models import Fitted, freeze, weighted_mean
from pipeline.scoring.weighted import unweighted
from pipeline.tasks.artifacts import Trained, TrainingSet
from pipeline.tasks.fitting import context, guarded_fit, needs_dense
from pipeline.tasks.searching import Params, search
from pipeline.tasks.supervised.target import Scored, Target

MOST_MEMBER_ROWS = 2_000


@dataclass
class Job:
    """All that a worker needs, sent to it once."""

    path: str
    settings: Settings
    training: TrainingSet
    target: Target
    truth: np.ndarray
    encoder: Encoder
    test: pd.DataFrame
    metric: str

    def fit(self, params: Params, rows: np.ndarray | None) -> Fitted:
        """Fit on some training rows with an encoder of their own, or on all with the study's."""
        table, truth, encoder = self.training.rows, self.truth, self.encoder
        if rows is not None:
            table, truth = table.iloc[rows], truth[rows]
            encoder = Encoder(encoder.types, self.settings.preprocess).fit(table)
        estimator = build(self.path, params, context(self.settings, encoder, len(self.truth)))
        dense = needs_dense(estimator, encoder, len(table))
        return self.target.fit(estimator, encoder, dense, table, truth)


@dataclass
class Outcome:
    predictions: dict[str, np.ndarray] = field(default_factory=dict)
    frozen: bytes | None = None
    loss_curve: dict[str, list[float]] | None = None
    warnings: list[str] = field(default_factory=list)


def member_rows(rows: int, seed: int) -> np.ndarray:
    """The training rows whose in-sample loss is kept, to measure what a model memorises."""
    return np.sort(np.random.default_rng([seed, 4]).permutation(rows)[:MOST_MEMBER_ROWS])


def train_model(name: str, job: Job) -> Trained:
    settings, folds = job.settings, job.training.validation.folds
    model = settings.models[name]
    params = params_of(model, settings.task)
    # Under a time split the early folds know too little to have a vote.
    usual = kind_of(model, settings.task).bagging and not folds.forward
    bagging = usual if model.bagging is None else model.bagging
    record: dict[str, Any] = {"kind": model.kind, "estimator": job.path, "bagging": bagging}
    unfitted = build(job.path, params, {})
    if hasattr(unfitted, "cost_notice") and (notice := unfitted.cost_notice(len(job.truth))):
        say(f"{name}: {notice}")

    with Workers(job, settings.compute.jobs) as workers:
        if model.search:
            record["search"] = search(
                name,
                space_of(model, settings.task),
                unfitted.get_params(),
                model.search.trials,
                len(job.training.validation.search_folds),
                lambda trials, fold: list(workers.map(_try, [(params | t, fold) for t in trials])),
                job.metric,
                settings.seed,
            )
            params |= record["search"]["trials"][record["search"]["best"]]["params"]
        # The final fit is the longest, so it starts first.
        fits = [] if bagging else [(params, None, True)]
        fits += [(params, fold, bagging) for fold in range(len(folds))]  # type: ignore[misc]
        outcomes = list(progress(workers.map(_fit, fits), len(fits), f"{name}: fits"))

    for message in dict.fromkeys(one for outcome in outcomes for one in outcome.warnings):
        warn(f"{name}: {message}")
    kept = [outcome for outcome in outcomes if outcome.frozen]
    predictions = {
        part: weighted_mean([one.predictions[part] for one in kept], [1 / len(kept)] * len(kept))
        for part in ("test", "members")
    }
    predictions["validation"] = np.full((len(job.truth), *predictions["test"].shape[1:]), np.nan)
    for fold, outcome in enumerate(outcomes[-len(folds) :]):
        predictions["validation"][folds.rows(fold)[1]] = outcome.predictions["validation"]
    record |= {"params": params, "loss_curve": kept[0].loss_curve}
    return Trained(record, predictions, [outcome.frozen for outcome in kept if outcome.frozen])


def _fit(job: Job, order: tuple[Params, int | None, bool]) -> Outcome:
    params, fold, keep = order
    rows, outcome = job.training.rows, Outcome()
    learnt, held = (None, None) if fold is None else job.training.validation.folds.rows(fold)
    with guarded_fit(job.settings.seed) as outcome.warnings:
        model = job.fit(params, learnt)
        if keep:  # before it predicts, since predicting may leave caches in the estimator
            outcome.frozen, outcome.loss_curve = freeze(model), _loss_curve(model.estimator)
            members = rows.iloc[member_rows(len(rows), job.settings.seed)]
            outcome.predictions = {
                "test": model.outputs(job.test),
                "members": model.outputs(members),
            }
        if held is not None:
            outcome.predictions["validation"] = model.outputs(rows.iloc[held])
    if not all(np.isfinite(outputs).all() for outputs in outcome.predictions.values()):
        raise EtabliError("some of its predictions are not finite numbers.")
    return outcome


def _loss_curve(estimator: Any) -> dict[str, list[float]] | None:
    curve = getattr(estimator, "loss_curve_", None)
    return {"training": curve} if isinstance(curve, list) else curve


def _try(job: Job, order: tuple[Params, int]) -> float | str:
    params, fold = order
    learnt, held = job.training.validation.search_folds.rows(fold)
    try:
        with guarded_fit(job.settings.seed):
            outputs = job.fit(params, learnt).outputs(job.training.rows.iloc[held])
    except EtabliError as error:
        return str(error)
    # evaluate.threshold is not used here, so that changing it retrains nothing.
    scorer = job.target.scorer(Scored(job.truth[held], outputs, 0.5, {}))
    return unweighted(scorer, len(held))[job.metric]
