"""Peak memory of whole clustering and anomaly studies of 100,000 rows, workers included."""

import contextlib
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from benchmarks.tables import etabli, print_row

ROWS = 100_000


def table() -> pd.DataFrame:
    """Fifteen numbers and three categories, in five groups."""
    rng = np.random.default_rng(0)
    group = rng.integers(5, size=ROWS)
    numbers = rng.normal(0, 3, (5, 15))[group] + rng.normal(size=(ROWS, 15))
    kinds = {
        f"c{n}": np.array(list("abcdef"))[(group + (rng.random(ROWS) < 0.1)) % 6] for n in range(3)
    }
    return pd.DataFrame(numbers.round(4)).add_prefix("x").assign(**kinds)


def watch(done: threading.Event, sizes: list[int]) -> None:
    """Proportional set sizes, so that pages which forked workers share count once."""
    while not done.is_set():
        with contextlib.suppress(psutil.Error):
            children = psutil.Process().children(recursive=True)
            sizes.append(sum(child.memory_full_info().pss for child in children))
        time.sleep(0.05)


def main() -> None:
    print_row("Task", "Peak MB", "Seconds")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table().to_csv(folder / "rows.csv", index=False)
        for task in ("clustering", "anomaly"):
            etabli(
                folder,
                "init",
                task,
                "--data",
                "rows.csv",
                "--task",
                task,
                "--set",
                "compute.jobs=2",
            )
            done, sizes = threading.Event(), [0]
            threading.Thread(target=watch, args=(done, sizes), daemon=True).start()
            seconds = etabli(folder / task, "run")
            done.set()
            print_row(task, round(max(sizes) / 1e6), round(seconds))


if __name__ == "__main__":
    main()
