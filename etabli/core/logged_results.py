"""Which runs hold each set of results that this folder has logged.

After a checkout, git has the leaderboard and the lock of a set, and DVC may not have its files yet.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from etabli.core import dvc_lock, layout
from etabli.core.files import read_json, write_json
from etabli.core.tracking_uri import database_file

FILE = layout.ARTIFACTS / ".results.json"
MOST_REMEMBERED = 500


def _key(study: Path) -> str:
    stages = dvc_lock.locked_stages(study)
    made = [dvc_lock.maker_of(output, stages) for output in (layout.SELECTION, layout.REPORT)]
    content = (
        (study / layout.LEADERBOARD).read_bytes() if (study / layout.LEADERBOARD).exists() else b""
    )
    return hashlib.sha256(content + json.dumps(made, default=str).encode()).hexdigest()[:24]


def _state(uri: str, study: Path) -> list[Any]:
    """A store that is a file also shows whether anything else has changed it."""
    database = database_file(uri)
    return [_key(study), database.stat().st_mtime_ns if database and database.exists() else None]


def _read(study: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(read_json(study / FILE))
    return {"state": None, "runs": {}}


def remember(runs: dict[str, str], uri: str, study: Path) -> None:
    """By model, each run's fingerprint."""
    others = [pair for pair in _read(study)["runs"].items() if pair[0] != _key(study)][
        -MOST_REMEMBERED:
    ]
    write_json(
        study / FILE,
        {"state": _state(uri, study), "runs": dict(others) | {_key(study): runs}},
        indent=None,
    )


def remembered_runs(study: Path) -> dict[str, str]:
    return dict(_read(study)["runs"].get(_key(study), {}))


def is_in_step(uri: str, study: Path) -> bool:
    """Without importing MLflow, which a run with nothing to do would wait for."""
    return bool(_read(study)["state"] == _state(uri, study))


def forget_state(study: Path) -> None:
    write_json(study / FILE, _read(study) | {"state": None}, indent=None)
