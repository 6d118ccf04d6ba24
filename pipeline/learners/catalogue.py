"""Every kind of model: its estimator, defaults and search space. Nothing heavy is imported."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.config.settings import Range

Space = dict[str, Range | list[Any]]


@dataclass(frozen=True)
class Kind:
    summary: str
    estimators: dict[str, str]  # task: import path; "" for a blend of the other models
    defaults: dict[str, Any] = field(default_factory=dict)
    space: Space = field(default_factory=dict)
    task_defaults: dict[str, dict[str, Any]] = field(default_factory=dict)
    bagged_in: tuple[str, ...] = ()  # the tasks in which bagging is the default

    def defaults_for(self, task: str) -> dict[str, Any]:
        return self.defaults | self.task_defaults.get(task, {})


def _both(module: str, stem: str) -> dict[str, str]:
    return {
        "classification": f"{module}.{stem}Classifier",
        "regression": f"{module}.{stem}Regressor",
    }


def _log(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=True)


FOREST_SPACE: Space = {"min_samples_leaf": _log(1, 30), "max_features": Range(low=0.05, high=1.0)}

CLUSTER_SPACE: Space = {"n_clusters": Range(low=2, high=10)}

CATALOGUE: dict[str, Kind] = {
    "baseline": Kind(
        "Always the most frequent class, or the mean: what any model must beat",
        _both("sklearn.dummy", "Dummy"),
    ),
    # Min-max inputs have a small spread, so the usual penalties would be far too strong.
    "logistic_regression": Kind(
        "A linear score turned into a probability",
        {"classification": "sklearn.linear_model.LogisticRegression"},
        {"C": 10.0, "max_iter": 2000},
        {"C": _log(0.01, 1000.0)},
    ),
    "linear_regression": Kind(
        "Least squares, with a light penalty that steadies one-hot columns",
        {"regression": "sklearn.linear_model.Ridge"},
        {"alpha": 0.1},
        {"alpha": _log(0.0001, 100.0)},
    ),
    "knn": Kind(
        "The vote, or the mean, of the nearest training rows",
        _both("sklearn.neighbors", "KNeighbors"),
        {"n_neighbors": 5},
        {"n_neighbors": _log(1, 50), "weights": ["uniform", "distance"]},
    ),
    "svm": Kind(
        "Support vector machine; past max_exact_rows its kernel is approximated",
        _both("pipeline.learners.svm", "SupportVector"),
        {"C": 3.0, "kernel": "rbf", "gamma": "scale", "max_exact_rows": 5000},
        {"C": _log(0.1, 100.0), "gamma": _log(0.003, 10.0)},
    ),
    "naive_bayes": Kind(
        "Gaussian for numbers, categorical for categories, multinomial for words",
        {"classification": "pipeline.learners.naive_bayes.MixedNaiveBayes"},
        {"alpha": 1.0, "word_alpha": 0.1},
        {
            "alpha": _log(0.01, 10.0),
            "word_alpha": _log(0.01, 1.0),
            "var_smoothing": _log(1e-6, 1.0),
        },
    ),
    "decision_tree": Kind(
        "One tree of questions",
        _both("sklearn.tree", "DecisionTree"),
        {"max_depth": 10, "min_samples_leaf": 5},
        {"max_depth": Range(low=2, high=20), "min_samples_leaf": _log(1, 50)},
    ),
    "random_forest": Kind(
        "The mean of many trees, each grown on a resample",
        _both("sklearn.ensemble", "RandomForest"),
        {"n_estimators": 200, "min_samples_leaf": 2},
        FOREST_SPACE,
        {"regression": {"max_features": 0.4}},
    ),
    "extra_trees": Kind(
        "The mean of many trees with random cuts",
        _both("sklearn.ensemble", "ExtraTrees"),
        {"n_estimators": 200, "min_samples_leaf": 2},
        FOREST_SPACE,
        {"regression": {"max_features": 0.6}},
    ),
    "gradient_boosting": Kind(
        "LightGBM: trees that each correct the last, stopped when held-out rows stop gaining",
        _both("pipeline.learners.boosting", "Boosting"),
        {"n_estimators": 2000, "learning_rate": 0.05, "num_leaves": 16},
        {
            "learning_rate": _log(0.02, 0.2),
            "num_leaves": _log(4, 64),
            "min_child_samples": _log(2, 60),
            "colsample_bytree": Range(low=0.2, high=1.0),
            "reg_lambda": _log(0.001, 30.0),
        },
        bagged_in=("classification", "regression"),
    ),
    "mlp": Kind(
        "A torch network of dense ReLU layers, with early stopping",
        _both("pipeline.learners.networks.mlp", "Dense"),
        {"hidden": [128, 64], "optimizer": "adam", "learning_rate": 0.003, "epochs": 200},
        {
            "hidden": [[32], [128], [128, 64], [256, 128]],
            "learning_rate": _log(0.0003, 0.02),
            "dropout": Range(low=0.0, high=0.5),
            "weight_decay": _log(0.0001, 1.0),
        },
        {"classification": {"loss": "cross_entropy"}, "regression": {"loss": "mse"}},
        bagged_in=("classification", "regression"),
    ),
    "ensemble": Kind(
        "A weighted mean of the other models, chosen on their out-of-fold predictions",
        {"classification": "", "regression": ""},
        {"rounds": 100},
    ),
    "kmeans": Kind(
        "Clusters around their means",
        {"clustering": "sklearn.cluster.KMeans"},
        {"n_clusters": "silhouette", "n_init": 10},
        CLUSTER_SPACE,
    ),
    "kmedoids": Kind(
        "Clusters around actual rows, less swayed by outliers",
        {"clustering": "pipeline.learners.kmedoids.KMedoids"},
        {"n_clusters": "silhouette", "metric": "euclidean"},
        CLUSTER_SPACE | {"metric": ["euclidean", "manhattan"]},
    ),
    "gaussian_mixture": Kind(
        "Gaussians of any shape, fitted by expectation-maximisation",
        {"clustering": "pipeline.learners.mixture.Mixture"},
        {"n_clusters": "bic", "covariance_type": "auto"},
        CLUSTER_SPACE | {"covariance_type": ["full", "tied", "diag", "spherical"]},
    ),
    "moments": Kind(
        "Round Gaussians of one size, from second- and third-order moments",
        {"clustering": "pipeline.learners.moments.MomentMixture"},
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
        {"anomaly": "pipeline.learners.lof.LocalOutliers"},
        {"n_neighbors": 20, "max_rows": 20_000},
    ),
    "pca": Kind(
        "The straight directions in which the rows vary most",
        {"reduction": "pipeline.learners.pca.PrincipalComponents"},
        {"n_components": 2},
    ),
    "autoencoder": Kind(
        "A torch network that rebuilds each row from a few numbers; strange rows rebuild badly",
        dict.fromkeys(
            ["anomaly", "reduction"], "pipeline.learners.networks.autoencoder.Autoencoder"
        ),
        {"n_components": 2, "learning_rate": 0.003},
        {"hidden": [[32], [128, 64], [256, 128, 32]], "learning_rate": _log(0.0003, 0.02)},
        # A detector must not learn the strange rows too, so it is small and brief.
        {
            "anomaly": {"hidden": [16], "epochs": 20},
            "reduction": {"hidden": [128, 64], "epochs": 200},
        },
        bagged_in=("anomaly",),
    ),
    "association_rules": Kind(
        "Items that are found together: if these, then that",
        {"rules": "pipeline.learners.rules.AssociationRules"},
        {"min_support": 0.005, "min_confidence": 0.5},
    ),
}


def kinds_for(task: str) -> list[str]:
    return [name for name, kind in CATALOGUE.items() if task in kind.estimators]


def is_blend(kind: str) -> bool:
    return kind in CATALOGUE and not any(CATALOGUE[kind].estimators.values())
