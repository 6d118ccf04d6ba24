"""The model in service: the version of the registry that has the alias `champion`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from etabli.core import layout
from etabli.core.errors import EtabliError, located
from etabli.data.learned_rows import LearnedRows
from etabli.prediction.bundle import STUDY
from etabli.prediction.comparison import Contender
from etabli.prediction.predictor import Predictor
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import Tracking
from etabli.tracking.store import Store, model_id_of

ALIAS = "champion"
LEARNED = "learned_rows.npz"


def registered_name(tracking: Tracking) -> str:
    """The registry refuses these two characters."""
    return tracking.experiment.replace("/", "-").replace(":", "-")


def champion_version(store: Store, tracking: Tracking) -> ModelVersion | None:
    name = registered_name(tracking)
    try:
        number = store.client.get_registered_model(name).aliases.get(ALIAS)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return store.client.get_model_version(name, number) if number else None


def log_learned_rows(store: Store, source: str, stored: StoredModel) -> None:
    """Only for a registered model: no other needs them."""
    with TemporaryDirectory() as scratch:
        stored.learned_hashes().save(file := Path(scratch, LEARNED))
        store.client.log_model_artifact(model_id_of(source), str(file))


@contextmanager
def as_contender(version: ModelVersion) -> Iterator[Contender]:
    """Its files are opened by the installed code, whichever version logged them."""
    title = f"the champion, version {version.version}"
    with TemporaryDirectory() as scratch:
        try:
            folder = Path(mlflow.artifacts.download_artifacts(version.source, dst_path=scratch))
        except (MlflowException, OSError):
            folder = Path(scratch)
        if not (folder / "data" / STUDY / layout.SELECTION).is_file():
            raise EtabliError(f"the store has no files of an Établi model for {title}.")
        with located(title):
            predictor = Predictor(folder / "data" / STUDY)
        learned = LearnedRows.load(folder / LEARNED) if (folder / LEARNED).is_file() else None
        yield Contender(f"{title} ({predictor.stored.title})", predictor, learned)
