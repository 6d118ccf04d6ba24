"""Describing each row by a few numbers."""

from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.bands import bands
from etabli.data.plan import Plan
from etabli.engine.artifacts import Choice, Trained
from etabli.engine.cross_validation import Arrays
from etabli.metrics import inputs
from etabli.metrics.registry import measure
from etabli.models.factory import estimator_class, kind_of
from etabli.models.fitted import Fitted, FittedReducer
from etabli.settings.sections import Settings
from etabli.tasks.unsupervised.base import FinishedModels, Unsupervised
from etabli.tasks.unsupervised.trainer import UnsupervisedTrainer, mapped


class ReductionTrainer(UnsupervisedTrainer):
    model = FittedReducer

    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays:
        return measure(inputs.Embedding(matrix, outputs, model.estimator))

    def in_sample(self, model: Fitted) -> Arrays:
        rows = self.training.rows
        return {"train_mapped": model.outputs(rows.iloc[mapped(rows, self.settings.seed)])}


class Reduction(Unsupervised):
    name = "reduction"
    target_type = None
    trainer = ReductionTrainer
    ranked_by = (inputs.Embedding,)
    headline_metrics = ("reconstruction_error", "trustworthiness")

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

    def tables(self, name: str, finished: FinishedModels) -> dict[str, Any]:
        saved, target = finished.trained[name].predictions, finished.training.plan.table.target
        train, test = finished.training.rows, finished.test
        codes = saved["train_mapped"], saved["test"][mapped(test, finished.settings.seed)]
        first, second = (np.pad(one, [(0, 0), (0, 1)])[:, :2] for one in codes)
        on_train, on_test = (
            bands(train[target])(rows[target]).fillna("(missing)") if target else [""] * len(rows)
            for rows in (train, test)
        )
        return {"map": finished.map_of((first, second), (on_train, on_test))}

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {f"component_{number}": column for number, column in enumerate(outputs.T, 1)}
