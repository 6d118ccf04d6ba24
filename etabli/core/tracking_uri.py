"""Where a study's runs are tracked."""

import os
from pathlib import Path

from etabli.core import layout
from etabli.core.urls import without_secrets

SQLITE = "sqlite:///"
URI_VARIABLE = "MLFLOW_TRACKING_URI"


def tracking_uri(stated: str | None, study: Path) -> str:
    """Return the study's own setting, or else the environment's, or else SQLite in the study."""
    uri = stated or os.environ.get(URI_VARIABLE) or f"{SQLITE}{layout.DATABASE}"
    if uri.startswith(SQLITE):
        return SQLITE + (study / uri.removeprefix(SQLITE)).resolve().as_posix()
    return _with_credentials(uri, study)


def _with_credentials(uri: str, study: Path) -> str:
    """Add the password that the environment or the study has for this very address."""
    file = study / layout.PRIVATE_STORE
    kept = [os.environ.get(URI_VARIABLE, ""), file.read_text("utf-8") if file.is_file() else ""]
    whole = (one.strip() for one in kept if one.strip() != uri)
    return next((one for one in whole if without_secrets(one) == uri), uri)


def database_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None


def is_inside_study(uri: str, study: Path) -> bool:
    """Tell whether the store is a file in the study's own folder, where its rows already are."""
    database = database_file(uri)
    return database is not None and database.is_relative_to(study.resolve())
