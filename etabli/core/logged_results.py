"""A local record of the MLflow runs that hold each set of results logged from this folder.

After a git checkout, the leaderboard and dvc.lock are present, but DVC may not have restored the
other files yet. This record still finds the runs.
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


def _results_key(study: Path) -> str:
    """Return a hash that identifies the current results, from the leaderboard and dvc.lock."""
    stages = dvc_lock.locked_stages(study)
    producers = [
        dvc_lock.find_producer(output, stages) for output in (layout.SELECTION, layout.REPORT)
    ]
    content = (
        (study / layout.LEADERBOARD).read_bytes() if (study / layout.LEADERBOARD).exists() else b""
    )
    return hashlib.sha256(content + json.dumps(producers, default=str).encode()).hexdigest()[:24]


def _state(uri: str, study: Path) -> list[Any]:
    """Return the key of the current results and, for SQLite, the store's modification time.

    The time shows whether anything else has changed the store.
    """
    database = database_file(uri)
    return [
        _results_key(study),
        database.stat().st_mtime_ns if database and database.exists() else None,
    ]


def _read(study: Path) -> dict[str, Any]:
    """Return the saved record, or an empty one if it is missing or unreadable."""
    with suppress(OSError, ValueError):
        return dict(read_json(study / FILE))
    return {"state": None, "runs": {}}


def remember_runs(runs: dict[str, str], uri: str, study: Path) -> None:
    """Record which runs hold the current results. `runs` maps model names to run fingerprints."""
    others = [pair for pair in _read(study)["runs"].items() if pair[0] != _results_key(study)][
        -MOST_REMEMBERED:
    ]
    write_json(
        study / FILE,
        {"state": _state(uri, study), "runs": dict(others) | {_results_key(study): runs}},
        indent=None,
    )


def remembered_runs(study: Path) -> dict[str, str]:
    """Return, by model, the hash that identifies its MLflow run for the current results.

    The dict is empty if these results were never logged.
    """
    return dict(_read(study)["runs"].get(_results_key(study), {}))


def is_store_up_to_date(uri: str, study: Path) -> bool:
    """Return whether the results and the store are unchanged since the results were logged.

    This does not import MLflow, which would slow down a run that has nothing to do.
    """
    return bool(_read(study)["state"] == _state(uri, study))


def forget_state(study: Path) -> None:
    """Mark the store as out of date, so that the next run logs the results again."""
    write_json(study / FILE, _read(study) | {"state": None}, indent=None)
