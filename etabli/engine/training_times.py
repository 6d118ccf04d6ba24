"""When each model was trained, and for how long. It is no output: it would change their bytes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.engine.trained import model_digest


def _file(name: str, study: Path) -> Path:
    return study / layout.SCRATCH / "training-times" / model_digest(name, study)[:32]


@contextmanager
def timed(name: str, study: Path) -> Iterator[None]:
    """Around the training and the saving."""
    start, clock = time.time(), time.monotonic()
    yield
    if (study / layout.SCRATCH).is_dir():
        write_json(_file(name, study), [start, time.monotonic() - clock])


def training_time(name: str, members: list[str], study: Path) -> tuple[float, float] | None:
    """Its start, and its seconds with its members'. None if it was trained elsewhere."""
    files = [_file(one, study) for one in dict.fromkeys([*members, name])]
    if not all(map(Path.exists, files)):
        return None
    starts, seconds = zip(*map(read_json, files), strict=True)
    return min(starts), sum(seconds)
