"""Training one model on a table: an optional search, cross-validation, and the final fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.pickles import ModelFiles, dump
from etabli.core.terminal import progress, say, warn
from etabli.data.encoders.columns import Encoder
from etabli.engine.artifacts import Trained, TrainingSet
from etabli.engine.fit_guard import context, cost_notice, guarded_fit, needs_dense
from etabli.engine.search import Params, search
from etabli.estimators.feature_cache import FeatureCache, using_cache
from etabli.execution.dask_cluster import workers_for
from etabli.execution.local import Workers
from etabli.models.catalogue import CATALOGUE
from etabli.models.factory import build, kind_of, params_of, space_of
from etabli.models.fitted import Fitted, weighted_mean
from etabli.models.reduced_encoder import make_encoder
from etabli.settings.sections import Settings

Arrays = dict[str, np.ndarray]
FitRequest = tuple[
    Params, int | None, bool
]  # what to fit, on which fold or on all, and if it is kept


@dataclass
class Trainer(ABC):
    """All that a worker needs, sent to it once."""

    name: str
    settings: Settings
    training: TrainingSet
    encoder: Encoder
    test: pd.DataFrame
    metric: str | None
    features: FeatureCache = field(default_factory=dict, kw_only=True)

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
        self, params: Params, indices: np.ndarray | None, spare: np.ndarray | None = None
    ) -> Fitted:
        """Fit on some training rows with an encoder of their own, or on all with the study's.

        `spare` limits the unlabelled rows likewise.
        """
        rows, unlabelled, encoder = self.training.rows, self.training.unlabelled, self.encoder
        if (most := self.settings.models[self.name].max_rows) and most < len(rows) + len(
            unlabelled
        ):
            indices = _at_most(most, indices, len(rows), self.settings.seed)
            spare = _at_most(most, spare, len(unlabelled), self.settings.seed)
        if indices is not None:
            rows = rows.iloc[indices]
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
class FitResult:
    kept: Arrays = field(default_factory=dict)
    validation: Arrays = field(default_factory=dict)
    files: ModelFiles | None = None
    loss_curve: dict[str, list[float]] | None = None
    warnings: list[str] = field(default_factory=list)


def train_model(trainer: Trainer) -> Trained:
    name, settings, folds = trainer.name, trainer.settings, trainer.training.validation.folds
    model, size = settings.models[name], len(trainer.training.rows)
    params = trainer.params()
    # Under a time split the early folds know too little to have a vote.
    usual = settings.task in kind_of(model, settings.task).bagged_in and not folds.forward
    bagging = usual if model.bagging is None else model.bagging
    unfitted = trainer.estimator(params, trainer.encoder)
    if notice := cost_notice(unfitted, trainer.training, name, model.max_rows):
        say(f"{name}: {notice}")
    if getattr(unfitted, "frozen", False) and hasattr(unfitted, "features"):
        with guarded_fit(settings.seed), using_cache(trainer.features):
            for rows in (
                trainer.training.rows,
                trainer.test,
            ):  # apart, as a batch sways its last digits
                unfitted.features(trainer.encoder.raw(rows))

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
        results = list(progress(workers.map(_fit, requests), len(requests), f"{name}: fits"))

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
    files = [result.files for result in kept if result.files]
    return Trained(summary | record | {"loss_curve": kept[0].loss_curve}, predictions, files)


def _fit(trainer: Trainer, request: FitRequest) -> FitResult:
    params, fold, keep = request
    result = FitResult()
    folds = trainer.training.validation.folds
    train, validation = (None, None) if fold is None else folds.rows(fold)
    with guarded_fit(trainer.settings.seed) as result.warnings, using_cache(trainer.features):
        model = trainer.fit(params, train, None if fold is None else folds.unlabelled_rows(fold))
        if keep:  # before it predicts, since predicting may leave caches in the estimator
            result.files = dump(model, trainer.settings.models[trainer.name].kind in CATALOGUE)
            result.loss_curve = _loss_curve(model.estimator)
            result.kept = trainer.predict(model, trainer.test, "test") | trainer.in_sample(model)
        if validation is not None:
            result.validation = trainer.predict(
                model, trainer.training.rows.iloc[validation], "validation"
            )
    for outputs in (result.kept.get("test", 0), result.validation.get("validation", 0)):
        if not np.isfinite(outputs).all():
            raise EtabliError("some of its predictions are not finite numbers.")
    return result


def _loss_curve(estimator: Any) -> dict[str, list[float]] | None:
    curve = getattr(estimator, "loss_curve_", None)
    return {"training": curve} if isinstance(curve, list) else curve


def _try(trainer: Trainer, request: tuple[Params, int]) -> float | str:
    params, fold = request
    folds = trainer.training.validation.search_folds
    train, validation = folds.rows(fold)
    try:
        with guarded_fit(trainer.settings.seed), using_cache(trainer.features):
            model = trainer.fit(params, train, folds.unlabelled_rows(fold))
            return trainer.score(model, trainer.training.rows.iloc[validation])
    except EtabliError as error:
        return str(error)


def _at_most(most: int, indices: np.ndarray | None, rows: int, seed: int) -> np.ndarray:
    indices = np.arange(rows) if indices is None else indices
    return np.asarray(indices[sample_indices(len(indices), most, seed)])


def sample_indices(rows: int, most: int, seed: int) -> np.ndarray:
    """Up to `most` of so many rows, in their order, and the same ones in every stage."""
    return np.sort(np.random.default_rng([seed, 4]).permutation(rows)[:most])
