"""The URI of the MLflow store that holds a study's runs."""

import os
from pathlib import Path

from etabli.core import layout
from etabli.core.urls import without_secrets

SQLITE = "sqlite:///"
URI_VARIABLE = "MLFLOW_TRACKING_URI"


def tracking_uri(stated: str | None, study: Path) -> str:
    """Return the store's URI: `stated`, else MLFLOW_TRACKING_URI, else SQLite in the study.

    A SQLite path is made absolute. Any other URI gets its password, if one is known.
    """
    uri = stated or os.environ.get(URI_VARIABLE) or f"{SQLITE}{layout.DATABASE}"
    if uri.startswith(SQLITE):
        return SQLITE + (study / uri.removeprefix(SQLITE)).resolve().as_posix()
    return _add_credentials(uri, study)


def _add_credentials(uri: str, study: Path) -> str:
    """Add the password to a URI, if the environment or the study has one for exactly that URI."""
    file = study / layout.PRIVATE_STORE
    known_uris = [
        os.environ.get(URI_VARIABLE, ""),
        file.read_text("utf-8") if file.is_file() else "",
    ]
    candidates = (candidate.strip() for candidate in known_uris if candidate.strip() != uri)
    return next((candidate for candidate in candidates if without_secrets(candidate) == uri), uri)


def database_file(uri: str) -> Path | None:
    """Return the path of the database in a SQLite URI, or None for any other URI."""
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None


def is_inside_study(uri: str, study: Path) -> bool:
    """Return whether the store is a file in the study's folder, where its rows already are."""
    database = database_file(uri)
    return database is not None and database.is_relative_to(study.resolve())
