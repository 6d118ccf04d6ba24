"""Functions that open a stored model as the class that suits its task."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from etabli.prediction.stored_model import StoredModel
from etabli.settings.declarations import TASKS

TYPES = {
    "predict": "etabli.prediction.predictor.Predictor",
    "act": "etabli.prediction.predictor.Agent",
    "forecast": "etabli.prediction.forecaster.Forecaster",
    "recommend": "etabli.prediction.recommending.recommender.Recommender",
    "sample": "etabli.prediction.generator.Generator",
}


def import_model_type(stored: StoredModel) -> Any:
    """Import and return the `LoadedModel` subclass for the model's task."""
    return resolve_name(TYPES[TASKS[stored.plan.task].use])


def open_model(study: Path, name: str | None = None, refit: bool = True) -> Any:
    """Return the model as the class that suits the study's task, such as `Predictor`.

    A warning is issued if the model is out of date.
    """
    stored = StoredModel.open(study, name, refit)
    model = import_model_type(stored)(stored)
    model.warn_if_stale(refit)
    return model
