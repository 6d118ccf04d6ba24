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
from etabli.models.factory import build, kind_of, params_of, unchained
from etabli.settings.sections import ModelSettings, Settings


class Split(NamedTuple):
    """One fit of a model."""

    number: int | None  # of its fold, origin or seed. None is all the training rows
    is_kept: bool = False  # whether the fitted model is stored
    is_trial: bool = False  # of a hyperparameter search
    part: slice | None = None  # for a split that several workers share


@dataclass
class Outcome:
    """What one fit found. The engine puts those of all the splits together."""

    kept: Arrays = field(default_factory=dict)  # predictions that are averaged over the kept fits
    placed: Arrays = field(default_factory=dict)  # predictions for the rows at `places`
    places: np.ndarray | None = None  # in the test for the key "test", and else in training
    scores: dict[str, float] = field(default_factory=dict)  # are averaged, for validation
    facts: dict[str, Any] = field(default_factory=dict)  # the first kept fit's go into the record
    settled: Params | None = None  # what a refit need not find out again
    extra: Any = None  # for `Trainer.finish`
    files: ModelFiles | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Trainer(ABC):
    """All that a worker needs for one model, sent to it once."""

    name: str
    settings: Settings
    training: TrainingSet
    metric: str | None = None
    encoder: Any = None  # the study's, if that was fitted on these very rows
    test: pd.DataFrame = field(default_factory=pd.DataFrame)  # features only
    earlier: Trained | None = None  # in a refit: the model as it was scored
    cache: FeatureCache = field(default_factory=dict)

    @property
    def model(self) -> ModelSettings:
        return self.settings.models[self.name]

    @property
    def path(self) -> str:
        return kind_of(self.model, self.settings.task).estimators[self.settings.task]

    @property
    def is_catalogued(self) -> bool:
        return unchained(self.model, self.settings.task).kind in CATALOGUE

    def params(self) -> Params:
        """Return what the estimator is built with."""
        return params_of(self.model, self.settings.task)

    def estimator(self, params: Params, **supplied: Any) -> Any:
        """Build the estimator, with those of the study's facts that it takes."""
        usual = {"random_state": self.settings.seed, "device": self.settings.compute.device}
        return build(self.path, params, usual | supplied)

    def takes_weights(self, params: Params) -> bool:
        return fit_takes(self.estimator(params), "sample_weight")

    def weighed(self, rows: Rows) -> Rows:
        """Scale the weights to a mean of 1, which is what a built-in kind's penalty is set for."""
        if rows.weights is None or not self.is_catalogued:
            return rows
        return replace(rows, weights=rows.weights / rows.weights[rows.weights > 0].mean())

    def files(self, model: Any) -> ModelFiles:
        return dump(model, self.is_catalogued and not self.settings.preprocess.steps)

    @abstractmethod
    def splits(self, params: Params) -> list[Split]:
        """List the fits that validate the model and that give the one to keep."""

    @abstractmethod
    def search_splits(self) -> list[Split]:
        """List the fits that score a trial, in order. A poor trial does not get the later ones."""

    def refit_splits(self, record: dict[str, Any]) -> list[tuple[Params, Split]]:
        return [(record["params"], Split(None, is_kept=True))]

    @abstractmethod
    def fit_split(self, params: Params, split: Split) -> Any: ...

    @abstractmethod
    def outcome(self, model: Any, split: Split) -> Outcome: ...

    def trial_score(self, model: Any, split: Split) -> float:
        return self.outcome(model, split).scores[str(self.metric)]

    def seed_of(self, split: Split) -> int:
        return self.settings.seed

    def before_fits(self, params: Params) -> None:  # noqa: B027
        """Do what all the fits share, before the workers start."""

    def settle(self, params: Params, workers: Workers[Any]) -> tuple[Params, dict[str, Any]]:
        """Fix parameters before the search, and return what to record of how."""
        return params, {}

    def finish(self, trained: Trained, outcomes: list[Outcome]) -> None:  # noqa: B027
        """Add to the trained model whatever the engine can't put together."""
