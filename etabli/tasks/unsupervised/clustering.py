"""Clustering: finding groups of similar rows."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, choices
from etabli.core.terminal import progress
from etabli.data.dataset import Dataset
from etabli.data.partition import sample_indices
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Listing, build_row_listing
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.search import Params
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.engine.trained import Arrays, Trained
from etabli.engine.trainer import Split
from etabli.engine.training_set import TrainingSet
from etabli.execution.local import Workers
from etabli.metrics import inputs
from etabli.metrics.registry import list_metrics_for, measure
from etabli.metrics.row_scores import silhouettes
from etabli.metrics.unsupervised import make_agreement_scorer
from etabli.metrics.weighted import Scorer, tally
from etabli.models import capabilities
from etabli.models.catalogue import portfolio
from etabli.models.factory import (
    check_params,
    import_model_class,
    resolve_params,
    resolve_search_space,
)
from etabli.models.fitted import Fitted, FittedClusters
from etabli.settings.sections import Settings
from etabli.tasks.unsupervised.base import Unsupervised, lay_out_map
from etabli.tasks.unsupervised.profiles import find_typical_rows, profile_clusters
from etabli.tasks.unsupervised.trainer import UnsupervisedTrainer

RULES = ("silhouette", "bic", "auto")  # what n_clusters may say in place of a number
MAX_CLUSTERS = 10
MOST_ELBOW_ROWS = 5_000
TYPICAL = "typical_rows"  # a key of the predictions


class ClusteringTrainer(UnsupervisedTrainer):
    """The trainer of one clustering model, which can also choose the number of clusters."""

    fitted = FittedClusters

    def fit_split(self, params: Params, split: Split) -> Any:
        """Fit the model. In a refit, number its clusters like those of the scored model."""
        model = super().fit_split(params, split)
        if self.earlier:  # a refit keeps the clusters' numbers, which the report's profiles use
            clusters = self.earlier.predictions["train"].astype(int)
            model.number_like(self.training.rows.features[: len(clusters)], clusters)
        return model

    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays:
        """Return each row's silhouette."""
        return measure(inputs.Clusters(matrix, outputs))

    def in_sample(self, model: Fitted) -> Arrays:
        """Return the training rows' clusters, the map's coordinates, and any typical texts."""
        features = self.training.rows.features
        saved = {"train": model.outputs(features)} | self.plane(model)
        if "text" in self.training.plan.feature_types.values():
            saved[TYPICAL] = find_typical_rows(model.encoder.transform(features), saved["train"])
        return saved

    def params(self) -> Params:
        """Return the estimator's parameters, with 2 clusters until `settle` has chosen a number."""
        params = super().params()
        params.pop("max_clusters", None)
        return params | ({"n_clusters": 2} if params.get("n_clusters") in RULES else {})

    def settle(self, params: Params, workers: Workers[Any]) -> tuple[Params, dict[str, Any]]:
        """Try each number of clusters, and return the parameters and the elbow plot's data.

        If `n_clusters` names a rule, the best number by that rule replaces it.
        """
        stated = super().params()
        if "n_clusters" not in stated:
            return params, {}
        rule = stated["n_clusters"] if stated["n_clusters"] in RULES else None
        most = max(stated.get("max_clusters", MAX_CLUSTERS), params["n_clusters"])
        counts = range(2, min(most, max(len(self.training.rows) // 4, 2)) + 1)
        tried = workers.map(
            _try_cluster_count, [params | {"n_clusters": count} for count in counts]
        )
        points = list(progress(tried, len(counts), f"{self.name}: numbers of clusters"))
        elbow = [point for point in points if not isinstance(point, str)]
        if rule and not elbow:
            raise EtabliError(str(points[0]))
        if rule == "auto":
            rule = "bic" if "bic" in elbow[0] else "silhouette"
        if rule:
            best = min(
                elbow, key=lambda point: point["bic"] if rule == "bic" else -point["silhouette"]
            )
            params = params | {"n_clusters": best["n_clusters"]}
        return params, {"elbow": {"chosen_by": rule, "points": elbow}}


def _try_cluster_count(trainer: ClusteringTrainer, params: Params) -> dict[str, float] | str:
    """Fit one number of clusters on a sample, and return its spread, silhouette and any BIC.

    If the fit is refused, return the error's message instead.
    """
    indices = sample_indices(len(trainer.training.rows), MOST_ELBOW_ROWS, trainer.settings.seed)
    try:
        with guarded_fit(trainer.settings.seed):
            model = trainer.fit(params, indices)
            matrix = model.encode(trainer.training.rows.features.iloc[indices])
            clusters = model.outputs_of(matrix)
            point = {}
            if isinstance(model.estimator, capabilities.HasLikelihood):
                point["bic"] = model.estimator.bic(matrix)
            return point | {
                "n_clusters": params["n_clusters"],
                "spread": _measure_spread(matrix, pd.factorize(clusters)[0]),
                "silhouette": float(silhouettes(matrix, clusters).mean()),
            }
    except EtabliError as error:
        return str(error)


def _measure_spread(matrix: Any, clusters: np.ndarray) -> float:
    """Return the mean squared distance from a row to the mean of its cluster."""
    from sklearn.utils.extmath import row_norms

    sums = tally(clusters, clusters.max() + 1) @ matrix
    between = (row_norms(sums, squared=True) / np.bincount(clusters)).sum()
    return float((row_norms(matrix, squared=True).sum() - between) / len(clusters))


class Clustering(Unsupervised):
    """The task `clustering`. Known labels are optional, and give the adjusted Rand index."""

    name = "clustering"
    target_type = "category"
    trainer = ClusteringTrainer
    ranked_by = (inputs.Clusters,)
    also_scored_by = (inputs.PairCounts,)
    headline_metrics = ("silhouette", "adjusted_rand")

    def label_metrics(self, settings: Settings) -> list[str]:
        """List the metrics that use the labels: the adjusted Rand index and any of the user's."""
        return [*list_metrics_for(inputs.PairCounts), *super().label_metrics(settings)]

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        """List the clustering models that `etabli init` writes for this data."""
        return portfolio.propose_clustering_kinds(plan)

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Refuse a model that has invalid parameters, or that can't assign new rows to clusters."""
        model, key = settings.models[name], f"models.{name}"
        params = resolve_params(model, self.name)
        count, most = params.get("n_clusters", 2), params.get("max_clusters", MAX_CLUSTERS)
        if not isinstance(count, int) and count not in RULES:
            raise EtabliError(
                f"{key}.params.n_clusters: write a number, or a rule. {choices(count, RULES)}"
            )
        if not isinstance(most, int) or most < 2:
            raise EtabliError(f"{key}.params.max_clusters: write a whole number from 2 up.")
        estimator_params = {k: v for k, v in model.params.items() if k != "max_clusters"}
        estimator_params |= {"n_clusters": 2} if count in RULES else {}
        if model.search:  # the search space follows what the user wrote, not the placeholder of 2
            search = model.search.model_copy(
                update={"space": resolve_search_space(model, self.name)}
            )
            model = model.model_copy(update={"search": search})
        check_params(model.model_copy(update={"params": estimator_params}), self.name, key)
        factory = import_model_class(model, self.name)
        if not issubclass(factory, capabilities.Predicts):
            raise EtabliError(
                f"{key}.kind: {model.kind} has no predict method, so it can't assign new rows to "
                "clusters. Choose an estimator that has one, such as kmeans."
            )
        if count == "bic" and not issubclass(factory, capabilities.HasLikelihood):
            raise EtabliError(
                f"{key}.params.n_clusters: bic needs a likelihood, which this model does not "
                "give. Write silhouette instead."
            )

    def output_scorer(
        self, plan: Plan, rows: Rows, outputs: np.ndarray, threshold: float | None
    ) -> Scorer:
        """Return a scorer of how well the clusters agree with the labels, if there are any."""
        if not plan.targets:
            return super().output_scorer(plan, rows, outputs, threshold)
        return make_agreement_scorer(rows.targets[plan.target.name], outputs)

    def details(self, trained: Trained) -> dict[str, Any]:
        """Return the number of clusters that have training rows."""
        return {"n_clusters": len(np.unique(trained.predictions["train"]))}

    def _describe_clusters(self, name: str, finished: Finished) -> dict[str, Any]:
        """Describe one model's clusters by the features and any labels of the training rows."""
        plan, clusters = finished.training.plan, finished.trained[name].predictions["train"]
        types = plan.feature_types | dict.fromkeys(plan.table.targets, self.target_type)
        return profile_clusters(
            finished.training.rows.columns(list(types)), types, clusters.astype(int)
        )

    def tables(self, name: str, finished: Finished) -> dict[str, Any]:
        """Return one model's map, its clusters' profiles, and any elbow plot."""
        saved, record = finished.trained[name].predictions, finished.trained[name].record
        tables = {
            "map": lay_out_map(
                finished,
                (saved["train_plane"], saved["test_plane"]),
                (saved["train"], saved["test"]),
            ),
            "profiles": self._describe_clusters(name, finished),
        }
        if record.get("elbow", {}).get("points"):
            tables["elbow"] = record["elbow"] | {"n_clusters": record["params"]["n_clusters"]}
        return tables

    def listings(self, finished: Finished, tables: dict[str, Any]) -> list[Listing]:
        """Return a table of cluster profiles per model, and the typical rows of text clusters.

        The report shows the best model's.
        """
        listings = []
        for name, model_tables in tables.items():
            profile = model_tables["profiles"]
            lines = [("training rows", *(f"{size:,}" for size in profile["sizes"]))]
            lines += [
                (column, *description["values"])
                for column, description in profile["columns"].items()
            ]
            table = pd.DataFrame(
                lines,
                columns=["column", *(f"cluster {cluster}" for cluster in profile["clusters"])],
            )
            title = f"The clusters of {name}: medians, commonest categories and top words"
            listings.append(
                Listing(f"clusters_{name}", title, table, name == finished.selection.best)
            )
        saved = finished.trained[best := finished.selection.best].predictions
        if TYPICAL in saved:
            rows = finished.training.rows[saved[TYPICAL]]
            clusters = pd.DataFrame({"cluster": saved["train"][saved[TYPICAL]].astype(int)})
            cells = rows.columns(finished.training.plan.shown_columns)
            title = f"The most typical rows of each cluster of {best}"
            listings.append(build_row_listing("typical_rows", title, clusters, cells))
        return listings

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Return each row's cluster number as the column `prediction`."""
        return {"prediction": outputs.astype(np.int64)}
