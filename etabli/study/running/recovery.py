"""Locking a study to one run at a time, and deleting what a killed run left behind."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from etabli.core import layout
from etabli.core.terminal import say

# A temporary file would count as part of an output folder. data/raw is never cleared.
OUTPUTS = ("data", "data/interim/**", "data/processed", "data/split", "models/**", "metrics/**")
# The temporary files of the atomic writes in `core.files`, and SQLite's journals of such files.
PARTIAL = tuple(f"{folder}/.*.[0-9]*-[0-9]*.partial*" for folder in (".", "mlruns", *OUTPUTS))
DVC_PARTIAL = tuple(f"{folder}/.{'?' * 22}.tmp" for folder in OUTPUTS)
# Only the study's own cache is cleared, since other projects may be writing to a shared one.
CACHE_PARTIAL = tuple(f".dvc/cache/files/md5/{part}.{'?' * 22}.tmp" for part in ("", "*/"))


@contextmanager
def lock_study(study: Path) -> Iterator[None]:
    """Hold the study's lock inside the block, waiting first for any other run to finish.

    The operating system releases the lock when its holder dies, so it can't get stuck.
    """
    (study / layout.SCRATCH).mkdir(parents=True, exist_ok=True)
    lock = FileLock(study / layout.SCRATCH / "etabli.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say("Another run is in progress in this study. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def start_clean(study: Path) -> Iterator[None]:
    """Delete the temporary files that a killed or failed run has left, and then run the block.

    A half-made copy in DVC's cache would take up the room that was freed after a full disk. The
    cache grows with the history, so it is searched only if the last run did not finish.
    """
    unfinished = study / layout.SCRATCH / "etabli.unfinished"
    for pattern in (*PARTIAL, *DVC_PARTIAL, *(CACHE_PARTIAL if unfinished.exists() else ())):
        for file in study.glob(pattern):
            file.unlink(missing_ok=True)
    for folder in (study / layout.SCRATCH).glob(f"{layout.SPILL_PREFIX}*"):
        shutil.rmtree(folder, ignore_errors=True)
    unfinished.touch()
    yield
    unfinished.unlink(missing_ok=True)
