"""When each model was trained, and for how long. It is no output: it would change their bytes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.engine.trained import model_digest


def _file(name: str) -> Path:
    return layout.SCRATCH / "training-times" / model_digest(name)[:32]


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Around the training and the saving."""
    start, clock = time.time(), time.monotonic()
    yield
    if layout.SCRATCH.is_dir():
        write_json(_file(name), [start, time.monotonic() - clock])


def training_time(name: str, members: list[str]) -> tuple[float, float] | None:
    """Its start, and its seconds with its members'. None if it was trained elsewhere."""
    files = [_file(one) for one in dict.fromkeys([*members, name])]
    if not all(map(Path.exists, files)):
        return None
    starts, seconds = zip(*map(read_json, files), strict=True)
    return min(starts), sum(seconds)
