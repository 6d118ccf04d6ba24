"""Finding groups of similar rows."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, choices
from etabli.core.terminal import progress
from etabli.data.dataset import Dataset
from etabli.data.partition import sample_indices
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Listing
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.search import Params
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.engine.trained import Arrays, Trained
from etabli.engine.trainer import Split
from etabli.engine.training_set import TrainingSet
from etabli.execution.local import Workers
from etabli.metrics import inputs
from etabli.metrics.registry import measure, names_for
from etabli.metrics.row_scores import silhouettes
from etabli.metrics.unsupervised import agreement_scorer
from etabli.metrics.weighted import Scorer, tally
from etabli.models import capabilities
from etabli.models.catalogue import portfolio
from etabli.models.factory import (
    check_params,
    class_of,
    params_of,
    space_of,
)
from etabli.models.fitted import Fitted, FittedClusters
from etabli.settings.sections import Settings
from etabli.tasks.unsupervised.base import Unsupervised, map_of
from etabli.tasks.unsupervised.profiles import profiles
from etabli.tasks.unsupervised.trainer import UnsupervisedTrainer

RULES = ("silhouette", "bic", "auto")  # what n_clusters may say in place of a number
MAX_CLUSTERS = 10
MOST_ELBOW_ROWS = 5_000


class ClusteringTrainer(UnsupervisedTrainer):
    fitted = FittedClusters

    def fit_split(self, params: Params, split: Split) -> Any:
        model = super().fit_split(params, split)
        if self.earlier:  # the report's profiles must still describe a refit's clusters
            clusters = self.earlier.predictions["train"].astype(int)
            model.number_like(self.training.rows.features[: len(clusters)], clusters)
        return model

    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays:
        return measure(inputs.Clusters(matrix, outputs))

    def in_sample(self, model: Fitted) -> Arrays:
        return {"train": model.outputs(self.training.rows.features)} | self.plane(model)

    def params(self) -> Params:
        """Until `settle` has chosen the number of clusters, 2 stands in for it."""
        params = super().params()
        params.pop("max_clusters", None)
        return params | ({"n_clusters": 2} if params.get("n_clusters") in RULES else {})

    def settle(self, params: Params, workers: Workers[Any]) -> tuple[Params, dict[str, Any]]:
        """Try each number of clusters on training rows, for the elbow and maybe to choose one."""
        stated = super().params()
        if "n_clusters" not in stated:
            return params, {}
        rule = stated["n_clusters"] if stated["n_clusters"] in RULES else None
        most = max(stated.get("max_clusters", MAX_CLUSTERS), params["n_clusters"])
        counts = range(2, min(most, max(len(self.training.rows) // 4, 2)) + 1)
        tried = workers.map(_try_count, [params | {"n_clusters": count} for count in counts])
        points = list(progress(tried, len(counts), f"{self.name}: numbers of clusters"))
        elbow = [point for point in points if not isinstance(point, str)]
        if rule and not elbow:
            raise EtabliError(str(points[0]))
        if rule == "auto":
            rule = "bic" if "bic" in elbow[0] else "silhouette"
        if rule:
            best = min(elbow, key=lambda one: one["bic"] if rule == "bic" else -one["silhouette"])
            params = params | {"n_clusters": best["n_clusters"]}
        return params, {"elbow": {"chosen_by": rule, "points": elbow}}


def _try_count(trainer: ClusteringTrainer, params: Params) -> dict[str, float] | str:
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
                "spread": _spread(matrix, pd.factorize(clusters)[0]),
                "silhouette": float(silhouettes(matrix, clusters).mean()),
            }
    except EtabliError as error:
        return str(error)


def _spread(matrix: Any, clusters: np.ndarray) -> float:
    """The mean squared distance from a row to the mean of its cluster."""
    from sklearn.utils.extmath import row_norms

    sums = tally(clusters, clusters.max() + 1) @ matrix
    between = (row_norms(sums, squared=True) / np.bincount(clusters)).sum()
    return float((row_norms(matrix, squared=True).sum() - between) / len(clusters))


class Clustering(Unsupervised):
    name = "clustering"
    target_type = "category"
    trainer = ClusteringTrainer
    ranked_by = (inputs.Clusters,)
    also_scored_by = (inputs.PairCounts,)
    headline_metrics = ("silhouette", "adjusted_rand")

    def label_metrics(self, settings: Settings) -> list[str]:
        return [*names_for(inputs.PairCounts), *super().label_metrics(settings)]

    def default_kinds(self, dataset: Dataset, plan: Plan) -> list[str]:
        return portfolio.clustering_kinds(plan)

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        model, key = settings.models[name], f"models.{name}"
        params = params_of(model, self.name)
        count, most = params.get("n_clusters", 2), params.get("max_clusters", MAX_CLUSTERS)
        if not isinstance(count, int) and count not in RULES:
            raise EtabliError(
                f"{key}.params.n_clusters: write a number, or a rule. {choices(count, RULES)}"
            )
        if not isinstance(most, int) or most < 2:
            raise EtabliError(f"{key}.params.max_clusters: write a whole number from 2 up.")
        own = {k: v for k, v in model.params.items() if k != "max_clusters"}
        own |= {"n_clusters": 2} if count in RULES else {}
        if model.search:  # by what the user wrote, and not by the stand-in
            search = model.search.model_copy(update={"space": space_of(model, self.name)})
            model = model.model_copy(update={"search": search})
        check_params(model.model_copy(update={"params": own}), self.name, key)
        factory = class_of(model, self.name)
        if not issubclass(factory, capabilities.Predicts):
            raise EtabliError(
                f"{key}.kind: {model.kind} has no predict, so it can't place new rows."
            )
        if count == "bic" and not issubclass(factory, capabilities.HasLikelihood):
            raise EtabliError(f"{key}.params.n_clusters: bic needs a likelihood. Write silhouette.")

    def output_scorer(
        self, plan: Plan, rows: Rows, outputs: np.ndarray, threshold: float | None
    ) -> Scorer:
        if not plan.targets:
            return super().output_scorer(plan, rows, outputs, threshold)
        return agreement_scorer(rows.targets[plan.target.name], outputs)

    def details(self, trained: Trained) -> dict[str, Any]:
        return {"n_clusters": len(np.unique(trained.predictions["train"]))}

    def _profiles(self, name: str, finished: Finished) -> dict[str, Any]:
        plan, clusters = finished.training.plan, finished.trained[name].predictions["train"]
        types = plan.feature_types | dict.fromkeys(plan.table.targets, self.target_type)
        return profiles(finished.training.rows.columns(list(types)), types, clusters.astype(int))

    def tables(self, name: str, finished: Finished) -> dict[str, Any]:
        saved, record = finished.trained[name].predictions, finished.trained[name].record
        tables = {
            "map": map_of(
                finished,
                (saved["train_plane"], saved["test_plane"]),
                (saved["train"], saved["test"]),
            ),
            "profiles": self._profiles(name, finished),
        }
        if record.get("elbow", {}).get("points"):
            tables["elbow"] = record["elbow"] | {"n_clusters": record["params"]["n_clusters"]}
        return tables

    def listings(self, finished: Finished, tables: dict[str, Any]) -> list[Listing]:
        listings = []
        for name, own in tables.items():
            found = own["profiles"]
            lines = [("training rows", *(f"{size:,}" for size in found["sizes"]))]
            lines += [(column, *one["values"]) for column, one in found["columns"].items()]
            table = pd.DataFrame(
                lines, columns=["column", *(f"cluster {c}" for c in found["clusters"])]
            )
            title = f"The clusters of {name}: medians, commonest categories and top words"
            listings.append(
                Listing(f"clusters_{name}", title, table, name == finished.selection.best)
            )
        return listings

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {"prediction": outputs.astype(np.int64)}
