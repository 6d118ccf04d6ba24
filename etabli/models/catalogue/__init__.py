"""Every kind of model: its estimator, defaults and search space. Nothing heavy is imported."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from etabli.models.catalogue import work
from etabli.settings.sections import Range

OURS, CHAIN = "etabli.estimators", "chain"

SearchSpace = dict[str, Range | list[Any]]


@dataclass(frozen=True)
class Kind:
    summary: str
    estimators: dict[str, str]  # task: import path; "" for an ensemble of the other models
    defaults: dict[str, Any] = field(default_factory=dict)
    space: SearchSpace = field(default_factory=dict)
    task_defaults: dict[str, dict[str, Any]] = field(default_factory=dict)
    needs: tuple[str, ...] = ()  # column types, of which the data must have one
    bagged_in: tuple[str, ...] = ()  # the tasks in which bagging is the default
    quadratic_from: int | None = None  # the rows from which comparing every pair takes minutes
    # Whether one estimator learns several targets, and from rows that lack some of them.
    learns_several: Literal["no", "without gaps", "with gaps"] = "no"
    may_be_private: bool = False
    prefers_few_features: bool = False  # to a column for each word or label
    holds_rows: bool = False  # whether the fitted model is made of training rows
    is_baseline: bool = False  # it learns nothing, and is there to be beaten
    is_yardstick: bool = False  # it is there to be compared with, and is never the best
    has_source: bool = False  # whether its parameter `source` names a folder or a pretrained model
    suits_reweighting: bool = False  # for fairness, since it seldom learns rows by heart
    # For validation.budget: the work of one fit, and its parameters for so many times that work.
    fit_seconds: Callable[[work.Size, work.Params], float] | None = None
    at_pace: Callable[[work.Params, float], work.Params] | None = None
    gains_from_search: bool = False
    libraries: tuple[str, ...] = ()  # that it needs to predict, besides those that all kinds do
    imports: tuple[str, ...] = ()  # slow ones that only its fit makes, for `etabli run` to preload
    extra: tuple[str, str] | None = None  # that it needs, and a module that shows it to be there

    def defaults_for(self, task: str) -> dict[str, Any]:
        return self.defaults | self.task_defaults.get(task, {})


def _both(module: str, stem: str) -> dict[str, str]:
    return {
        "classification": f"{module}.{stem}Classifier",
        "regression": f"{module}.{stem}Regressor",
    }


def _agent(name: str) -> dict[str, str]:
    return {"reinforcement": f"{OURS}.{name}"}


def _forecaster(name: str) -> dict[str, str]:
    return {"forecasting": f"{OURS}.{name}"}


def _statistical(summary: str, name: str) -> Kind:
    return Kind(
        summary,
        _forecaster(f"{name}Forecaster"),
        libraries=("statsforecast",),
        imports=("statsforecast.models",),
        extra=("forecasting", "statsforecast"),
    )


def _log(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=True)


PRIVATE = _both(OURS, "Private")  # what stands in for a kind under `privacy`
TORCH = ("etabli.estimators.networks.loop",)
MANY_NEIGHBOURS = 50_000

FOREST_SPACE: SearchSpace = {
    "min_samples_leaf": _log(1, 30),
    "max_features": Range(low=0.05, high=1.0),
}

CLUSTER_SPACE: SearchSpace = {"n_clusters": Range(low=2, high=10)}

TABLE_DEFAULTS = {"steps": 300_000, "gamma": 0.99, "learning_rate": 0.3, "final_epsilon": 0.05}
TABLE_SPACE: SearchSpace = {
    "learning_rate": _log(0.03, 1.0),
    "final_epsilon": _log(0.005, 0.2),
    "exploring_share": Range(low=0.1, high=0.9),
}

CATALOGUE: dict[str, Kind] = {
    "baseline": Kind(
        "Always the most frequent class, the mean, or the last season: what any model must beat",
        _both("sklearn.dummy", "Dummy") | _forecaster("LastSeason"),
        is_baseline=True,
        fit_seconds=work.no_seconds,
    ),
    # Min-max inputs have a small spread, so the usual penalties would be far too strong.
    "logistic_regression": Kind(
        "A linear score turned into a probability",
        {"classification": "sklearn.linear_model.LogisticRegression"},
        {"C": 10.0, "max_iter": 2000},
        {"C": _log(0.01, 1000.0)},
        may_be_private=True,
        fit_seconds=work.line_seconds,
        suits_reweighting=True,
    ),
    "linear_regression": Kind(
        "Least squares, with a light penalty that steadies one-hot columns",
        {"regression": "sklearn.linear_model.Ridge"} | _forecaster("LinearForecaster"),
        {"alpha": 0.1},
        {"alpha": _log(0.0001, 100.0)},
        {"forecasting": {"alpha": 30.0}},
        may_be_private=True,
        fit_seconds=work.line_seconds,
    ),
    "knn": Kind(
        "The vote, or the mean, of the nearest training rows",
        _both("sklearn.neighbors", "KNeighbors"),
        {"n_neighbors": 5},
        {"n_neighbors": _log(1, 50), "weights": ["uniform", "distance"]},
        learns_several="without gaps",
        quadratic_from=MANY_NEIGHBOURS,
        holds_rows=True,
        fit_seconds=work.neighbours_seconds,
    ),
    "svm": Kind(
        "Support vector machine; past max_exact_rows its kernel is approximated",
        _both(OURS, "SupportVector"),
        {"C": 3.0, "kernel": "rbf", "gamma": "scale", "max_exact_rows": 5000},
        {"C": _log(0.1, 100.0), "gamma": _log(0.003, 10.0)},
        holds_rows=True,
        fit_seconds=work.support_vectors_seconds,
    ),
    "naive_bayes": Kind(
        "Gaussian for numbers, categorical for categories, multinomial for words",
        {"classification": f"{OURS}.MixedNaiveBayes"},
        {"alpha": 1.0, "word_alpha": 0.1},
        {
            "alpha": _log(0.01, 10.0),
            "word_alpha": _log(0.01, 1.0),
            "var_smoothing": _log(1e-6, 1.0),
        },
        fit_seconds=work.no_seconds,
    ),
    "decision_tree": Kind(
        "One tree of questions",
        _both("sklearn.tree", "DecisionTree"),
        {"max_depth": 10, "min_samples_leaf": 5},
        {"max_depth": Range(low=2, high=20), "min_samples_leaf": _log(1, 50)},
        fit_seconds=work.tree_seconds,
    ),
    "random_forest": Kind(
        "The mean of many trees, each grown on a resample",
        _both("sklearn.ensemble", "RandomForest"),
        {"n_estimators": 200, "min_samples_leaf": 2},
        FOREST_SPACE,
        {"regression": {"max_features": 0.4}},
        prefers_few_features=True,
        learns_several="without gaps",
        fit_seconds=work.forest_seconds,
        at_pace=work.forest_at_pace,
    ),
    "extra_trees": Kind(
        "The mean of many trees with random cuts",
        _both("sklearn.ensemble", "ExtraTrees"),
        {"n_estimators": 200, "min_samples_leaf": 2},
        FOREST_SPACE,
        {"regression": {"max_features": 0.6}},
        prefers_few_features=True,
        learns_several="without gaps",
        fit_seconds=work.forest_seconds,
        at_pace=work.forest_at_pace,
    ),
    "gradient_boosting": Kind(
        "LightGBM: trees that each correct the last, stopped when held-out rows stop gaining",
        _both(OURS, "Boosting") | _forecaster("BoostingForecaster"),
        {"n_estimators": 2000, "learning_rate": 0.05, "num_leaves": 16},
        {
            "learning_rate": _log(0.02, 0.2),
            "num_leaves": _log(4, 64),
            "min_child_samples": _log(2, 60),
            "colsample_bytree": Range(low=0.2, high=1.0),
            "reg_lambda": _log(0.001, 30.0),
        },
        {"forecasting": {"n_estimators": 400, "num_leaves": 63}},
        bagged_in=("classification", "regression"),
        prefers_few_features=True,
        libraries=("lightgbm",),
        imports=("lightgbm",),
        fit_seconds=work.boosting_seconds,
        at_pace=work.boosting_at_pace,
        gains_from_search=True,
        suits_reweighting=True,
    ),
    "mlp": Kind(
        "A torch network of dense layers, with early stopping",
        _both(OURS, "MLP"),
        {"hidden": [128, 64], "optimizer": "adam", "learning_rate": 0.003, "epochs": 200},
        {
            "hidden": [[32], [128], [128, 64], [256, 128]],
            "learning_rate": _log(0.0003, 0.02),
            "dropout": Range(low=0.0, high=0.5),
            "weight_decay": _log(0.0001, 1.0),
        },
        {"classification": {"loss": "cross_entropy"}, "regression": {"loss": "mse"}},
        learns_several="with gaps",
        prefers_few_features=True,
        may_be_private=True,
        bagged_in=("classification", "regression"),
        imports=TORCH,
        fit_seconds=work.network_seconds,
        at_pace=work.network_at_pace,
        gains_from_search=True,
    ),
    "cnn": Kind(
        "Convolutions, ReLU and pooling, then dense layers: for images, sounds and signals",
        {"classification": f"{OURS}.CNNClassifier"},
        {"channels": [32, 64], "hidden": [128], "learning_rate": 0.003, "augment": []},
        {
            "channels": [[16, 32], [32, 64], [32, 64, 128]],
            "learning_rate": _log(0.0005, 0.01),
            "dropout": Range(low=0.0, high=0.5),
        },
        needs=("array",),
        libraries=("torch",),
        bagged_in=("classification",),
        imports=TORCH,
    ),
    "transfer": Kind(
        "Starts from the cnn of another study, or from a pretrained model of images or of text",
        {"classification": f"{OURS}.TransferClassifier"},
        {"frozen": True},
        {"C": _log(0.01, 100.0)},
        needs=("array", "text"),
        libraries=("torch", "transformers"),
        imports=TORCH,
        has_source=True,
    ),
    "gnn": Kind(
        "Messages pass along the edges of graphs, trees, molecules or a network",
        _both(OURS, "GNN"),
        {"hidden": 64, "learning_rate": 0.003, "epochs": 200},
        {
            "hidden": [32, 64, 128],
            "layers": Range(low=1, high=5),
            "learning_rate": _log(0.0005, 0.01),
            "dropout": Range(low=0.0, high=0.6),
        },
        needs=("graph", "tree", "molecule", "node"),
        libraries=("torch", "torch-geometric"),
        bagged_in=("classification", "regression"),
        imports=(*TORCH, "etabli.estimators.networks.message_passing"),
    ),
    "self_training": Kind(
        "Logistic regression that adopts its confident answers on the rows with no target",
        {"classification": f"{OURS}.SelfTrainingLogistic"},
        {"C": 10.0, "threshold": 0.8},
        {"C": _log(0.1, 100.0), "threshold": Range(low=0.5, high=0.99)},
    ),
    "label_spreading": Kind(
        "Labels flow between neighbours, through the rows with no target",
        {"classification": f"{OURS}.LabelSpreadingClassifier"},
        {"n_neighbors": 7, "alpha": 0.9},
        {"n_neighbors": _log(3, 30), "alpha": Range(low=0.1, high=0.99)},
        quadratic_from=MANY_NEIGHBOURS,
        holds_rows=True,
    ),
    CHAIN: Kind(
        "For several targets: a model of the kind `base` for each, given the earlier ones' answers",
        dict.fromkeys(["classification", "regression"], "the base's"),
        task_defaults={
            "classification": {"base": "logistic_regression"},
            "regression": {"base": "gradient_boosting"},
        },
    ),
    "ensemble": Kind(
        "A weighted mean of the other models, chosen on their out-of-fold predictions",
        dict.fromkeys(["classification", "regression", "forecasting"], ""),
        {"rounds": 100},
    ),
    "ets": _statistical("Exponential smoothing of each series' level, trend and season", "ETS"),
    "theta": _statistical("Each series' smoothed level, with half its long trend", "Theta"),
    "arima": _statistical("Each series from its own lags and errors; slow on many series", "ARIMA"),
    "pretrained": Kind(
        "Chronos, a network that has learned from other people's series",
        _forecaster("PretrainedForecaster"),
        {"source": "amazon/chronos-bolt-tiny"},
        libraries=("torch", "transformers", "chronos-forecasting"),
        imports=TORCH,
        extra=("pretrained", "chronos"),
        has_source=True,
    ),
    "kmeans": Kind(
        "Clusters around their means",
        {"clustering": "sklearn.cluster.KMeans"},
        {"n_clusters": "silhouette", "n_init": 10},
        CLUSTER_SPACE,
    ),
    "kmedoids": Kind(
        "Clusters around actual rows, less swayed by outliers",
        {"clustering": f"{OURS}.KMedoids"},
        {"n_clusters": "silhouette", "metric": "euclidean"},
        CLUSTER_SPACE | {"metric": ["euclidean", "manhattan"]},
        holds_rows=True,
    ),
    "gaussian_mixture": Kind(
        "Gaussians of any shape, fitted by expectation-maximisation",
        {"clustering": f"{OURS}.GaussianMixtureClusterer"},
        {"n_clusters": "bic", "covariance_type": "auto"},
        CLUSTER_SPACE | {"covariance_type": ["full", "tied", "diag", "spherical"]},
    ),
    "moments": Kind(
        "Round Gaussians of one size, from second- and third-order moments",
        {"clustering": f"{OURS}.MomentMixture"},
        {"n_clusters": "silhouette"},
        CLUSTER_SPACE,
    ),
    "isolation_forest": Kind(
        "Strange rows are those that few random cuts isolate",
        {"anomaly": "sklearn.ensemble.IsolationForest"},
        {"n_estimators": 200},
    ),
    "lof": Kind(
        "Local outlier factor: strange rows lie in thinner surroundings than their neighbours",
        {"anomaly": f"{OURS}.LocalOutlierDetector"},
        {"n_neighbors": 20, "max_rows": 20_000},
        holds_rows=True,
    ),
    "pca": Kind(
        "The straight directions in which the rows vary most",
        {"reduction": f"{OURS}.PrincipalComponents"},
        {"n_components": 2},
    ),
    "autoencoder": Kind(
        "A torch network that rebuilds each row from a few numbers; strange rows rebuild badly",
        dict.fromkeys(["anomaly", "reduction"], f"{OURS}.Autoencoder"),
        {"n_components": 2, "learning_rate": 0.003},
        {"hidden": [[32], [128, 64], [256, 128, 32]], "learning_rate": _log(0.0003, 0.02)},
        # A detector must not learn the strange rows too, so it is small and brief.
        {
            "anomaly": {"hidden": [16], "epochs": 20},
            "reduction": {"hidden": [128, 64], "epochs": 200},
        },
        bagged_in=("anomaly",),
        imports=TORCH,
    ),
    "identity": Kind(
        "Real rows: the yardstick that no generator beats on utility, and never the best",
        {"generation": f"{OURS}.IdentityGenerator"},
        holds_rows=True,
        is_yardstick=True,
    ),
    "gan": Kind(
        "A generator from normal noise, trained against a discriminator",
        {"generation": f"{OURS}.GAN"},
        {"steps": 3000, "hidden": [256, 256], "learning_rate": 0.003},
        imports=TORCH,
    ),
    "association_rules": Kind(
        "Items that are found together: if these, then that",
        {"rules": f"{OURS}.AssociationRules"},
        {"min_support": 0.005, "min_confidence": 0.5},
    ),
    "random": Kind("Any action: what any agent must beat", _agent("RandomAgent"), is_baseline=True),
    "monte_carlo": Kind(
        "First-visit Monte Carlo control: a table of values, from whole episodes' returns",
        _agent("MonteCarlo"),
        {"steps": 500_000, "gamma": 0.99, "learning_rate": 0.02, "final_learning_rate": 0.002},
        TABLE_SPACE | {"learning_rate": _log(0.003, 0.2)},
    ),
    "q_learning": Kind(
        "A table of the best policy's values, whatever it does to explore",
        _agent("QLearning"),
        TABLE_DEFAULTS,
        TABLE_SPACE,
    ),
    "sarsa": Kind(
        "A table of its own policy's values, exploration included",
        _agent("Sarsa"),
        TABLE_DEFAULTS,
        TABLE_SPACE,
    ),
    "dqn": Kind(
        "Q-learning with a network, a replay memory and a target network",
        _agent("DQN"),
        {"steps": 60_000, "gamma": 0.99, "hidden": [128, 128], "learning_rate": 0.002},
        {"learning_rate": _log(0.0002, 0.005), "target_every": _log(50, 2000)},
        imports=TORCH,
    ),
    "a3c": Kind(
        "An actor and a critic, which several workers update",
        _agent("A3C"),
        {"steps": 150_000, "gamma": 0.99, "learning_rate": 0.001, "asynchronous": False},
        {"learning_rate": _log(0.0002, 0.005), "n_steps": _log(5, 50), "entropy": _log(0.001, 0.1)},
        imports=TORCH,
    ),
}


def kinds_for(task: str) -> list[str]:
    return [name for name, kind in CATALOGUE.items() if task in kind.estimators]


def is_ensemble(kind: str) -> bool:
    return kind in CATALOGUE and not any(CATALOGUE[kind].estimators.values())


def is_baseline(kind: str) -> bool:
    return kind in CATALOGUE and CATALOGUE[kind].is_baseline


def is_yardstick(kind: str) -> bool:
    return kind in CATALOGUE and CATALOGUE[kind].is_yardstick
