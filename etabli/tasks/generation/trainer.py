"""Training one generator: on all the training rows, and on each fold for a judge to score."""

from dataclasses import dataclass, field

import pandas as pd

from etabli.core.pickles import ModelFiles, dump
from etabli.core.terminal import progress
from etabli.data.encoders.codec import Codec
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.execution import workers_for
from etabli.models.capabilities import loss_curves
from etabli.models.factory import build, kind_of, params_of
from etabli.models.fitted import FittedGenerator
from etabli.settings.sections import Settings
from etabli.tasks.generation.judge import Judge, sample_size


@dataclass
class GeneratorTrainer:
    name: str
    settings: Settings
    training: TrainingSet


@dataclass
class _GeneratorFit:
    files: ModelFiles = field(default_factory=dict)
    loss_curve: dict[str, list[float]] | None = None
    scores: dict[str, float] = field(default_factory=dict)


def train_generator(trainer: GeneratorTrainer) -> Trained:
    name, settings = trainer.name, trainer.settings
    model, folds = settings.models[name], [None, *range(len(trainer.training.validation.folds))]
    with workers_for(trainer, settings.compute) as workers:
        final, *validated = progress(workers.map(_fit, folds), len(folds), f"{name}: fits")
    scores = pd.DataFrame([fit.scores for fit in validated]).mean().to_dict()
    record = {"kind": model.kind, "params": params_of(model, settings.task), "validation": scores}
    return Trained(record | {"loss_curve": final.loss_curve}, {}, [final.files])


def _fit(trainer: GeneratorTrainer, fold: int | None) -> _GeneratorFit:
    settings, plan, rows = trainer.settings, trainer.training.plan, trainer.training.rows
    train, validation = rows, rows[:0]
    if fold is not None:
        train, validation = (rows[side] for side in trainer.training.validation.folds.rows(fold))
    own, codec = settings.models[trainer.name], Codec(plan.feature_types).fit(train.features)
    supplied = {
        "random_state": settings.seed,
        "device": settings.compute.device,
        "likelihoods": codec.likelihoods,
    }
    with guarded_fit(settings.seed):
        path = kind_of(own, plan.task).estimators[plan.task]
        model = FittedGenerator(codec, build(path, params_of(own, plan.task), supplied))
        model.fit(train)
        if fold is None:
            return _GeneratorFit(dump(model, by_value=True), loss_curves(model.estimator))
        synthetic = model.sample(sample_size(plan, len(train)), settings.seed)
        judge = Judge(plan, train.features, validation.features, settings.seed)
        return _GeneratorFit(scores=judge.scores(synthetic))
