"""Peak memory of whole clustering and anomaly studies of 100,000 rows, workers included."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import cli, init, measured, print_row

ROWS = 100_000


def table() -> pd.DataFrame:
    """Return a simulated table of five clusters, with 15 numeric and 3 categorical columns."""
    rng = np.random.default_rng(0)
    group = rng.integers(5, size=ROWS)
    numbers = rng.normal(0, 3, (5, 15))[group] + rng.normal(size=(ROWS, 15))
    kinds = {
        f"c{n}": np.array(list("abcdef"))[(group + (rng.random(ROWS) < 0.1)) % 6] for n in range(3)
    }
    return pd.DataFrame(numbers.round(4)).add_prefix("x").assign(**kinds)


def main() -> None:
    """Run a clustering and an anomaly study, and print the peak memory and time of each."""
    print_row("Task", "Peak MB", "Seconds")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table().to_csv(folder / "rows.csv", index=False)
        for task in ("clustering", "anomaly"):
            study = init(folder / task, "--data", "rows.csv", "--task", task)
            with measured() as cost:
                cli(study, "run")
            print_row(task, cost.megabytes, round(cost.seconds))


if __name__ == "__main__":
    main()
