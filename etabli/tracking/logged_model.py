"""Logging a model with all that it needs to predict from raw rows."""

import shutil
import warnings
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import numpy as np
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from etabli.compatibility.carried_code import INSTALLED
from etabli.compatibility.names import PACKAGE
from etabli.core import layout
from etabli.core.versions import DISTRIBUTION, installed_versions
from etabli.engine.selection import Selection
from etabli.engine.trained import PREDICTIONS
from etabli.models.catalogue import CATALOGUE
from etabli.models.encoder_factory import reducer_of
from etabli.settings.sections import Settings
from etabli.tasks import task_named

NOT_FOR_PREDICTION = ("__pycache__", "cli", "report", "stages", "study", "tracking")
COMPILED = shutil.ignore_patterns("__pycache__")
OUTPUT_TYPES = {"f": "double", "i": "long", "b": "boolean"}


def log_model(name: str, selection: Selection, settings: Settings) -> str:
    """Log to the active run, and return the model's URI."""
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        # Given an example, MLflow would load every model again to try it.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        study = Path(scratch, "study")
        members = selection.members(name)
        own = {"best": name, "models": {name: selection.models[name]}, "warnings": []}
        selection.model_copy(update=own).save(study)
        skip = shutil.ignore_patterns(PREDICTIONS, *NOT_FOR_PREDICTION)
        for member in members:
            shutil.copytree(layout.TRAINED / member, study / layout.TRAINED / member, ignore=skip)
        # The code travels with the model, because no package index has it.
        packages = [DISTRIBUTION]
        if layout.CUSTOM.is_dir() and _may_use_custom(members, settings):
            shutil.copytree(layout.CUSTOM, study / layout.CUSTOM, ignore=COMPILED)
            packages.append(PACKAGE)  # the user's code may import by the released names
        code = [
            shutil.copytree(INSTALLED / package, Path(scratch, package), ignore=skip)
            for package in packages
        ]
        versions = installed_versions()
        logged = mlflow.pyfunc.log_model(
            name="model",
            loader_module="etabli.prediction.pyfunc",
            data_path=str(study),
            code_paths=list(map(str, code)),
            signature=_signature(name, selection),
            pip_requirements=[
                f"{library}=={version}"
                for library, version in versions.items()
                if library not in (DISTRIBUTION, "dvc", "ruamel.yaml")
            ],
            metadata={DISTRIBUTION: versions[DISTRIBUTION], "types": selection.plan.feature_types},
        )
    return str(logged.model_uri)


def _may_use_custom(members: Iterable[str], settings: Settings) -> bool:
    """An import path may lead there, and so may a parameter such as a source."""
    parts = [settings.models[member] for member in members]
    parts += filter(None, [reducer_of(settings)])
    return any(part.kind not in CATALOGUE or _names_custom(part.params) for part in parts)


def _names_custom(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_names_custom, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and value.startswith(f"{layout.CUSTOM}/")


def _signature(name: str, selection: Selection) -> ModelSignature:
    """Inputs are of any type, as the model reads them itself: MLflow would refuse 3 for 3.0."""
    plan = selection.plan
    predictions = layout.TRAINED / next(iter(selection.members(name))) / PREDICTIONS
    if not predictions.exists():  # a generator, which is asked for a number of rows
        inputs = Schema([ColSpec("long", "count"), ColSpec("long", "seed", required=False)])
        return ModelSignature(inputs, Schema([ColSpec(AnyType(), one) for one in plan.features]))
    with np.load(predictions) as saved:
        answers = task_named(plan.task).answers(plan, selection.models[name], saved["test"][:1])
    return ModelSignature(
        Schema([ColSpec(AnyType(), feature) for feature in plan.features]),
        Schema([ColSpec(OUTPUT_TYPES.get(v.dtype.kind, "string"), k) for k, v in answers.items()]),
    )
