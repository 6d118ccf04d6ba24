"""Logging a model with all that it needs to predict from raw rows."""

import shutil
import warnings
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import numpy as np
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from etabli.compatibility.carried_code import INSTALLED
from etabli.compatibility.names import PACKAGE
from etabli.core import layout
from etabli.core.versions import DISTRIBUTION, installed_versions
from etabli.engine.selection import Selection
from etabli.engine.trained import PREDICTIONS
from etabli.models.libraries import may_use_custom, parts_of, to_predict_with
from etabli.settings.sections import Settings
from etabli.tasks import task_named

# `study` stays: once MLflow has loaded this copy, `import etabli` gives it, for `Study` too.
NOT_FOR_PREDICTION = ("__pycache__", "cli", "report", "stages", "tracking")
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
        packages, parts = [DISTRIBUTION], parts_of(members, settings)
        if layout.CUSTOM.is_dir() and may_use_custom(parts):
            shutil.copytree(layout.CUSTOM, study / layout.CUSTOM, ignore=COMPILED)
            packages.append(PACKAGE)  # the user's code may import by the released names
        code = [
            shutil.copytree(INSTALLED / package, Path(scratch, package), ignore=skip)
            for package in packages
        ]
        libraries = [*to_predict_with(parts, Path()), *selection.plan.modality.libraries]
        libraries += ["safetensors"] if any(study.rglob("*.safetensors")) else []
        logged = mlflow.pyfunc.log_model(
            name="model",
            loader_module="etabli.prediction.pyfunc",
            data_path=str(study),
            code_paths=list(map(str, code)),
            signature=_signature(name, selection),
            pip_requirements=[f"{one}=={v}" for one, v in installed_versions(libraries).items()],
            metadata=installed_versions([DISTRIBUTION]) | {"types": selection.plan.column_types},
        )
    return str(logged.model_uri)


def _signature(name: str, selection: Selection) -> ModelSignature:
    """The model reads its inputs itself, and the metadata names them.

    Told of them, MLflow would refuse CSV or 3 for 3.0, drop a column whose name is spelt otherwise,
    and take a list of texts for one row.
    """
    plan = selection.plan
    predictions = layout.TRAINED / next(iter(selection.members(name))) / PREDICTIONS
    if not predictions.exists():  # a generator, which is asked for a number of rows
        inputs = Schema([ColSpec("long", "count"), ColSpec("long", "seed", required=False)])
        return ModelSignature(inputs, Schema([ColSpec(AnyType(), one) for one in plan.features]))
    with np.load(predictions) as saved:
        answers = task_named(plan.task).answers(plan, selection.models[name], saved["test"][:1])
    return ModelSignature(
        None,
        Schema([ColSpec(OUTPUT_TYPES.get(v.dtype.kind, "string"), k) for k, v in answers.items()]),
    )


def is_whole(uri: str, members: Iterable[str]) -> bool:
    """Whether the store still has the model's files. Its database outlives a deleted mlruns/."""
    client, model_id = mlflow.MlflowClient(), uri.rpartition("/")[2]

    def names(folder: str | None) -> set[str]:
        found = client.list_logged_model_artifacts(model_id, folder)
        return {file.path.rpartition("/")[2] for file in found}

    try:
        return {"MLmodel", "code", "data"} <= names(None) and all(
            {file.name for file in (layout.TRAINED / member).glob("model*")}
            <= names(f"data/study/{layout.TRAINED.as_posix()}/{member}")
            for member in members
        )
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False
