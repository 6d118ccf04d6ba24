"""Choosing the trainer for a supervised model from its settings."""

from etabli.engine.training_set import TrainingSet
from etabli.settings.aims import select_search_settings
from etabli.settings.sections import Settings
from etabli.tasks.supervised.constraints.fair_trainer import FairTrainer
from etabli.tasks.supervised.constraints.private_trainer import PrivateTrainer
from etabli.tasks.supervised.several.trainer import SeveralTrainer
from etabli.tasks.supervised.target_factory import create_target
from etabli.tasks.supervised.trainer import ExposureTrainer, SupervisedTrainer


def create_trainer(
    name: str, settings: Settings, training: TrainingSet, metric: str | None = None
) -> SupervisedTrainer:
    """Create the plain, fair, private or multi-target trainer that the named model needs."""
    training = training.without_features(settings.models[name].ignore)
    plan, model, trainer_class = training.plan, settings.models[name], SupervisedTrainer
    if model.fairness or model.privacy:
        trainer_class = FairTrainer if model.fairness else PrivateTrainer
    elif plan.exposure:
        trainer_class = ExposureTrainer
    elif plan.has_several_targets:
        trainer_class = SeveralTrainer
    target = create_target(
        plan, select_search_settings(name, settings), settings.preprocess.target == "log"
    )
    return trainer_class(name, settings, training, metric, target=target)
