"""The import paths of format 1, and their current equivalents.

A stored study may use the old paths in its pickles, a model's `kind`, its logged models or its
custom/ code.
"""

from typing import Any

PACKAGE = "pipeline"

# A module's entry applies to everything in it, except the names that are listed in MEMBERS.
MODULES = {
    "pipeline.data": "etabli.data",
    "pipeline.data.bands": "etabli.data.value_bands",
    "pipeline.data.codec": "etabli.data.encoders.codec",
    "pipeline.data.encoding": "etabli.data.encoders.blocks",
    "pipeline.data.environments": "etabli.data.environments",
    "pipeline.data.environments.encoding": "etabli.data.environments.observations",
    "pipeline.data.items": "etabli.data.baskets.encoder",
    "pipeline.data.schema": "etabli.data.schema",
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
    "pipeline.learners.agents.world": "etabli.estimators.agents.encoded_environment",
    "pipeline.learners.base": "etabli.estimators.base",
    "pipeline.learners.boosting": "etabli.estimators.boosting",
    "pipeline.learners.calibration": "etabli.estimators.calibration",
    "pipeline.learners.identity": "etabli.estimators.identity_generator",
    "pipeline.learners.kmedoids": "etabli.estimators.kmedoids",
    "pipeline.learners.lof": "etabli.estimators.lof",
    "pipeline.learners.mixture": "etabli.estimators.gaussian_mixture",
    "pipeline.learners.models": "etabli.models.fitted",
    "pipeline.learners.moments": "etabli.estimators.moment_mixture",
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
    "pipeline.learners.svm": "etabli.estimators.svm",
    "pipeline.prediction": "etabli.prediction",
    "pipeline.prediction.pyfunc": "etabli.prediction.pyfunc",
}
MEMBERS = {
    "pipeline.data.codec.Categories": "etabli.data.encoders.codec.CategoryLevels",
    "pipeline.data.codec.Quantities": "etabli.data.encoders.codec.QuantileLevels",
    "pipeline.data.encoding.ArrayBlock": "etabli.data.media.encoder.ArrayBlock",
    "pipeline.data.encoding.Encoder": "etabli.models.format_1_classes.Format1Encoder",
    "pipeline.data.schema.Environment": "etabli.data.environments.description.Environment",
    "pipeline.data.schema.Media": "etabli.data.media.description.Media",
    "pipeline.data.schema.Space": "etabli.data.environments.description.Space",
    "pipeline.learners.agents.a3c.ActorCritic": "etabli.estimators.A3C",
    "pipeline.learners.agents.dqn.DeepQ": "etabli.estimators.DQN",
    "pipeline.learners.agents.random_play.RandomPlay": "etabli.estimators.RandomAgent",
    "pipeline.learners.agents.tabular.Tabular": "etabli.estimators.agents.tabular.TabularAgent",
    "pipeline.learners.base.Learner": "etabli.estimators.base.Estimator",
    "pipeline.learners.calibration.PlattScaled": "etabli.estimators.PlattCalibratedClassifier",
    "pipeline.learners.identity.Identity": "etabli.estimators.IdentityGenerator",
    "pipeline.learners.lof.LocalOutliers": "etabli.estimators.LocalOutlierDetector",
    "pipeline.learners.mixture.Mixture": "etabli.estimators.GaussianMixtureClusterer",
    "pipeline.learners.models.FittedClassifier": (
        "etabli.models.format_1_classes.Format1FittedClassifier"
    ),
    "pipeline.learners.networks.cnn.ConvolutionalClassifier": "etabli.estimators.CNNClassifier",
    "pipeline.learners.networks.gan.Adversarial": "etabli.estimators.GAN",
    "pipeline.learners.networks.mlp.DenseClassifier": "etabli.estimators.MLPClassifier",
    "pipeline.learners.networks.mlp.DenseRegressor": "etabli.estimators.MLPRegressor",
    "pipeline.learners.reducing.ReducingEncoder": (
        "etabli.models.format_1_classes.Format1ReducedEncoder"
    ),
    "pipeline.learners.rules.Counts": "etabli.estimators.association_rules.RuleCounts",
    "pipeline.learners.semi_supervised.SelfTraining": "etabli.estimators.SelfTrainingLogistic",
    "pipeline.learners.semi_supervised.Spreading": "etabli.estimators.LabelSpreadingClassifier",
}
# For each current class, the attribute names in its old pickles, and their current names.
ATTRIBUTES = {
    "CategoryBlock": {"places": "indices"},
    "ItemEncoder": {"places_": "indices_"},
    "LabelSpreadingClassifier": {"chances_": "label_distributions_"},
}


def is_released(module: str) -> bool:
    """Return whether this is the name of a format 1 module that stored studies may refer to."""
    return module in MODULES


def current_path(path: str) -> str:
    """Return the current import path of a class or function of format 1.

    Any other path, such as one in a user's code, is returned unchanged.
    """
    module, _, name = path.rpartition(".")
    if not is_released(module):
        return path
    return MEMBERS.get(path, f"{MODULES[module]}.{name}")


class RenamedAttributes:
    """A mixin that renames old attributes on unpickling, for the classes in ATTRIBUTES.

    The class does the renaming itself, so that its old pickles load with any unpickler.
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        classes = [class_ for class_ in type(self).__mro__ if RenamedAttributes in class_.__bases__]
        renamed = {
            old: new for class_ in classes for old, new in ATTRIBUTES[class_.__name__].items()
        }
        vars(self).update({renamed.get(name, name): value for name, value in state.items()})
