"""Running the real commands, with their time and their peak memory."""

import contextlib
import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass
class Cost:
    seconds: float = 0
    megabytes: int = 0


@contextlib.contextmanager
def measured() -> Iterator[Cost]:
    """Memory is that of all child processes, in which pages that forks share count once."""
    cost, done, start = Cost(), threading.Event(), time.perf_counter()

    def watch() -> None:
        pause = 0.25
        while not done.wait(pause):
            before = time.thread_time()
            with contextlib.suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                size = sum(child.memory_full_info().pss for child in children)
                cost.megabytes = max(cost.megabytes, round(size / 1e6))
            # Counting gigabytes of pages takes time, which the run would lose.
            pause = max(0.25, 20 * (time.thread_time() - before))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        done.set()


def timed(folder: Path, *words: object) -> float:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def cli(folder: Path, *words: object) -> float:
    return timed(folder, Path(sys.executable).with_name("etabli"), *words)


def init(study: Path, *options: object, settings: tuple[str, ...] = ()) -> Path:
    usual = {"compute.jobs": "2", "split.method": "random"}
    chosen = usual | dict(one.split("=", 1) for one in settings)
    assignments = (f"--set={key}={value}" for key, value in chosen.items())
    cli(study.parent, "init", study, *options, *assignments)
    return study


def leaderboard(study: Path) -> dict[str, Any]:
    return dict(json.loads((study / "metrics/leaderboard.json").read_bytes()))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
