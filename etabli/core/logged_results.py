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


def _key() -> str:
    stages = dvc_lock.locked_stages(Path())
    made = [dvc_lock.maker_of(output, stages) for output in (layout.SELECTION, layout.REPORT)]
    content = layout.LEADERBOARD.read_bytes() if layout.LEADERBOARD.exists() else b""
    return hashlib.sha256(content + json.dumps(made, default=str).encode()).hexdigest()[:24]


def _state(uri: str) -> list[Any]:
    """A store that is a file also shows whether anything else has changed it."""
    database = database_file(uri)
    return [_key(), database.stat().st_mtime_ns if database and database.exists() else None]


def _read() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(read_json(FILE))
    return {"state": None, "runs": {}}


def remember(runs: dict[str, str], uri: str) -> None:
    """By model, each run's fingerprint."""
    others = [pair for pair in _read()["runs"].items() if pair[0] != _key()][-MOST_REMEMBERED:]
    write_json(FILE, {"state": _state(uri), "runs": dict(others) | {_key(): runs}}, indent=None)


def remembered_runs() -> dict[str, str]:
    return dict(_read()["runs"].get(_key(), {}))


def is_in_step(uri: str) -> bool:
    """Without importing MLflow, which a run with nothing to do would wait for."""
    return bool(_read()["state"] == _state(uri))


def forget_state() -> None:
    write_json(FILE, _read() | {"state": None}, indent=None)
