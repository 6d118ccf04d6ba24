"""The target and the trainer that a plan and a model's settings call for."""

from typing import Any

import pandas as pd

from etabli.data.plan import Plan
from etabli.engine.training_set import TrainingSet
from etabli.models.encoder_factory import make_encoder
from etabli.settings.sections import Evaluate, Settings
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.constraints.fair_trainer import FairTrainer
from etabli.tasks.supervised.constraints.private_trainer import PrivateTrainer
from etabli.tasks.supervised.number_target import NumberTarget
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.several.trainer import SeveralTrainer
from etabli.tasks.supervised.target import Target
from etabli.tasks.supervised.trainer import SupervisedTrainer


def each_target(plan: Plan, asked: Evaluate, is_log: bool = False) -> list[Target]:
    kind = ClassTarget if plan.targets[0].classes else NumberTarget
    return [kind(one, asked, is_log, plan.has_several_targets) for one in plan.targets]


def target_of(plan: Plan, asked: Evaluate, is_log: bool = False) -> Target | Targets:
    each = each_target(plan, asked, is_log)
    return Targets(plan, each) if plan.has_several_targets else each[0]


def trainer_of(
    name: str,
    settings: Settings,
    training: TrainingSet,
    encoder: Any = None,
    test: pd.DataFrame | None = None,
    metric: str | None = None,
    asked: Evaluate | None = None,
) -> SupervisedTrainer:
    """With no encoder, each fit must name its rows, and makes its own."""
    plan = training.plan
    target = target_of(plan, asked or Evaluate(), settings.preprocess.target == "log")
    encoder = encoder or make_encoder(plan, settings, None)
    test = training.rows.features[:0] if test is None else test
    model, trainer = settings.models[name], SupervisedTrainer
    if model.fairness or model.privacy:
        trainer = FairTrainer if model.fairness else PrivateTrainer
    elif plan.has_several_targets:
        trainer = SeveralTrainer
    return trainer(name, settings, training, encoder, test, metric, target)
