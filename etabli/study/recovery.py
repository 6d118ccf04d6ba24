"""Running a study alone, and clearing away what a killed run left behind."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from etabli.core import layout
from etabli.core.terminal import say

PARTIAL = (".*.partial*", "models/.*.partial", "metrics/.*.partial", "mlruns/.*.partial")


@contextmanager
def alone() -> Iterator[None]:
    """The system lets go of this lock when its holder dies, so it can't get stuck."""
    layout.SCRATCH.mkdir(parents=True, exist_ok=True)
    lock = FileLock(layout.SCRATCH / "etabli.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say("Another run is at work in this study. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def clear_remains() -> None:
    for pattern in PARTIAL:
        for file in Path().glob(pattern):
            file.unlink(missing_ok=True)
    _drop_dead_claims()
    if layout.LOCK.exists():
        try:
            yaml.load(layout.LOCK.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError:  # plain `dvc repro` writes it in place
            aside = layout.LOCK.replace(layout.SCRATCH / "damaged.lock")
            say(f"{layout.LOCK} is damaged, and is now {aside}. DVC's cache restores what it can.")


def _drop_dead_claims() -> None:
    """DVC can't read its list of claims if it is cut short, and trusts a reused process id."""
    import psutil

    claims = layout.SCRATCH / "rwlock"
    if not claims.exists():
        return
    with suppress(ValueError, psutil.Error):
        claimed = json.loads(claims.read_bytes())
        holders = [*claimed.get("write", {}).values(), *sum(claimed.get("read", {}).values(), [])]  # noqa: RUF017
        if any("dvc" in " ".join(psutil.Process(one["pid"]).cmdline()) for one in holders):
            return
    claims.unlink()
