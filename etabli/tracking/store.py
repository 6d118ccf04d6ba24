"""Opening a study's MLflow store and experiment."""

import hashlib
import os
import sqlite3
import ssl
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import keep_from_git
from etabli.core.tracking_uri import URI_VARIABLE, database_file, is_inside_study, tracking_uri
from etabli.core.urls import masked, without_secrets
from etabli.data.tables.snapshots import missing_driver
from etabli.settings.sections import Tracking
from etabli.tracking.internals import address_of, create_database, follow_move, is_damaged

SECONDS_TO_ANSWER = 8
DATABASE_SERVERS = ("postgres", "mysql", "mssql")


@dataclass
class Store:
    uri: str
    address: str  # the same, as MLflow takes it
    client: mlflow.MlflowClient
    experiment_id: str
    study: Path
    takes_rows: bool  # whether it lies in the study, or tracking.rows allows them

    def runs(self, condition: str) -> list[Run]:
        """The latest first."""
        return every_page(partial(self.client.search_runs, [self.experiment_id], condition))

    def tag_model(self, uri: str, tags: dict[str, str]) -> None:
        with suppress(MlflowException):  # the user may have deleted it
            self.client.set_logged_model_tags(model_id_of(uri), tags)


def model_id_of(uri: str) -> str:
    return uri.rpartition("/")[2]


def create_local_store(tracking: Tracking, study: Path) -> None:
    """It takes seconds, which can pass while the models are trained."""
    database = database_file(tracking_uri(tracking.uri, study))
    if database and not database.exists():
        with open_store(tracking, study):
            pass


@contextmanager
def open_store(tracking: Tracking, folder: Path) -> Iterator[Store]:
    # `dvc exp run --temp` works in a copy that it then deletes, and names the original here.
    study = Path(os.environ.get("DVC_ROOT", folder)).resolve()
    uri = tracking_uri(tracking.uri, study)
    try:
        with ExitStack() as stack:
            address, artifacts = uri, None
            if database := database_file(uri):
                address, artifacts = address_of(database), database.parent / layout.ARTIFACTS
                artifacts.mkdir(parents=True, exist_ok=True)
                if not (artifacts / ".gitignore").exists():  # wherever it lies, git must not get it
                    keep_from_git(artifacts)
                stack.enter_context(FileLock(artifacts / ".lock"))
                create_database(database)
                follow_move(database, artifacts)
            elif uri.startswith("http"):
                _knock(uri)
            elif uri.startswith(DATABASE_SERVERS):
                _connect(uri)
                artifacts = study / layout.ARTIFACTS
            _select(address)
            client = mlflow.MlflowClient(address, registry_uri=address)
            experiment = _experiment(client, tracking.experiment, artifacts)
            takes_rows = tracking.rows or is_inside_study(uri, study)
            yield Store(uri, address, client, experiment, folder, takes_rows)
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause, database = masked(str(error), uri)[:400], database_file(uri)
        if database and is_damaged(database):
            raise EtabliError(
                f"{database} is damaged. Restore it from a backup, or move it away: the next "
                "`etabli run` then starts a new store with the results in metrics/."
            ) from None
        raise EtabliError(
            f"MLflow at {without_secrets(uri)} failed: {cause}\n"
            "The results are kept in metrics/, and the next run logs them."
        ) from None


def every_page(search: Callable[..., Any]) -> list[Any]:
    found = list(page := search())
    while page.token:
        found += (page := search(page_token=page.token))
    return found


def _select(address: str) -> None:
    """MLflow also writes it to the environment, where it would pass for the user's own choice."""
    own = os.environ.get(URI_VARIABLE)
    mlflow.set_tracking_uri(address)
    os.environ.pop(URI_VARIABLE, None)
    if own is not None:
        os.environ[URI_VARIABLE] = own


def _connect(uri: str) -> None:
    """Once, where MLflow would try for minutes."""
    try:
        engine = create_engine(uri, poolclass=NullPool)
    except NoSuchModuleError:
        raise EtabliError(
            f"{without_secrets(uri)} names no known database. PostgreSQL's is postgresql://."
        ) from None
    except ImportError as error:
        raise missing_driver(without_secrets(uri), error) from None
    engine.connect().close()


def _knock(uri: str) -> None:
    """Fail soon on a server that is down, however long MLflow itself would wait."""
    address = urllib.parse.urlsplit(uri)
    health = (
        f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}/health"
    )
    try:
        urllib.request.urlopen(health, timeout=SECONDS_TO_ANSWER).close()
    except urllib.error.HTTPError:
        return  # it answers, if only to ask for a password
    except urllib.error.URLError as error:
        if isinstance(error.reason, ssl.SSLError):
            return  # MLflow has its own settings for certificates
        raise


def _experiment(client: mlflow.MlflowClient, name: str, artifacts: Path | None) -> str:
    if found := client.get_experiment_by_name(name):
        if found.lifecycle_stage == "deleted":
            client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)
    folder = f"etabli-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    location = (artifacts / folder).as_uri() if artifacts else None
    # The tag opens the UI on its pages for model training, not on those for language models.
    return client.create_experiment(
        name, location, {"mlflow.experimentKind": "custom_model_development"}
    )
