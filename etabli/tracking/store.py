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
from etabli.core.urls import mask_secrets, without_secrets
from etabli.data.tables.snapshots import build_missing_driver_error
from etabli.settings.sections import Tracking
from etabli.tracking.internals import address_of, create_database, is_damaged, update_moved_paths

SECONDS_TO_ANSWER = 8
DATABASE_SERVERS = ("postgres", "mysql", "mssql")


@dataclass
class Store:
    """An open MLflow store, with the study's experiment in it."""

    uri: str
    address: str  # the same URI, escaped as MLflow needs it
    client: mlflow.MlflowClient
    experiment_id: str
    study: Path
    takes_rows: bool  # whether it may receive rows: it is in the study, or tracking.rows is set

    def runs(self, condition: str) -> list[Run]:
        """Return the experiment's runs that match an MLflow filter, latest first."""
        return fetch_all_pages(partial(self.client.search_runs, [self.experiment_id], condition))

    def latest_run(self, condition: str) -> Run | None:
        """Return the latest run that matches an MLflow filter, or None."""
        return next(
            iter(self.client.search_runs([self.experiment_id], condition, max_results=1)), None
        )

    def tag_model(self, uri: str, tags: dict[str, str]) -> None:
        """Set tags on a logged model, ignoring MLflow's errors."""
        with suppress(MlflowException):  # the user may have deleted it
            self.client.set_logged_model_tags(model_id_of(uri), tags)


def model_id_of(uri: str) -> str:
    """Return the id at the end of a logged model's URI."""
    return uri.rpartition("/")[2]


def create_local_store(tracking: Tracking, study: Path) -> None:
    """Create the study's SQLite store if it is missing. Do nothing for any other store.

    This takes seconds, so a run does it while the models are being trained.
    """
    database = database_file(tracking_uri(tracking.uri, study))
    if database and not database.exists():
        with open_store(tracking, study):
            pass


@contextmanager
def open_store(tracking: Tracking, folder: Path) -> Iterator[Store]:
    """Yield the study's MLflow store, creating its database and experiment if needed.

    A SQLite store is locked for the length of the block. MLflow, database and file errors, also
    those in the block, are raised as EtabliError.
    """
    # `dvc exp run --temp` works in a copy that it then deletes, and names the original here.
    study = Path(os.environ.get("DVC_ROOT", folder)).resolve()
    uri = tracking_uri(tracking.uri, study)
    try:
        with ExitStack() as stack:
            address, artifacts = uri, None
            if database := database_file(uri):
                address, artifacts = address_of(database), database.parent / layout.ARTIFACTS
                artifacts.mkdir(parents=True, exist_ok=True)
                if not (artifacts / ".gitignore").exists():  # keep it out of git, wherever it is
                    keep_from_git(artifacts)
                stack.enter_context(FileLock(artifacts / ".lock"))
                create_database(database)
                update_moved_paths(database, artifacts)
            elif uri.startswith("http"):
                _check_server(uri)
            elif uri.startswith(DATABASE_SERVERS):
                _check_database(uri)
                artifacts = study / layout.ARTIFACTS
            _set_tracking_uri(address)
            client = mlflow.MlflowClient(address, registry_uri=address)
            experiment = _ensure_experiment(client, tracking.experiment, artifacts)
            takes_rows = tracking.rows or is_inside_study(uri, study)
            yield Store(uri, address, client, experiment, folder, takes_rows)
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause, database = mask_secrets(str(error), uri)[:400], database_file(uri)
        if database and is_damaged(database):
            raise EtabliError(
                f"{database} is damaged. Restore it from a backup, or move it away: the next "
                "`etabli run` then starts a new store with the results in metrics/."
            ) from None
        raise EtabliError(
            f"MLflow at {without_secrets(uri)} failed: {cause}\n"
            "The results are kept in metrics/, and the next run logs them."
        ) from None


def fetch_all_pages(search: Callable[..., Any]) -> list[Any]:
    """Call a paginated MLflow search, and return the results of all its pages."""
    results = list(page := search())
    while page.token:
        results += (page := search(page_token=page.token))
    return results


def _set_tracking_uri(address: str) -> None:
    """Set MLflow's tracking URI without changing the variable MLFLOW_TRACKING_URI.

    MLflow would write the URI there, where it would look like the user's own choice.
    """
    user_uri = os.environ.get(URI_VARIABLE)
    mlflow.set_tracking_uri(address)
    os.environ.pop(URI_VARIABLE, None)
    if user_uri is not None:
        os.environ[URI_VARIABLE] = user_uri


def _check_database(uri: str) -> None:
    """Try once to connect to a database server, since MLflow would retry for minutes."""
    try:
        engine = create_engine(uri, poolclass=NullPool)
    except NoSuchModuleError:
        raise EtabliError(
            f"{without_secrets(uri)} names no known database. "
            "For PostgreSQL, start the URI with postgresql://."
        ) from None
    except ImportError as error:
        raise build_missing_driver_error(without_secrets(uri), error) from None
    engine.connect().close()


def _check_server(uri: str) -> None:
    """Raise an error within seconds if the tracking server is down. MLflow would wait longer."""
    address = urllib.parse.urlsplit(uri)
    health = (
        f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}/health"
    )
    try:
        urllib.request.urlopen(health, timeout=SECONDS_TO_ANSWER).close()
    except urllib.error.HTTPError:
        return  # the server is up, even if it only asks for a password
    except urllib.error.URLError as error:
        if isinstance(error.reason, ssl.SSLError):
            return  # MLflow has its own settings for certificates
        raise


def _ensure_experiment(client: mlflow.MlflowClient, name: str, artifacts: Path | None) -> str:
    """Return the id of the named experiment, creating it or restoring it if needed."""
    if experiment := client.get_experiment_by_name(name):
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)
    folder = f"etabli-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    location = (artifacts / folder).as_uri() if artifacts else None
    # The tag opens the UI on its pages for model training, not on those for language models.
    return client.create_experiment(
        name, location, {"mlflow.experimentKind": "custom_model_development"}
    )
