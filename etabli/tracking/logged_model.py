"""Logging a model with all that it needs to predict from raw rows."""

import os
import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mlflow
import numpy as np
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

from etabli.core import layout
from etabli.core.versions import DISTRIBUTION, installed_versions
from etabli.data.series.description import Series
from etabli.engine.trained import PREDICTIONS
from etabli.metrics.forecasts import LEVEL
from etabli.prediction.bundle import copy_package, write_bundle
from etabli.prediction.stored_model import StoredModel
from etabli.tracking.store import model_id_of

USUAL_NAME = "model"
OUTPUT_TYPES = {"f": "double", "i": "long", "b": "boolean"}

_last_copies: dict[str, Path] = {}  # of each package, that this process has logged


def log_model(stored: StoredModel) -> str:
    """Log to the active run, and return the model's URI."""
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        # Given an example, MLflow would load every model again to try it.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        bundle = write_bundle(stored, Path(scratch), with_scored=True)
        versions = dict(sorted((installed_versions(["mlflow"]) | bundle.requirements).items()))
        # MLflow would copy the code's hundreds of files twice for each model.
        is_local = _folder_at(mlflow.get_artifact_uri()) is not None
        code = [Path(scratch, name) for name in bundle.packages]
        for package in code:
            package.mkdir() if is_local else copy_package(package.name, package.parent)
        own_name = f"{stored.name}_refit" if stored.refit_rows else stored.name
        logged = mlflow.pyfunc.log_model(
            # `runs:/ID/model` finds a model of that name, or else such a folder among the run's
            # files. That folder costs nothing on a disk, but a server would get it all again.
            name=own_name if is_local else USUAL_NAME,
            loader_module="etabli.prediction.pyfunc",
            data_path=str(bundle.study),
            code_paths=list(map(str, code)),
            signature=_signature(stored),
            pip_requirements=[f"{name}=={version}" for name, version in versions.items()],
            metadata=installed_versions([DISTRIBUTION]) | {"types": stored.plan.column_types},
        )
        files = _folder_at(mlflow.get_logged_model(logged.model_id).artifact_location)
        if files and (usual := _folder_at(mlflow.get_artifact_uri(USUAL_NAME))):
            for name in bundle.packages:
                _link_package(name, files / "code")
            if not _is_linked(files, usual):
                shutil.copytree(files, usual)
    return str(logged.model_uri)


def _folder_at(uri: str) -> Path | None:
    address = urlsplit(uri)
    return Path(url2pathname(address.path)) if address.scheme == "file" else None


def _is_linked(source: Path, target: Path) -> bool:
    """False where there are no hard links."""
    shutil.rmtree(target, ignore_errors=True)
    try:
        shutil.copytree(source, target, copy_function=os.link)
    except OSError:
        shutil.rmtree(target, ignore_errors=True)
        return False
    return True


def _link_package(name: str, folder: Path) -> None:
    if name not in _last_copies or not _is_linked(_last_copies[name], folder / name):
        copy_package(name, folder)
    _last_copies[name] = folder / name


def _signature(stored: StoredModel) -> ModelSignature:
    """The model reads its inputs itself, and the metadata names them.

    Told of them, MLflow would refuse CSV or 3 for 3.0, drop a column whose name is spelt otherwise,
    and take a list of texts for one row.
    """
    plan = stored.plan
    if plan.supports("forecast"):
        series = Series.of(plan.table)
        places = [ColSpec(AnyType(), name) for name in (*series.keys, series.time)]
        bounds = [ColSpec("double", name) for name in ("prediction", "lower", "upper")]
        options = [ParamSpec("horizon", "long", 0), ParamSpec("interval", "double", LEVEL)]
        return ModelSignature(None, Schema([*places, *bounds]), ParamSchema(options))
    if plan.supports("sample"):
        inputs = Schema([ColSpec("long", "count"), ColSpec("long", "seed", required=False)])
        return ModelSignature(inputs, Schema([ColSpec(AnyType(), one) for one in plan.features]))
    with np.load(stored.study / layout.TRAINED / next(iter(stored.members)) / PREDICTIONS) as saved:
        answers = stored.answers(saved["test"][:1])
    params: Any = (
        ParamSchema([ParamSpec("interval", "double", 0.0)]) if stored.choice.has_intervals else None
    )
    return ModelSignature(
        None,
        Schema([ColSpec(OUTPUT_TYPES.get(v.dtype.kind, "string"), k) for k, v in answers.items()]),
        params,
    )


def is_whole(uri: str, stored: StoredModel) -> bool:
    """Whether the store still has the model's files. Its database outlives a deleted mlruns/."""
    client, model_id = mlflow.MlflowClient(), model_id_of(uri)

    def names(folder: str | None) -> set[str]:
        found = client.list_logged_model_artifacts(model_id, folder)
        return {file.path.rpartition("/")[2] for file in found}

    try:
        # A refit of format 2 was logged alone, in the place of the model that was scored.
        places = [layout.REFIT / layout.TRAINED, layout.TRAINED][0 if stored.refit_rows else 1 :]
        return {"MLmodel", "code", "data"} <= names(None) and all(
            any(
                {file.name for file in stored.folder_of(member).glob("model*")}
                <= names(f"data/study/{place.as_posix()}/{member}")
                for place in places
            )
            for member in stored.members
        )
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False
