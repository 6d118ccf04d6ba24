"""Training one model on a table: an optional search, cross-validation, and the final fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.pickles import Frozen, freeze
from etabli.core.terminal import progress, say, warn
from etabli.data.encoders.columns import Encoder
from etabli.engine.artifacts import Trained, TrainingSet
from etabli.engine.fit_guard import context, cost_notice, guarded_fit, needs_dense
from etabli.engine.search import Params, search
from etabli.estimators.feature_cache import Memory, remembering
from etabli.execution.dask_cluster import workers_for
from etabli.execution.local import Workers
from etabli.models.catalogue import CATALOGUE
from etabli.models.factory import build, kind_of, params_of, space_of
from etabli.models.fitted import Fitted, weighted_mean
from etabli.models.reduced_encoder import make_encoder
from etabli.settings.sections import Settings

Arrays = dict[str, np.ndarray]
Order = tuple[Params, int | None, bool]  # what to fit, on which fold or on all, and if it is kept


@dataclass
class Job(ABC):
    """All that a worker needs, sent to it once."""

    name: str
    settings: Settings
    training: TrainingSet
    encoder: Encoder
    test: pd.DataFrame
    metric: str | None
    features: Memory = field(default_factory=dict, kw_only=True)

    @property
    def path(self) -> str:
        task = self.settings.task
        return kind_of(self.settings.models[self.name], task).estimators[task]

    def params(self) -> Params:
        """What the estimator is built with."""
        return params_of(self.settings.models[self.name], self.settings.task)

    def estimator(self, params: Params, encoder: Encoder) -> Any:
        return build(self.path, params, context(self.settings, encoder, len(self.training.rows)))

    def fit(
        self, params: Params, places: np.ndarray | None, spare: np.ndarray | None = None
    ) -> Fitted:
        """Fit on some training rows with an encoder of their own, or on all with the study's.

        `spare` limits the unlabelled rows likewise.
        """
        rows, unlabelled, encoder = self.training.rows, self.training.unlabelled, self.encoder
        if (most := self.settings.models[self.name].max_rows) and most < len(rows) + len(
            unlabelled
        ):
            places = _at_most(most, places, len(rows), self.settings.seed)
            spare = _at_most(most, spare, len(unlabelled), self.settings.seed)
        if places is not None:
            rows = rows.iloc[places]
            encoder = make_encoder(self.training.plan, self.settings).fit(rows)
        estimator = self.estimator(params, encoder)
        if spare is not None and len(unlabelled):
            unlabelled = unlabelled.iloc[spare]
        dense = needs_dense(estimator, encoder, len(rows))
        return self.fit_rows(estimator, encoder, dense, rows, unlabelled)

    @abstractmethod
    def fit_rows(
        self,
        estimator: Any,
        encoder: Encoder,
        dense: bool,
        rows: pd.DataFrame,
        unlabelled: pd.DataFrame,
    ) -> Fitted: ...

    def predict(self, model: Fitted, rows: pd.DataFrame, part: str) -> Arrays:
        """What is saved for each row of a part that the model has not seen."""
        return {part: model.outputs(rows)}

    @abstractmethod
    def in_sample(self, model: Fitted) -> Arrays:
        """What is saved of the kept model's own training rows."""

    @abstractmethod
    def score(self, model: Fitted, rows: pd.DataFrame) -> float:
        """The ranking metric, for a search."""

    def settle(self, params: Params, workers: Workers[Any]) -> tuple[Params, dict[str, Any]]:
        """Parameters to fix before all else, and what to record of how."""
        return params, {}


@dataclass
class Outcome:
    kept: Arrays = field(default_factory=dict)
    held: Arrays = field(default_factory=dict)
    frozen: Frozen | None = None
    loss_curve: dict[str, list[float]] | None = None
    warnings: list[str] = field(default_factory=list)


def train_model(job: Job) -> Trained:
    name, settings, folds = job.name, job.settings, job.training.validation.folds
    model, size = settings.models[name], len(job.training.rows)
    params = job.params()
    # Under a time split the early folds know too little to have a vote.
    usual = settings.task in kind_of(model, settings.task).bagged_in and not folds.forward
    bagging = usual if model.bagging is None else model.bagging
    unfitted = job.estimator(params, job.encoder)
    if notice := cost_notice(unfitted, job.training, name, model.max_rows):
        say(f"{name}: {notice}")
    if getattr(unfitted, "frozen", False) and hasattr(unfitted, "features"):
        with guarded_fit(settings.seed), remembering(job.features):
            for rows in (job.training.rows, job.test):  # apart, as a batch sways its last digits
                unfitted.features(job.encoder.raw(rows))

    with workers_for(job, settings.compute) as workers:
        params, record = job.settle(params, workers)
        if model.search:
            record["search"] = search(
                name,
                space_of(model, settings.task),
                unfitted.get_params() | params,
                model.search.trials,
                len(job.training.validation.search_folds),
                lambda trials, fold: list(workers.map(_try, [(params | t, fold) for t in trials])),
                str(job.metric),
                settings.seed,
            )
            params |= record["search"]["trials"][record["search"]["best"]]["params"]
        # The final fit is the longest, so it starts first.
        orders: list[Order] = [] if bagging else [(params, None, True)]
        orders += [(params, fold, bagging) for fold in range(len(folds))]
        outcomes = list(progress(workers.map(_fit, orders), len(orders), f"{name}: fits"))

    for message in dict.fromkeys(one for outcome in outcomes for one in outcome.warnings):
        warn(f"{name}: {message}")
    kept = [outcome for outcome in outcomes if outcome.frozen]
    predictions = {
        part: weighted_mean([one.kept[part] for one in kept], [1 / len(kept)] * len(kept))
        for part in kept[0].kept
    }
    for fold, outcome in enumerate(outcomes[-len(folds) :]):
        for part, values in outcome.held.items():
            whole = predictions.setdefault(part, np.full((size, *values.shape[1:]), np.nan))
            whole[folds.rows(fold)[1]] = values
    summary = {"kind": model.kind, "estimator": job.path, "params": params, "bagging": bagging}
    frozen = [outcome.frozen for outcome in kept if outcome.frozen]
    return Trained(summary | record | {"loss_curve": kept[0].loss_curve}, predictions, frozen)


def _fit(job: Job, order: Order) -> Outcome:
    params, fold, keep = order
    outcome = Outcome()
    folds = job.training.validation.folds
    learnt, held = (None, None) if fold is None else folds.rows(fold)
    with guarded_fit(job.settings.seed) as outcome.warnings, remembering(job.features):
        model = job.fit(params, learnt, None if fold is None else folds.unlabelled_rows(fold))
        if keep:  # before it predicts, since predicting may leave caches in the estimator
            outcome.frozen = freeze(model, job.settings.models[job.name].kind in CATALOGUE)
            outcome.loss_curve = _loss_curve(model.estimator)
            outcome.kept = job.predict(model, job.test, "test") | job.in_sample(model)
        if held is not None:
            outcome.held = job.predict(model, job.training.rows.iloc[held], "validation")
    for outputs in (outcome.kept.get("test", 0), outcome.held.get("validation", 0)):
        if not np.isfinite(outputs).all():
            raise EtabliError("some of its predictions are not finite numbers.")
    return outcome


def _loss_curve(estimator: Any) -> dict[str, list[float]] | None:
    curve = getattr(estimator, "loss_curve_", None)
    return {"training": curve} if isinstance(curve, list) else curve


def _try(job: Job, order: tuple[Params, int]) -> float | str:
    params, fold = order
    folds = job.training.validation.search_folds
    learnt, held = folds.rows(fold)
    try:
        with guarded_fit(job.settings.seed), remembering(job.features):
            model = job.fit(params, learnt, folds.unlabelled_rows(fold))
            return job.score(model, job.training.rows.iloc[held])
    except EtabliError as error:
        return str(error)


def _at_most(most: int, places: np.ndarray | None, rows: int, seed: int) -> np.ndarray:
    places = np.arange(rows) if places is None else places
    return np.asarray(places[sample_places(len(places), most, seed)])


def sample_places(rows: int, most: int, seed: int) -> np.ndarray:
    """Up to `most` of so many rows, in their order, and the same ones in every stage."""
    return np.sort(np.random.default_rng([seed, 4]).permutation(rows)[:most])
