"""The champion: the model version in MLflow's registry that has the alias `champion`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from etabli.core import layout
from etabli.core.champion_marker import TO_LOOK_FOR, mark_champion
from etabli.core.errors import EtabliError, prefix_errors
from etabli.core.terminal import say
from etabli.engine.reference import LEARNED
from etabli.prediction.bundle import STUDY, write_hashes
from etabli.prediction.comparing.contest import Contender
from etabli.prediction.opening import open_model
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import Settings, Tracking
from etabli.tracking.run_contents import flatten_params
from etabli.tracking.store import Store, model_id_of

ALIAS = "champion"


def registered_name(tracking: Tracking) -> str:
    """Return the model's name in the registry: the experiment's, with "-" for "/" and ":".

    The registry refuses those two characters.
    """
    return tracking.experiment.replace("/", "-").replace(":", "-")


def champion_version(store: Store, tracking: Tracking) -> ModelVersion | None:
    """Return the registry's version with the alias `champion`, or None if there is none."""
    name = registered_name(tracking)
    try:
        number = store.client.get_registered_model(name).aliases.get(ALIAS)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return store.client.get_model_version(name, number) if number else None


def adopt_champion(store: Store, settings: Settings) -> None:
    """After an upgrade, write the marker if an earlier Établi promoted a model of this study."""
    if not (store.study / TO_LOOK_FOR).exists():
        return
    version, params = champion_version(store, settings.tracking), {}
    with suppress(MlflowException):  # its run may be gone
        params = (
            store.client.get_run(version.run_id).data.params if version and version.run_id else {}
        )
    # Another study may use the same experiment's name.
    if "task" in params and subject_of(params) == subject_of(flatten_params(settings.model_dump())):
        mark_champion(store.uri, store.study)
        say("This study has a champion, which predictions now come from. See CHANGELOG.md.")
    (store.study / TO_LOOK_FOR).unlink()


def subject_of(params: dict[str, str]) -> str:
    """Return what a run's model predicts, such as "regression of price", from its parameters."""
    subject = params.get("data.target") or params.get("data.environment")
    return params["task"] + (f" of {subject.casefold()}" if subject else "")


def log_learned_rows(store: Store, source: str, stored: StoredModel) -> None:
    """Add the hashes of its training rows to a logged model. Only registered models get them."""
    with TemporaryDirectory() as scratch:
        if write_hashes(stored, file := Path(scratch, LEARNED.name)):
            store.client.log_model_artifact(model_id_of(source), str(file))


def download(version: ModelVersion, target: Path) -> None:
    """Download a version's model package to `target`.

    The installed code opens the package, whichever version of Établi logged it.
    """
    with TemporaryDirectory(dir=target.parent) as scratch:
        try:
            folder = Path(mlflow.artifacts.download_artifacts(version.source, dst_path=scratch))
        except (MlflowException, OSError):
            folder = Path(scratch)
        study = folder / "data" / STUDY
        if not (study / layout.SELECTION).is_file():
            raise EtabliError(f"the store has no files of an Établi model for {title_of(version)}.")
        if (folder / LEARNED.name).is_file():
            hashes_file = (
                study / layout.REFIT if (study / layout.REFIT).is_dir() else study
            ) / LEARNED
            hashes_file.parent.mkdir(exist_ok=True)
            shutil.copyfile(folder / LEARNED.name, hashes_file)
        try:
            study.rename(target)
        except OSError:  # this is fine if another process has just downloaded the same version
            if not target.is_dir():
                raise


def title_of(version: ModelVersion) -> str:
    """Return how messages name this version: "the champion, version 3"."""
    return f"the champion, version {version.version}"


@contextmanager
def open_as_contender(version: ModelVersion) -> Iterator[Contender]:
    """Download the champion to a temporary folder, and yield it ready for a comparison."""
    with TemporaryDirectory() as scratch:
        download(version, folder := Path(scratch, STUDY))
        with prefix_errors(title_of(version)):
            predictor = open_model(folder)
        yield Contender.of(predictor, f"{title_of(version)} ({predictor.stored.title})")
