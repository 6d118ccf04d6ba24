"""Running a study alone, and clearing away what a killed run left behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from etabli.core import layout
from etabli.core.terminal import say

# The scratch files of `core.files.replacing`, and SQLite's journal of one.
PARTIAL = tuple(
    f"{folder}.*.[0-9]*-[0-9]*.partial*" for folder in ("", "models/", "metrics/", "mlruns/")
)
# DVC's scratch files beside outputs would count as part of their folder. Never in data/raw.
OUTPUTS = ("data", "data/interim", "data/processed", "data/split", "models/**", "metrics/**")
DVC_PARTIAL = tuple(f"{folder}/.{'?' * 22}.tmp" for folder in OUTPUTS)


@contextmanager
def alone(study: Path) -> Iterator[None]:
    """The system lets go of this lock when its holder dies, so it can't get stuck."""
    (study / layout.SCRATCH).mkdir(parents=True, exist_ok=True)
    lock = FileLock(study / layout.SCRATCH / "etabli.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say("Another run is at work in this study. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def clear_partial_files(study: Path) -> None:
    for pattern in (*PARTIAL, *DVC_PARTIAL):
        for file in study.glob(pattern):
            file.unlink(missing_ok=True)
