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
from etabli.data.interactions.catalogue import Roles
from etabli.data.series.description import Series
from etabli.engine.trained import PREDICTIONS
from etabli.metrics.forecasts import LEVEL
from etabli.metrics.inputs import LIST_LENGTH
from etabli.prediction.bundle import copy_package, write_bundle
from etabli.prediction.stored_model import StoredModel
from etabli.tracking.store import model_id_of

USUAL_NAME = "model"
OUTPUT_TYPES = {"f": "double", "i": "long", "b": "boolean"}

_last_copies: dict[str, Path] = {}  # the last copy of each package that this process logged


def log_model(stored: StoredModel) -> str:
    """Log a model, with its code and requirements, to the active run, and return its URI."""
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        # Given an example, MLflow would load every model again to try it.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        bundle = write_bundle(stored, Path(scratch), with_scored=True)
        versions = dict(sorted((installed_versions(["mlflow"]) | bundle.requirements).items()))
        # In a local store, give MLflow empty folders and link the code in afterwards. It would
        # otherwise copy hundreds of files twice for each model.
        is_local = _local_path(mlflow.get_artifact_uri()) is not None
        code = [Path(scratch, name) for name in bundle.packages]
        for package in code:
            package.mkdir() if is_local else copy_package(package.name, package.parent)
        model_name = f"{stored.name}_refit" if stored.refit_rows else stored.name
        logged = mlflow.pyfunc.log_model(
            # `runs:/ID/model` finds a model of that name, or else such a folder among the run's
            # files. On a disk that folder is only links, but a server would need a second upload.
            name=model_name if is_local else USUAL_NAME,
            loader_module="etabli.prediction.pyfunc",
            data_path=str(bundle.study),
            code_paths=list(map(str, code)),
            signature=_build_signature(stored),
            pip_requirements=[f"{name}=={version}" for name, version in versions.items()],
            metadata=installed_versions([DISTRIBUTION]) | {"types": stored.plan.column_types},
        )
        model_folder = _local_path(mlflow.get_logged_model(logged.model_id).artifact_location)
        if model_folder and (usual_folder := _local_path(mlflow.get_artifact_uri(USUAL_NAME))):
            for name in bundle.packages:
                _link_package(name, model_folder / "code")
            if not _try_hard_links(model_folder, usual_folder):
                shutil.copytree(model_folder, usual_folder)
    return str(logged.model_uri)


def _local_path(uri: str) -> Path | None:
    """Return the local path of a `file:` URI, or None for any other URI."""
    address = urlsplit(uri)
    return Path(url2pathname(address.path)) if address.scheme == "file" else None


def _try_hard_links(source: Path, target: Path) -> bool:
    """Replace `target` with a hard-linked copy of `source`, and return whether that worked."""
    shutil.rmtree(target, ignore_errors=True)
    try:
        shutil.copytree(source, target, copy_function=os.link)
    except OSError:
        shutil.rmtree(target, ignore_errors=True)
        return False
    return True


def _link_package(name: str, folder: Path) -> None:
    """Put a code package in `folder`, as hard links to its last copy if possible."""
    if name not in _last_copies or not _try_hard_links(_last_copies[name], folder / name):
        copy_package(name, folder)
    _last_copies[name] = folder / name


def _build_signature(stored: StoredModel) -> ModelSignature:
    """Return the model's MLflow signature. Only a generator's signature lists inputs.

    Other models read their inputs themselves, and the metadata names the columns. Given an input
    schema, MLflow would refuse CSV or 3 for 3.0, drop a column whose name is spelt differently, and
    treat a list of texts as one row.
    """
    plan = stored.plan
    if plan.supports("forecast"):
        series = Series.of(plan.table)
        key_columns = [
            ColSpec(AnyType(), name) for name in (*series.total_columns, *series.keys, series.time)
        ]
        bounds = [ColSpec("double", name) for name in ("prediction", "lower", "upper")]
        options = [ParamSpec("horizon", "long", 0), ParamSpec("interval", "double", LEVEL)]
        options += [ParamSpec("quantiles", "string", ""), ParamSpec("cumulative", "boolean", False)]
        outputs = Schema([*key_columns, *bounds, ColSpec("string", "method")])
        return ModelSignature(None, outputs, ParamSchema(options))
    if plan.supports("recommend"):
        outputs = Schema([ColSpec(AnyType(), name) for name in Roles.of(plan).list_columns])
        return ModelSignature(None, outputs, ParamSchema([ParamSpec("n", "long", LIST_LENGTH)]))
    if plan.supports("sample"):
        inputs = Schema([ColSpec("long", "count"), ColSpec("long", "seed", required=False)])
        return ModelSignature(inputs, Schema([ColSpec(AnyType(), name) for name in plan.features]))
    with np.load(stored.study / layout.TRAINED / next(iter(stored.members)) / PREDICTIONS) as saved:
        predictions = stored.answers(saved["test"][:1])
    params: Any = (
        ParamSchema([ParamSpec("interval", "double", 0.0)]) if stored.choice.has_intervals else None
    )
    return ModelSignature(
        None,
        Schema(
            [
                ColSpec(OUTPUT_TYPES.get(values.dtype.kind, "string"), name)
                for name, values in predictions.items()
            ]
        ),
        params,
    )


def has_all_files(uri: str, stored: StoredModel) -> bool:
    """Return whether the store still has all the files of a logged model.

    The database still lists a model after mlruns/ has been deleted.
    """
    client, model_id = mlflow.MlflowClient(), model_id_of(uri)

    def list_names(folder: str | None) -> set[str]:
        """Return the names of the files in one folder of the logged model."""
        artifacts = client.list_logged_model_artifacts(model_id, folder)
        return {file.path.rpartition("/")[2] for file in artifacts}

    try:
        # A refit of format 2 was logged alone, in the place of the model that was scored.
        places = [layout.REFIT / layout.TRAINED, layout.TRAINED][0 if stored.refit_rows else 1 :]
        return {"MLmodel", "code", "data"} <= list_names(None) and all(
            any(
                {file.name for file in stored.folder_of(member).glob("model*")}
                <= list_names(f"data/study/{place.as_posix()}/{member}")
                for place in places
            )
            for member in stored.members
        )
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False
