"""The import paths of format 1, and where each thing is now.

Pickles, a model's `kind`, logged models and users' own code all name these paths.
"""

from typing import Any

PACKAGE = "pipeline"

# A module stands for all that it holds, except the members below.
MODULES = {
    "pipeline.cli": "etabli.cli.commands",
    "pipeline.config": "etabli.settings",
    "pipeline.config.criteria": "etabli.settings.criteria",
    "pipeline.config.loading": "etabli.settings.loader",
    "pipeline.config.settings": "etabli.settings.sections",
    "pipeline.core": "etabli.core",
    "pipeline.core.errors": "etabli.core.errors",
    "pipeline.core.layout": "etabli.core.layout",
    "pipeline.data": "etabli.data",
    "pipeline.data.bands": "etabli.data.bands",
    "pipeline.data.codec": "etabli.data.encoders.codec",
    "pipeline.data.encoding": "etabli.data.encoders.columns",
    "pipeline.data.environments": "etabli.data.environments",
    "pipeline.data.environments.encoding": "etabli.data.environments.observations",
    "pipeline.data.items": "etabli.data.baskets.encoder",
    "pipeline.data.plan": "etabli.data.plan",
    "pipeline.data.schema": "etabli.data.schema",
    "pipeline.figures": "etabli.report",
    "pipeline.learners": "etabli.estimators",
    "pipeline.learners.agents": "etabli.estimators.agents",
    "pipeline.learners.agents.a3c": "etabli.estimators.agents.a3c",
    "pipeline.learners.agents.base": "etabli.estimators.agents.base",
    "pipeline.learners.agents.dqn": "etabli.estimators.agents.dqn",
    "pipeline.learners.agents.monte_carlo": "etabli.estimators.agents.monte_carlo",
    "pipeline.learners.agents.policies": "etabli.estimators.agents.policies",
    "pipeline.learners.agents.q_learning": "etabli.estimators.agents.q_learning",
    "pipeline.learners.agents.random_play": "etabli.estimators.agents.random_agent",
    "pipeline.learners.agents.sarsa": "etabli.estimators.agents.sarsa",
    "pipeline.learners.agents.tabular": "etabli.estimators.agents.tabular",
    "pipeline.learners.agents.world": "etabli.estimators.agents.world",
    "pipeline.learners.base": "etabli.estimators.base",
    "pipeline.learners.boosting": "etabli.estimators.boosting",
    "pipeline.learners.building": "etabli.models.factory",
    "pipeline.learners.calibration": "etabli.estimators.calibration",
    "pipeline.learners.catalogue": "etabli.models.catalogue",
    "pipeline.learners.identity": "etabli.estimators.identity",
    "pipeline.learners.kmedoids": "etabli.estimators.kmedoids",
    "pipeline.learners.lof": "etabli.estimators.lof",
    "pipeline.learners.mixture": "etabli.estimators.mixture",
    "pipeline.learners.models": "etabli.models.fitted",
    "pipeline.learners.moments": "etabli.estimators.moments",
    "pipeline.learners.naive_bayes": "etabli.estimators.naive_bayes",
    "pipeline.learners.networks": "etabli.estimators.networks",
    "pipeline.learners.networks.autoencoder": "etabli.estimators.networks.autoencoder",
    "pipeline.learners.networks.cnn": "etabli.estimators.networks.cnn",
    "pipeline.learners.networks.gan": "etabli.estimators.networks.gan",
    "pipeline.learners.networks.mlp": "etabli.estimators.networks.mlp",
    "pipeline.learners.networks.transfer": "etabli.estimators.networks.transfer",
    "pipeline.learners.networks.vision": "etabli.estimators.networks.vision",
    "pipeline.learners.pca": "etabli.estimators.pca",
    "pipeline.learners.reducing": "etabli.models.reduced_encoder",
    "pipeline.learners.rules": "etabli.estimators.association_rules",
    "pipeline.learners.semi_supervised": "etabli.estimators.semi_supervised",
    "pipeline.learners.storing": "etabli.core.pickles",
    "pipeline.learners.svm": "etabli.estimators.svm",
    "pipeline.prediction": "etabli.prediction",
    "pipeline.prediction.predictor": "etabli.prediction.predictor",
    "pipeline.prediction.pyfunc": "etabli.prediction.pyfunc",
    "pipeline.scoring": "etabli.metrics",
    "pipeline.study": "etabli.study",
    "pipeline.study.reproducing": "etabli.study.dvc_runner",
    "pipeline.tasks": "etabli.tasks",
    "pipeline.tracking": "etabli.tracking",
}
MEMBERS = {
    "pipeline.config.settings.Reading": "etabli.settings.sections.ReadOptions",
    "pipeline.data.codec.Categories": "etabli.data.encoders.codec.CategoryLevels",
    "pipeline.data.codec.Quantities": "etabli.data.encoders.codec.QuantileLevels",
    "pipeline.learners.agents.a3c.ActorCritic": "etabli.estimators.agents.a3c.A3C",
    "pipeline.learners.agents.dqn.DeepQ": "etabli.estimators.agents.dqn.DQN",
    "pipeline.learners.agents.random_play.RandomPlay": (
        "etabli.estimators.agents.random_agent.RandomAgent"
    ),
    "pipeline.learners.agents.tabular.Tabular": "etabli.estimators.agents.tabular.TabularAgent",
    "pipeline.learners.base.Learner": "etabli.estimators.base.Estimator",
    "pipeline.learners.calibration.PlattScaled": (
        "etabli.estimators.calibration.PlattCalibratedClassifier"
    ),
    "pipeline.learners.identity.Identity": "etabli.estimators.identity.IdentityGenerator",
    "pipeline.learners.lof.LocalOutliers": "etabli.estimators.lof.LocalOutlierDetector",
    "pipeline.learners.mixture.Mixture": "etabli.estimators.mixture.GaussianMixtureClusterer",
    "pipeline.learners.models.Blend": "etabli.models.fitted.Ensemble",
    "pipeline.learners.networks.cnn.ConvolutionalClassifier": (
        "etabli.estimators.networks.cnn.CNNClassifier"
    ),
    "pipeline.learners.networks.gan.Adversarial": "etabli.estimators.networks.gan.GAN",
    "pipeline.learners.networks.mlp.DenseClassifier": (
        "etabli.estimators.networks.mlp.MLPClassifier"
    ),
    "pipeline.learners.networks.mlp.DenseRegressor": (
        "etabli.estimators.networks.mlp.MLPRegressor"
    ),
    "pipeline.learners.reducing.ReducingEncoder": "etabli.models.reduced_encoder.ReducedEncoder",
    "pipeline.learners.rules.Counts": "etabli.estimators.association_rules.RuleCounts",
    "pipeline.learners.semi_supervised.SelfTraining": (
        "etabli.estimators.semi_supervised.SelfTrainingLogistic"
    ),
    "pipeline.learners.semi_supervised.Spreading": (
        "etabli.estimators.semi_supervised.LabelSpreadingClassifier"
    ),
    "pipeline.learners.storing.freeze": "etabli.core.pickles.dump",
    "pipeline.learners.storing.thaw": "etabli.core.pickles.load",
}
# For each of today's classes, the attributes that its pickles hold under another name.
ATTRIBUTES = {
    "CategoryBlock": {"places": "indices"},
    "FittedClassifier": {"learnt": "seen_classes"},
    "ItemEncoder": {"places_": "indices_"},
    "LabelSpreadingClassifier": {"chances_": "label_distributions_"},
}


def is_released(module: str) -> bool:
    return module in MODULES


def current_path(path: str) -> str:
    """Today's path of a class or a function. Any other path, such as a user's, stays as it is."""
    module, _, name = path.rpartition(".")
    if not is_released(module):
        return path
    return MEMBERS.get(path, f"{MODULES[module]}.{name}")


class RenamedAttributes:
    """For a class in ATTRIBUTES, so that its old pickles load whoever unpickles them."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        classes = [one for one in type(self).__mro__ if RenamedAttributes in one.__bases__]
        renamed = {old: new for one in classes for old, new in ATTRIBUTES[one.__name__].items()}
        vars(self).update({renamed.get(name, name): value for name, value in state.items()})
