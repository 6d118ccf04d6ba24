"""Établi's own estimators. They follow scikit-learn's API, and work without a study."""

from etabli.estimators.agents.a3c import A3C
from etabli.estimators.agents.dqn import DQN
from etabli.estimators.agents.monte_carlo import MonteCarlo
from etabli.estimators.agents.q_learning import QLearning
from etabli.estimators.agents.random_agent import RandomAgent
from etabli.estimators.agents.sarsa import Sarsa
from etabli.estimators.association_rules import AssociationRules
from etabli.estimators.boosting import BoostingClassifier, BoostingRegressor
from etabli.estimators.calibration import PlattCalibratedClassifier
from etabli.estimators.forecasters.base import LastSeason
from etabli.estimators.forecasters.pooled import (
    BoostingForecaster,
    LinearForecaster,
    RegressorForecaster,
)
from etabli.estimators.forecasters.pretrained import PretrainedForecaster
from etabli.estimators.forecasters.statistical import (
    ARIMAForecaster,
    ETSForecaster,
    IntermittentForecaster,
    ThetaForecaster,
)
from etabli.estimators.gaussian_mixture import GaussianMixtureClusterer
from etabli.estimators.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from etabli.estimators.identity_generator import IdentityGenerator
from etabli.estimators.kmedoids import KMedoids
from etabli.estimators.linear import LinearClassifier, LinearRegressor
from etabli.estimators.lof import LocalOutlierDetector
from etabli.estimators.moment_mixture import MomentMixture
from etabli.estimators.naive_bayes import MixedNaiveBayes
from etabli.estimators.networks.autoencoder import Autoencoder
from etabli.estimators.networks.cnn import CNNClassifier
from etabli.estimators.networks.gan import GAN
from etabli.estimators.networks.gnn import GNNClassifier, GNNRegressor
from etabli.estimators.networks.mlp import MLPClassifier, MLPRegressor
from etabli.estimators.networks.private import PrivateClassifier, PrivateRegressor
from etabli.estimators.networks.transfer import TransferClassifier
from etabli.estimators.pca import PrincipalComponents
from etabli.estimators.recommenders.als import ALS
from etabli.estimators.recommenders.base import RecentPopularity
from etabli.estimators.recommenders.ease import EASE
from etabli.estimators.recommenders.item_knn import ItemNeighbours
from etabli.estimators.semi_supervised import LabelSpreadingClassifier, SelfTrainingLogistic
from etabli.estimators.svm import SupportVectorClassifier, SupportVectorRegressor
from etabli.estimators.table_encoder import TableEncoder

__all__ = [
    "A3C",
    "ALS",
    "DQN",
    "EASE",
    "GAN",
    "ARIMAForecaster",
    "AssociationRules",
    "Autoencoder",
    "BoostingClassifier",
    "BoostingForecaster",
    "BoostingRegressor",
    "CNNClassifier",
    "ETSForecaster",
    "GNNClassifier",
    "GNNRegressor",
    "GaussianMixtureClusterer",
    "GaussianProcessClassifier",
    "GaussianProcessRegressor",
    "IdentityGenerator",
    "IntermittentForecaster",
    "ItemNeighbours",
    "KMedoids",
    "LabelSpreadingClassifier",
    "LastSeason",
    "LinearClassifier",
    "LinearForecaster",
    "LinearRegressor",
    "LocalOutlierDetector",
    "MLPClassifier",
    "MLPRegressor",
    "MixedNaiveBayes",
    "MomentMixture",
    "MonteCarlo",
    "PlattCalibratedClassifier",
    "PretrainedForecaster",
    "PrincipalComponents",
    "PrivateClassifier",
    "PrivateRegressor",
    "QLearning",
    "RandomAgent",
    "RecentPopularity",
    "RegressorForecaster",
    "Sarsa",
    "SelfTrainingLogistic",
    "SupportVectorClassifier",
    "SupportVectorRegressor",
    "TableEncoder",
    "ThetaForecaster",
    "TransferClassifier",
]
