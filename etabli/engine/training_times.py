"""When each model was trained, and for how long.

The times are kept in a scratch folder, because they would make the pipeline's outputs differ on
every run.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.engine.trained import model_digest


def _timing_path(name: str, study: Path) -> Path:
    """Return the path of a model's timing file, which is named after the model's digest."""
    return study / layout.SCRATCH / "training-times" / model_digest(name, study)[:32]


@contextmanager
def record_training_time(name: str, study: Path) -> Iterator[None]:
    """Time the block that trains and saves a model, and write its start and duration.

    Nothing is written if the study has no scratch folder.
    """
    start, clock = time.time(), time.monotonic()
    yield
    if (study / layout.SCRATCH).is_dir():
        write_json(_timing_path(name, study), [start, time.monotonic() - clock])


def read_training_time(name: str, members: list[str], study: Path) -> tuple[float, float] | None:
    """Return when training started and its total seconds, including an ensemble's members.

    Returns None if a time is missing, as it is for a model that was trained elsewhere.
    """
    files = [_timing_path(model_name, study) for model_name in dict.fromkeys([*members, name])]
    if not all(map(Path.exists, files)):
        return None
    starts, seconds = zip(*map(read_json, files), strict=True)
    return min(starts), sum(seconds)
