"""Describing each row by a few numbers."""

from typing import Any

import numpy as np

from pipeline.config.settings import Settings
from pipeline.core.errors import EtabliError
from pipeline.data.bands import bands
from pipeline.data.plan import Plan
from pipeline.learners.building import estimator_class, kind_of
from pipeline.learners.models import Fitted, FittedReducer, reconstruction_errors
from pipeline.scoring.unsupervised import trustworthiness
from pipeline.tasks.artifacts import Choice, Trained
from pipeline.tasks.training import Arrays
from pipeline.tasks.unsupervised.job import UnsupervisedJob, mapped
from pipeline.tasks.unsupervised.task import Findings, Unsupervised


class ReductionJob(UnsupervisedJob):
    model = FittedReducer

    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays:
        return {
            "reconstruction_error": reconstruction_errors(model.estimator, matrix),
            "trustworthiness": trustworthiness(matrix, outputs),
        }

    def in_sample(self, model: Fitted) -> Arrays:
        rows = self.training.rows
        return {"train_mapped": model.outputs(rows.iloc[mapped(rows, self.settings.seed)])}


class Reduction(Unsupervised):
    name = "reduction"
    target_type = None
    job = ReductionJob
    ranking_metrics = ("reconstruction_error", "trustworthiness")
    headline_metrics = ranking_metrics

    def check_model(self, name: str, settings: Settings) -> None:
        super().check_model(name, settings)
        model = settings.models[name]
        factory = estimator_class(kind_of(model, self.name).estimators[self.name])
        if not all(hasattr(factory, method) for method in ("transform", "inverse_transform")):
            raise EtabliError(
                f"models.{name}.kind: {model.kind} needs transform and inverse_transform."
            )

    def details(self, trained: Trained) -> dict[str, Any]:
        return {"n_components": trained.predictions["test"].shape[1]}

    def tables(self, name: str, findings: Findings) -> dict[str, Any]:
        saved, target = findings.trained[name].predictions, findings.training.plan.table.target
        train, test = findings.training.rows, findings.test
        codes = saved["train_mapped"], saved["test"][mapped(test, findings.settings.seed)]
        first, second = (np.pad(one, [(0, 0), (0, 1)])[:, :2] for one in codes)
        on_train, on_test = (
            bands(train[target])(rows[target]).fillna("(missing)") if target else [""] * len(rows)
            for rows in (train, test)
        )
        return {"map": findings.map_of((first, second), (on_train, on_test))}

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {f"component_{number}": column for number, column in enumerate(outputs.T, 1)}


TASK = Reduction()
