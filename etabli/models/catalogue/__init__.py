"""Every kind of model, with its estimator, default hyperparameters and search space.

Estimators are given by import path, so this module imports no slow library.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from etabli.models.catalogue import work
from etabli.settings.sections import Range

OURS, CHAIN = "etabli.estimators", "chain"
PREFERRED = "preferred"  # the parameter that makes an ensemble the best unless it is clearly worse

SearchSpace = dict[str, Range | list[Any]]


@dataclass(frozen=True)
class Kind:
    """One entry of the catalogue: a kind of model, and what it can do."""

    summary: str  # shown to users by `etabli models`
    # The import path of the estimator for each task. It is "" for an ensemble of the other models.
    estimators: dict[str, str]
    defaults: dict[str, Any] = field(default_factory=dict)
    space: SearchSpace = field(default_factory=dict)
    task_defaults: dict[str, dict[str, Any]] = field(default_factory=dict)
    needs: tuple[str, ...] = ()  # the data must have a column of one of these types
    bagged_in: tuple[str, ...] = ()  # the tasks in which bagging is the default
    # The number of rows from which it takes minutes, because it compares every pair of rows.
    quadratic_from: int | None = None
    # Whether one estimator can learn several targets. "with gaps" allows missing target values.
    learns_several: Literal["no", "without gaps", "with gaps"] = "no"
    may_be_private: bool = False
    # The estimators to use instead if a model has a loss, a penalty of "cv" or a constraint.
    extended: dict[str, str] = field(default_factory=dict)
    monotone_param: str | None = None  # the parameter that takes the sign of each feature
    takes_loss: bool = False  # whether its regressor has the parameter `loss`
    prefers_few_features: bool = False  # rather than one for each word or category
    holds_rows: bool = False  # whether the fitted model contains training rows
    is_baseline: bool = False  # it is a trivial model that the others should beat
    is_yardstick: bool = False  # it is only for comparison, and is never chosen as the best
    has_source: bool = False  # whether its parameter `source` names a folder or a pretrained model
    # Whether a fairness constraint can be met by reweighting rows, since it seldom memorises them.
    suits_reweighting: bool = False
    # For validation.budget: the estimated seconds of one fit, and a function that returns the
    # hyperparameters that scale this work by a multiplier.
    fit_seconds: Callable[[work.Size, work.Params], float] | None = None
    at_pace: Callable[[work.Params, float], work.Params] | None = None
    gains_from_search: bool = False
    libraries: tuple[str, ...] = ()  # needed to predict, besides those that every kind needs
    imports: tuple[str, ...] = ()  # slow modules that its fit imports; `etabli run` preloads them
    # The pip extra that it needs, and a module whose presence shows that the extra is installed.
    extra: tuple[str, str] | None = None

    def defaults_for(self, task: str) -> dict[str, Any]:
        """Return the default hyperparameters for a task."""
        return self.defaults | self.task_defaults.get(task, {})


def _supervised_paths(module: str, stem: str) -> dict[str, str]:
    """Return the import paths of `<stem>Classifier` and `<stem>Regressor`, by task."""
    return {
        "classification": f"{module}.{stem}Classifier",
        "regression": f"{module}.{stem}Regressor",
    }


def _agent_path(name: str) -> dict[str, str]:
    """Return the `estimators` of a kind that is a reinforcement learning agent."""
    return {"reinforcement": f"{OURS}.{name}"}


def _forecaster_path(name: str) -> dict[str, str]:
    """Return the `estimators` of a kind that is a forecaster."""
    return {"forecasting": f"{OURS}.{name}"}


def _recommender_path(name: str) -> dict[str, str]:
    """Return the `estimators` of a kind that is a recommender."""
    return {"recommendation": f"{OURS}.{name}"}


def _make_statistical_kind(summary: str, name: str) -> Kind:
    """Return the kind for a forecaster that is based on statsforecast."""
    return Kind(
        summary,
        _forecaster_path(f"{name}Forecaster"),
        libraries=("statsforecast",),
        imports=("statsforecast.models",),
        extra=("forecasting", "statsforecast"),
    )


def _log_range(low: float, high: float) -> Range:
    """Return a search range on a logarithmic scale."""
    return Range(low=low, high=high, log=True)


PRIVATE = _supervised_paths(
    OURS, "Private"
)  # these replace a kind's estimators when `privacy` is set
TORCH = ("etabli.estimators.networks.loop",)
MANY_NEIGHBOURS = 50_000

FOREST_SPACE: SearchSpace = {
    "min_samples_leaf": _log_range(1, 30),
    "max_features": Range(low=0.05, high=1.0),
}

CLUSTER_SPACE: SearchSpace = {"n_clusters": Range(low=2, high=10)}

RECENCY_SPACE: SearchSpace = {
    "half_life": _log_range(0.05, 5.0),
    "history_half_life": _log_range(0.02, 5.0),
    "trend": Range(low=0.0, high=1.5),
}

TABLE_DEFAULTS = {"steps": 300_000, "gamma": 0.99, "learning_rate": 0.3, "final_epsilon": 0.05}
TABLE_SPACE: SearchSpace = {
    "learning_rate": _log_range(0.03, 1.0),
    "final_epsilon": _log_range(0.005, 0.2),
    "exploring_share": Range(low=0.1, high=0.9),
}

CATALOGUE: dict[str, Kind] = {
    "baseline": Kind(
        "The commonest class, the mean, the last season or popular items; others should beat it",
        _supervised_paths("sklearn.dummy", "Dummy")
        | _forecaster_path("LastSeason")
        | _recommender_path("RecentPopularity"),
        is_baseline=True,
        fit_seconds=work.no_seconds,
    ),
    # Min-max scaled features vary little, so the usual regularisation would be far too strong.
    "logistic_regression": Kind(
        "A linear model that predicts the probability of each class",
        {"classification": "sklearn.linear_model.LogisticRegression"},
        {"C": 10.0, "max_iter": 2000},
        {"C": _log_range(0.01, 1000.0)},
        extended={"classification": f"{OURS}.LinearClassifier"},
        monotone_param="monotone",
        may_be_private=True,
        fit_seconds=work.linear_model_seconds,
        suits_reweighting=True,
    ),
    "linear_regression": Kind(
        "Ridge regression: least squares, with a small penalty that keeps the coefficients stable",
        {"regression": "sklearn.linear_model.Ridge"} | _forecaster_path("LinearForecaster"),
        {"alpha": 0.1},
        {"alpha": _log_range(0.0001, 100.0)},
        {"forecasting": {"alpha": 30.0}},
        extended={"regression": f"{OURS}.LinearRegressor"},
        monotone_param="monotone",
        takes_loss=True,
        may_be_private=True,
        fit_seconds=work.linear_model_seconds,
    ),
    "knn": Kind(
        "k-nearest neighbours: predicts the vote or the mean of the most similar training rows",
        _supervised_paths("sklearn.neighbors", "KNeighbors"),
        {"n_neighbors": 5},
        {"n_neighbors": _log_range(1, 50), "weights": ["uniform", "distance"]},
        learns_several="without gaps",
        quadratic_from=MANY_NEIGHBOURS,
        holds_rows=True,
        fit_seconds=work.neighbours_seconds,
    ),
    "svm": Kind(
        "Support vector machine; with more rows than max_exact_rows, the kernel is approximated",
        _supervised_paths(OURS, "SupportVector"),
        {"C": 3.0, "kernel": "rbf", "gamma": "scale", "max_exact_rows": 5000},
        {"C": _log_range(0.1, 100.0), "gamma": _log_range(0.003, 10.0)},
        holds_rows=True,
        fit_seconds=work.support_vectors_seconds,
    ),
    "gaussian_process": Kind(
        "A smooth model for small tables, which tunes its own kernel; it keeps no training row",
        _supervised_paths(OURS, "GaussianProcess"),
        {"n_features": 500},
        {"n_features": _log_range(100, 2000), "stretches": Range(low=0, high=5)},
        bagged_in=("classification", "regression"),
        prefers_few_features=True,
        fit_seconds=work.gaussian_process_seconds,
    ),
    "naive_bayes": Kind(
        "Naive Bayes: Gaussian for numbers, categorical for categories, multinomial for words",
        {"classification": f"{OURS}.MixedNaiveBayes"},
        {"alpha": 1.0, "word_alpha": 0.1},
        {
            "alpha": _log_range(0.01, 10.0),
            "word_alpha": _log_range(0.01, 1.0),
            "var_smoothing": _log_range(1e-6, 1.0),
        },
        fit_seconds=work.no_seconds,
    ),
    "decision_tree": Kind(
        "A single decision tree, which splits the rows on one feature at a time",
        _supervised_paths("sklearn.tree", "DecisionTree"),
        {"max_depth": 10, "min_samples_leaf": 5},
        {"max_depth": Range(low=2, high=20), "min_samples_leaf": _log_range(1, 50)},
        monotone_param="monotonic_cst",
        fit_seconds=work.tree_seconds,
    ),
    "random_forest": Kind(
        "The average of many decision trees, each trained on a bootstrap sample of the rows",
        _supervised_paths("sklearn.ensemble", "RandomForest"),
        {"n_estimators": 200, "min_samples_leaf": 2},
        FOREST_SPACE,
        {"regression": {"max_features": 0.4}},
        monotone_param="monotonic_cst",
        prefers_few_features=True,
        learns_several="without gaps",
        fit_seconds=work.forest_seconds,
        at_pace=work.scale_forest_work,
    ),
    "extra_trees": Kind(
        "The average of many decision trees whose split points are drawn at random",
        _supervised_paths("sklearn.ensemble", "ExtraTrees"),
        {"n_estimators": 200, "min_samples_leaf": 2},
        FOREST_SPACE,
        {"regression": {"max_features": 0.6}},
        monotone_param="monotonic_cst",
        prefers_few_features=True,
        learns_several="without gaps",
        fit_seconds=work.forest_seconds,
        at_pace=work.scale_forest_work,
    ),
    "gradient_boosting": Kind(
        "LightGBM: a sequence of trees, each of which corrects the errors of those before it",
        _supervised_paths(OURS, "Boosting") | _forecaster_path("BoostingForecaster"),
        {"n_estimators": 2000, "learning_rate": 0.05, "num_leaves": 16},
        {
            "learning_rate": _log_range(0.02, 0.2),
            "num_leaves": _log_range(4, 64),
            "min_child_samples": _log_range(2, 60),
            "colsample_bytree": Range(low=0.2, high=1.0),
            "reg_lambda": _log_range(0.001, 30.0),
        },
        {"forecasting": {"n_estimators": 400, "num_leaves": 63}},
        monotone_param="monotone",
        takes_loss=True,
        bagged_in=("classification", "regression"),
        prefers_few_features=True,
        libraries=("lightgbm",),
        imports=("lightgbm",),
        fit_seconds=work.boosting_seconds,
        at_pace=work.scale_boosting_work,
        gains_from_search=True,
        suits_reweighting=True,
    ),
    "mlp": Kind(
        "Multilayer perceptron: a neural network of dense layers in PyTorch, with early stopping",
        _supervised_paths(OURS, "MLP"),
        {"hidden": [128, 64], "optimizer": "adam", "learning_rate": 0.003, "epochs": 200},
        {
            "hidden": [[32], [128], [128, 64], [256, 128]],
            "learning_rate": _log_range(0.0003, 0.02),
            "dropout": Range(low=0.0, high=0.5),
            "weight_decay": _log_range(0.0001, 1.0),
        },
        {"classification": {"loss": "cross_entropy"}, "regression": {"loss": "mse"}},
        learns_several="with gaps",
        takes_loss=True,
        prefers_few_features=True,
        may_be_private=True,
        bagged_in=("classification", "regression"),
        imports=TORCH,
        fit_seconds=work.network_seconds,
        at_pace=work.scale_network_work,
        gains_from_search=True,
    ),
    "cnn": Kind(
        "Convolutional neural network, for images, sounds and signals",
        {"classification": f"{OURS}.CNNClassifier"},
        {"channels": [32, 64], "hidden": [128], "learning_rate": 0.003, "augment": []},
        {
            "channels": [[16, 32], [32, 64], [32, 64, 128]],
            "learning_rate": _log_range(0.0005, 0.01),
            "dropout": Range(low=0.0, high=0.5),
        },
        needs=("array",),
        libraries=("torch",),
        bagged_in=("classification",),
        imports=TORCH,
    ),
    "transfer": Kind(
        "Transfer learning from the cnn of another study, or from a pretrained image or text model",
        {"classification": f"{OURS}.TransferClassifier"},
        {"frozen": True},
        {"C": _log_range(0.01, 100.0)},
        needs=("array", "text"),
        libraries=("torch", "transformers"),
        imports=TORCH,
        has_source=True,
    ),
    "gnn": Kind(
        "Graph neural network, for graphs, trees, molecules or the nodes of one large graph",
        _supervised_paths(OURS, "GNN"),
        {"hidden": 64, "learning_rate": 0.003, "epochs": 200},
        {
            "hidden": [32, 64, 128],
            "layers": Range(low=1, high=5),
            "learning_rate": _log_range(0.0005, 0.01),
            "dropout": Range(low=0.0, high=0.6),
        },
        needs=("graph", "tree", "molecule", "node"),
        libraries=("torch", "torch-geometric"),
        bagged_in=("classification", "regression"),
        imports=(*TORCH, "etabli.estimators.networks.message_passing"),
    ),
    "self_training": Kind(
        "Logistic regression that also trains on its own confident predictions for unlabelled rows",
        {"classification": f"{OURS}.SelfTrainingLogistic"},
        {"C": 10.0, "threshold": 0.8},
        {"C": _log_range(0.1, 100.0), "threshold": Range(low=0.5, high=0.99)},
    ),
    "label_spreading": Kind(
        "Semi-supervised: spreads the known labels to neighbouring rows, including unlabelled ones",
        {"classification": f"{OURS}.LabelSpreadingClassifier"},
        {"n_neighbors": 7, "alpha": 0.9},
        {"n_neighbors": _log_range(3, 30), "alpha": Range(low=0.1, high=0.99)},
        quadratic_from=MANY_NEIGHBOURS,
        holds_rows=True,
    ),
    CHAIN: Kind(
        "One model of the kind `base` per target; each also uses the earlier targets' predictions",
        dict.fromkeys(["classification", "regression"], "the base's"),
        task_defaults={
            "classification": {"base": "logistic_regression"},
            "regression": {"base": "gradient_boosting"},
        },
    ),
    "ensemble": Kind(
        "A weighted average of the other models, with weights chosen on out-of-fold predictions",
        dict.fromkeys(["classification", "regression", "forecasting", "recommendation"], ""),
        {"rounds": 100},
        task_defaults={"recommendation": {"rounds": 10}},
    ),
    "level_regression": Kind(
        "A linear model of demand: each series' recent level, times effects learned across series",
        _forecaster_path("LinearForecaster"),
        {"alpha": 30.0, "base": "level"},
    ),
    "ets": _make_statistical_kind(
        "Exponential smoothing of the level, trend and seasonality of each series", "ETS"
    ),
    "theta": _make_statistical_kind(
        "Theta method: the smoothed level of each series, plus half its long-term trend", "Theta"
    ),
    "arima": _make_statistical_kind(
        "ARIMA: forecasts each series from its own past values and errors; slow on many series",
        "ARIMA",
    ),
    "intermittent": _make_statistical_kind(
        "TSB, IMAPA, ADIDA or Croston: the expected demand of a series that is often zero",
        "Intermittent",
    ),
    "pretrained": Kind(
        "Chronos: a neural network for forecasting that was pretrained on many other time series",
        _forecaster_path("PretrainedForecaster"),
        {"source": "amazon/chronos-bolt-tiny"},
        libraries=("torch", "transformers", "chronos-forecasting"),
        imports=TORCH,
        extra=("pretrained", "chronos"),
        has_source=True,
    ),
    "item_knn": Kind(
        "Item-based nearest neighbours: recommends items that share their users with your own",
        _recommender_path("ItemNeighbours"),
        {"n_neighbors": 30, "shrinkage": 10.0},
        {"n_neighbors": _log_range(10, 500), "shrinkage": _log_range(0.1, 300.0)} | RECENCY_SPACE,
    ),
    "ease": Kind(
        "EASE: a linear model of each item from all the others, for up to 10,000 items",
        _recommender_path("EASE"),
        {"alpha": 500.0},
        {"alpha": _log_range(5.0, 10_000.0)} | RECENCY_SPACE,
    ),
    "als": Kind(
        "Alternating least squares: describes each user and each item by a few learned factors",
        _recommender_path("ALS"),
        {"factors": 64, "regularization": "auto", "confidence": 3.0},
        {
            "factors": _log_range(8, 128),
            "regularization": _log_range(1.0, 300.0),
            "confidence": _log_range(0.5, 40.0),
        }
        | RECENCY_SPACE,
        extra=("recommendation", "implicit"),
    ),
    "kmeans": Kind(
        "k-means: assigns each row to the cluster whose mean is nearest",
        {"clustering": "sklearn.cluster.KMeans"},
        {"n_clusters": "silhouette", "n_init": 10},
        CLUSTER_SPACE,
    ),
    "kmedoids": Kind(
        "k-medoids: like k-means, but each centre is a real row, so outliers matter less",
        {"clustering": f"{OURS}.KMedoids"},
        {"n_clusters": "silhouette", "metric": "euclidean"},
        CLUSTER_SPACE | {"metric": ["euclidean", "manhattan"]},
        holds_rows=True,
    ),
    "gaussian_mixture": Kind(
        "A mixture of Gaussians, one for each cluster, fitted by expectation-maximisation",
        {"clustering": f"{OURS}.GaussianMixtureClusterer"},
        {"n_clusters": "bic", "covariance_type": "auto"},
        CLUSTER_SPACE | {"covariance_type": ["full", "tied", "diag", "spherical"]},
    ),
    "moments": Kind(
        "A mixture of spherical Gaussians of equal variance, fitted by the method of moments",
        {"clustering": f"{OURS}.MomentMixture"},
        {"n_clusters": "silhouette"},
        CLUSTER_SPACE,
    ),
    "isolation_forest": Kind(
        "Flags as anomalies the rows that a few random splits are enough to isolate",
        {"anomaly": "sklearn.ensemble.IsolationForest"},
        {"n_estimators": 200},
    ),
    "lof": Kind(
        "Local outlier factor: flags rows that lie in a less dense region than their neighbours do",
        {"anomaly": f"{OURS}.LocalOutlierDetector"},
        {"n_neighbors": 20, "max_rows": 20_000},
        holds_rows=True,
    ),
    "pca": Kind(
        "Principal component analysis: projects the rows onto the directions of greatest variance",
        {"reduction": f"{OURS}.PrincipalComponents"},
        {"n_components": 2},
    ),
    "autoencoder": Kind(
        "A neural network that compresses and reconstructs each row; anomalies reconstruct badly",
        dict.fromkeys(["anomaly", "reduction"], f"{OURS}.Autoencoder"),
        {"n_components": 2, "learning_rate": 0.003},
        {"hidden": [[32], [128, 64], [256, 128, 32]], "learning_rate": _log_range(0.0003, 0.02)},
        # A detector must not learn to reconstruct anomalies, so it is small and trains briefly.
        {
            "anomaly": {"hidden": [16], "epochs": 20},
            "reduction": {"hidden": [128, 64], "epochs": 200},
        },
        bagged_in=("anomaly",),
        imports=TORCH,
    ),
    "identity": Kind(
        "Returns real training rows, as an upper bound on utility; it is never chosen as the best",
        {"generation": f"{OURS}.IdentityGenerator"},
        holds_rows=True,
        is_yardstick=True,
    ),
    "gan": Kind(
        "Generative adversarial network: a generator of rows, trained against a discriminator",
        {"generation": f"{OURS}.GAN"},
        {"steps": 3000, "hidden": [256, 256], "learning_rate": 0.003},
        imports=TORCH,
    ),
    "association_rules": Kind(
        "Finds rules such as: baskets that contain bread and butter often contain milk too",
        {"rules": f"{OURS}.AssociationRules"},
        {"min_support": 0.005, "min_confidence": 0.5},
    ),
    "random": Kind(
        "Chooses its actions at random; other agents should beat it",
        _agent_path("RandomAgent"),
        is_baseline=True,
    ),
    "monte_carlo": Kind(
        "First-visit Monte Carlo control: learns a table of action values from complete episodes",
        _agent_path("MonteCarlo"),
        {"steps": 500_000, "gamma": 0.99, "learning_rate": 0.02, "final_learning_rate": 0.002},
        TABLE_SPACE | {"learning_rate": _log_range(0.003, 0.2)},
    ),
    "q_learning": Kind(
        "Tabular Q-learning (off-policy): learns the best policy's action values while it explores",
        _agent_path("QLearning"),
        TABLE_DEFAULTS,
        TABLE_SPACE,
    ),
    "sarsa": Kind(
        "Tabular SARSA (on-policy): learns its own policy's action values, including exploration",
        _agent_path("Sarsa"),
        TABLE_DEFAULTS,
        TABLE_SPACE,
    ),
    "dqn": Kind(
        "Deep Q-network: Q-learning with a neural network, a replay buffer and a target network",
        _agent_path("DQN"),
        {"steps": 60_000, "gamma": 0.99, "hidden": [128, 128], "learning_rate": 0.002},
        {"learning_rate": _log_range(0.0002, 0.005), "target_every": _log_range(50, 2000)},
        imports=TORCH,
    ),
    "a3c": Kind(
        "Advantage actor-critic: several workers update a shared policy and value function",
        _agent_path("A3C"),
        {"steps": 150_000, "gamma": 0.99, "learning_rate": 0.001, "asynchronous": False},
        {
            "learning_rate": _log_range(0.0002, 0.005),
            "n_steps": _log_range(5, 50),
            "entropy": _log_range(0.001, 0.1),
        },
        imports=TORCH,
    ),
}


def kinds_for(task: str) -> list[str]:
    """List the names of the kinds that support a task."""
    return [name for name, kind in CATALOGUE.items() if task in kind.estimators]


def is_ensemble(kind: str) -> bool:
    """Tell whether the kind combines the other models, and so has no estimator of its own."""
    return kind in CATALOGUE and not any(CATALOGUE[kind].estimators.values())


def is_baseline(kind: str) -> bool:
    """Tell whether the kind is a trivial model that the others should beat."""
    return kind in CATALOGUE and CATALOGUE[kind].is_baseline


def is_yardstick(kind: str) -> bool:
    """Tell whether the kind is only for comparison, and is never chosen as the best."""
    return kind in CATALOGUE and CATALOGUE[kind].is_yardstick
