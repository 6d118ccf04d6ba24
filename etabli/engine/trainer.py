"""What a family supplies for training: its splits, its fit, and its scoring."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from etabli.core.feature_cache import FeatureCache
from etabli.core.pickles import ModelFiles, dump
from etabli.data.rows import Rows
from etabli.engine.search import Params
from etabli.engine.trained import Arrays, Trained
from etabli.engine.training_set import TrainingSet
from etabli.execution.local import Workers
from etabli.models.capabilities import fit_takes
from etabli.models.catalogue import CATALOGUE
from etabli.models.factory import build_estimator, resolve_kind, resolve_params, unwrap_chain
from etabli.settings.sections import ModelSettings, Settings


class Split(NamedTuple):
    """The description of one fit of a model: which split it uses, and what the fit is for."""

    number: int | None  # the fold, forecast origin or seed; None means all the training rows
    is_kept: bool = False  # whether the fitted model is stored
    is_trial: bool = False  # whether it belongs to a hyperparameter search
    part: slice | None = None  # this worker's share, if several workers divide the split


@dataclass
class Outcome:
    """The results of one fit. The engine combines the outcomes of all the splits."""

    kept: Arrays = field(default_factory=dict)  # predictions that are averaged over the kept fits
    placed: Arrays = field(default_factory=dict)  # predictions for the rows at `places`
    places: np.ndarray | None = None  # positions in the test for key "test", else in training
    scores: dict[str, float] = field(default_factory=dict)  # averaged into the validation scores
    facts: dict[str, Any] = field(default_factory=dict)  # recorded from the first kept fit only
    settled: Params | None = None  # hyperparameters that the fit found, for a refit to reuse
    extra: Any = None  # anything else that `Trainer.finish` needs
    files: ModelFiles | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Trainer(ABC):
    """Everything that a worker needs to fit and score one model. It is sent to each worker once."""

    name: str
    settings: Settings
    training: TrainingSet
    metric: str | None = None
    encoder: Any = None  # the study's encoder, if it was fitted on exactly these rows
    test: pd.DataFrame = field(default_factory=pd.DataFrame)  # features only
    earlier: Trained | None = None  # during a refit, the model as it was when it was scored
    cache: FeatureCache = field(default_factory=dict)

    @property
    def model(self) -> ModelSettings:
        """This model's settings."""
        return self.settings.models[self.name]

    @property
    def path(self) -> str:
        """The import path of the estimator's class."""
        return resolve_kind(self.model, self.settings.task).estimators[self.settings.task]

    @property
    def is_catalogued(self) -> bool:
        """Whether the model is a built-in kind, and not a class given by its import path."""
        return unwrap_chain(self.model, self.settings.task).kind in CATALOGUE

    def params(self) -> Params:
        """Return the hyperparameters that the estimator is built with, before any search."""
        return resolve_params(self.model, self.settings.task)

    def estimator(self, params: Params, **supplied: Any) -> Any:
        """Build an unfitted estimator from `params`.

        The study's seed and device, and the `supplied` values, are passed if the estimator accepts
        them.
        """
        study_params = {"random_state": self.settings.seed, "device": self.settings.compute.device}
        return build_estimator(self.path, params, study_params | supplied)

    def takes_weights(self, params: Params) -> bool:
        """Return whether the estimator's `fit` accepts `sample_weight`."""
        return fit_takes(self.estimator(params), "sample_weight")

    def weighed(self, rows: Rows) -> Rows:
        """Return the rows with their positive weights scaled to a mean of 1.

        The penalties of the built-in kinds are set for that scale. Other estimators get the weights
        unchanged.
        """
        if rows.weights is None or not self.is_catalogued:
            return rows
        return replace(rows, weights=rows.weights / rows.weights[rows.weights > 0].mean())

    def files(self, model: Any) -> ModelFiles:
        """Serialise a fitted model into the contents of its files."""
        return dump(model, self.is_catalogued and not self.settings.preprocess.steps)

    @abstractmethod
    def splits(self, params: Params) -> list[Split]:
        """List the fits that validate the model, and those that produce the model to keep."""

    @abstractmethod
    def search_splits(self) -> list[Split]:
        """List the fits that score a search trial, in order. A pruned trial skips the last ones."""

    def refit_splits(self, record: dict[str, Any]) -> list[tuple[Params, Split]]:
        """List each fit of a refit, with its hyperparameters. The default is one on all rows."""
        return [(record["params"], Split(None, is_kept=True))]

    @abstractmethod
    def fit_split(self, params: Params, split: Split) -> Any:
        """Fit a model with these hyperparameters on the split's training part, and return it."""
        ...

    @abstractmethod
    def outcome(self, model: Any, split: Split) -> Outcome:
        """Return the predictions, scores and facts of a model that was fitted on this split."""
        ...

    def trial_score(self, model: Any, split: Split) -> float:
        """Return a fitted model's value of the ranking metric on this split, for a search."""
        return self.outcome(model, split).scores[str(self.metric)]

    def seed_of(self, split: Split) -> int:
        """Return the random seed for this split's fit. By default it is the study's seed."""
        return self.settings.seed

    def before_fits(self, params: Params) -> None:  # noqa: B027
        """Do the work that all the fits share, once, before the workers start."""

    def settle(self, params: Params, workers: Workers[Any]) -> tuple[Params, dict[str, Any]]:
        """Choose any hyperparameters that must be fixed before the search.

        Returns the updated hyperparameters, and entries for the model's record that say how they
        were chosen. By default nothing changes.
        """
        return params, {}

    def finish(self, trained: Trained, outcomes: list[Outcome]) -> None:  # noqa: B027
        """Add to `trained` any results that the engine can't combine from the outcomes itself."""
