"""Where a study's runs are tracked."""

import os
import re
from pathlib import Path

from etabli.core import layout

SQLITE = "sqlite:///"
URI_VARIABLE = "MLFLOW_TRACKING_URI"


def tracking_uri(stated: str | None, study: Path) -> str:
    """The study's own setting, then the environment's, then SQLite in the study."""
    uri = stated or os.environ.get(URI_VARIABLE) or f"{SQLITE}{layout.DATABASE}"
    if uri.startswith(SQLITE):
        return SQLITE + (study / uri.removeprefix(SQLITE)).resolve().as_posix()
    return uri


def database_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None


def without_password(text: str) -> str:
    text = re.sub(r"(?i)([?&;](?:password|pwd|token)=)[^&;\s]+", r"\1***", text)
    return re.sub(r"(://[^/\s:@]*):\S*@", r"\1:***@", text)
