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
    """The wall-clock time and the peak memory of a measured block."""

    seconds: float = 0
    megabytes: int = 0


@contextlib.contextmanager
def measured(cap: int | None = None) -> Iterator[Cost]:
    """Yield a `Cost` that holds the block's seconds and peak memory once the block ends.

    The memory is that of all child processes. Pages that forks share are counted once. With a
    `cap` in megabytes, they are all killed as soon as they are seen to take more.
    """
    cost, done, start = Cost(), threading.Event(), time.perf_counter()

    def watch() -> None:
        """Sample the child processes' memory until the block ends, and keep the peak."""
        pause = 0.25
        while not done.wait(pause):
            before = time.thread_time()
            with contextlib.suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                size = sum(child.memory_full_info().pss for child in children)
                cost.megabytes = max(cost.megabytes, round(size / 1e6))
                for child in children if cap and cost.megabytes > cap else ():
                    child.kill()
            # Counting gigabytes of pages takes CPU time from the run, so then sample less often.
            pause = max(0.25, 20 * (time.thread_time() - before))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        done.set()


def timed(folder: Path, *command: object) -> float:
    """Run a command in the folder and return its seconds. If it fails, exit with its stderr."""
    start = time.perf_counter()
    process = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{process.stderr}It ended with the status {process.returncode}.")
    return time.perf_counter() - start


def cli(folder: Path, *arguments: object) -> float:
    """Run `etabli` with these arguments in the folder, and return its seconds."""
    return timed(folder, Path(sys.executable).with_name("etabli"), *arguments)


def init(study: Path, *options: object, settings: tuple[str, ...] = ()) -> Path:
    """Create a study with `etabli init`, and return its folder.

    It has two jobs and a random split, unless `settings` say otherwise.
    """
    defaults = {"compute.jobs": "2", "split.method": "random"}
    chosen = defaults | dict(setting.split("=", 1) for setting in settings)
    assignments = (f"--set={key}={value}" for key, value in chosen.items())
    cli(study.parent, "init", study, *options, *assignments)
    return study


def leaderboard(study: Path) -> dict[str, Any]:
    """Read the study's leaderboard."""
    return dict(json.loads((study / "metrics/leaderboard.json").read_bytes()))


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table, with floats to four decimals."""
    texts = (f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
