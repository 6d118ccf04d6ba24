"""Describing each row by a few numbers."""

from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.plan import Plan
from etabli.data.value_bands import MISSING, bands
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.engine.trained import Arrays, Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.registry import measure
from etabli.models import capabilities
from etabli.models.factory import class_of
from etabli.models.fitted import Fitted, FittedReducer
from etabli.settings.sections import Settings
from etabli.tasks.unsupervised.base import Unsupervised, map_of
from etabli.tasks.unsupervised.trainer import UnsupervisedTrainer, mapped


class ReductionTrainer(UnsupervisedTrainer):
    fitted = FittedReducer

    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays:
        return measure(inputs.Embedding(matrix, outputs, model.estimator))

    def in_sample(self, model: Fitted) -> Arrays:
        rows = self.training.rows.features
        return {"train_mapped": model.outputs(rows.iloc[mapped(rows, self.settings.seed)])}


class Reduction(Unsupervised):
    name = "reduction"
    target_type = None
    trainer = ReductionTrainer
    ranked_by = (inputs.Embedding,)
    headline_metrics = ("reconstruction_error", "trustworthiness")

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        super().check_model(name, settings, training)
        model = settings.models[name]
        if not issubclass(class_of(model, self.name), capabilities.Invertible):
            raise EtabliError(
                f"models.{name}.kind: {model.kind} needs transform and inverse_transform."
            )

    def details(self, trained: Trained) -> dict[str, Any]:
        return {"n_components": trained.predictions["test"].shape[1]}

    def tables(self, name: str, finished: Finished) -> dict[str, Any]:
        saved = finished.trained[name].predictions
        train, test = finished.training.rows, finished.test
        codes = saved["train_mapped"], saved["test"][mapped(test, finished.settings.seed)]
        first, second = (np.pad(one, [(0, 0), (0, 1)])[:, :2] for one in codes)
        on_train, on_test = [""] * len(train), [""] * len(test)
        for label in finished.training.plan.table.targets[:1]:
            band = bands(train.targets[label])
            on_train, on_test = (band(one.targets[label]).fillna(MISSING) for one in (train, test))
        return {"map": map_of(finished, (first, second), (on_train, on_test))}

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {f"component_{number}": column for number, column in enumerate(outputs.T, 1)}
