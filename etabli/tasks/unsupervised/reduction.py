"""Dimensionality reduction: describing each row by a few numbers."""

from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.plan import Plan
from etabli.data.value_bands import MISSING, fit_value_bands
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.engine.trained import Arrays, Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.metrics.registry import measure
from etabli.models import capabilities
from etabli.models.factory import import_model_class
from etabli.models.fitted import Fitted, FittedReducer
from etabli.settings.sections import Settings
from etabli.tasks.unsupervised.base import Unsupervised, lay_out_map
from etabli.tasks.unsupervised.trainer import UnsupervisedTrainer, sample_map_rows


class ReductionTrainer(UnsupervisedTrainer):
    """The trainer of one model of dimensionality reduction."""

    fitted = FittedReducer

    def row_scores(self, model: Fitted, matrix: Any, outputs: np.ndarray) -> Arrays:
        """Return each row's reconstruction error and trustworthiness."""
        return measure(inputs.Embedding(matrix, outputs, model.estimator))

    def in_sample(self, model: Fitted) -> Arrays:
        """Return the components of the training rows that the map shows."""
        rows = self.training.rows.features
        return {"train_mapped": model.outputs(rows.iloc[sample_map_rows(rows, self.settings.seed)])}


class Reduction(Unsupervised):
    """The task `reduction`. A target is optional, and colours the map."""

    name = "reduction"
    target_type = None
    trainer = ReductionTrainer
    ranked_by = (inputs.Embedding,)
    headline_metrics = ("reconstruction_error", "trustworthiness")

    def check_model(self, name: str, settings: Settings, training: TrainingSet) -> None:
        """Refuse a model that has invalid parameters, or whose transform can't be inverted."""
        super().check_model(name, settings, training)
        model = settings.models[name]
        if not issubclass(import_model_class(model, self.name), capabilities.Invertible):
            raise EtabliError(
                f"models.{name}.kind: {model.kind} needs transform and inverse_transform, so that "
                "its reconstruction error can be measured. Choose an estimator that has both."
            )

    def details(self, trained: Trained) -> dict[str, Any]:
        """Return the model's number of components."""
        return {"n_components": trained.predictions["test"].shape[1]}

    def tables(self, name: str, finished: Finished) -> dict[str, Any]:
        """Return a map of the rows on the first two components, coloured by any target."""
        saved = finished.trained[name].predictions
        train, test = finished.training.rows, finished.test
        codes = saved["train_mapped"], saved["test"][sample_map_rows(test, finished.settings.seed)]
        train_points, test_points = (
            np.pad(components, [(0, 0), (0, 1)])[:, :2] for components in codes
        )
        on_train, on_test = [""] * len(train), [""] * len(test)
        for label in finished.training.plan.table.targets[:1]:
            band = fit_value_bands(train.targets[label])
            on_train, on_test = (
                band(rows.targets[label]).fillna(MISSING) for rows in (train, test)
            )
        return {"map": lay_out_map(finished, (train_points, test_points), (on_train, on_test))}

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        """Return one column `component_<n>` per component."""
        return {f"component_{number}": column for number, column in enumerate(outputs.T, 1)}
