"""A streamed study from CSV to the report: its time and memory, beside a study in memory.

The arguments are numbers of rows. A run that takes more memory than the cap is killed.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from scipy.special import expit

from benchmarks.measuring import cli, init, leaderboard, measured, print_row
from etabli.core.files import load_yaml

KINDS = "baseline,logistic_regression,gradient_boosting"
CAP_MB, ROWS_AT_ONCE = 3_000, 500_000
CATEGORIES = {"region": 12, "channel": 4, "plan": 3, "device": 8}


def write_rows(path: Path, count: int) -> Path:
    """Write a CSV file of 20 columns: 15 numbers, 4 categories, and a class that follows both."""
    rng = np.random.default_rng(0)
    slopes = rng.normal(0, 0.3, 15)
    effects = {name: rng.normal(0, 0.4, size) for name, size in CATEGORIES.items()}
    with path.open("wb") as file:
        for start in range(0, count, ROWS_AT_ONCE):
            x = rng.normal(size=(min(ROWS_AT_ONCE, count - start), 15))
            odds = x @ slopes + x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) - (x[:, 3] > 1) - 1
            rows = pd.DataFrame(x.round(4)).add_prefix("x")
            rows["x4"], rows["x5"] = np.exp(x[:, 4] + 4).round(2), (40 + 10 * x[:, 5]).round()
            rows["x6"] = rows.x6.mask(rng.random(len(x)) < 0.05)
            for name, size in CATEGORIES.items():
                codes = rng.integers(size, size=len(x))
                rows[name] = pd.Index([f"{name}_{n}" for n in range(size)]).take(codes)
                odds += effects[name][codes]
            rows["churned"] = np.where(rng.random(len(x)) < expit(odds), "yes", "no")
            options = pyarrow.csv.WriteOptions(include_header=not start, quoting_style="none")
            pyarrow.csv.write_csv(pyarrow.table(rows), file, options)
    return path


def run_study(file: Path, name: str, settings: tuple[str, ...], cap: int | None) -> Path:
    """Create and run a study of the file, print its costs and scores, and return its folder."""
    shutil.rmtree(study := file.with_name(name), ignore_errors=True)
    with measured(cap) as start:
        options = "--data", file, "--target", "churned", "--models", KINDS
        init(study, *options, settings=("split.method=hash", *settings))
    with measured(cap) as run:
        cli(study, "run")
    board = leaderboard(study)
    scores = [board["models"][kind]["test"]["roc_auc"] for kind in KINDS.split(",")[1:]]
    seconds, peak = (round(start.seconds), round(run.seconds)), max(start.megabytes, run.megabytes)
    print_row(f"{sum(board['rows'].values()):,}", name, *seconds, peak, *scores)
    return study


def list_test_lines(study: Path) -> pd.Index:
    """Return the line numbers of the study's test rows."""
    return pd.read_parquet(study / "data/split/test_others.parquet").index


def main() -> None:
    """Measure a streamed study of each size, and with --compare also one in memory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[2_000_000, 20_000_000])
    parser.add_argument("--compare", action="store_true", help="also run each size in memory")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the last studies")
    given = parser.parse_args()
    print_row("Rows", "Study", "init", "run", "Peak MB", "Linear AUC", "Boosting AUC")
    for count in given.rows:
        with TemporaryDirectory() as scratch:
            file = write_rows((given.keep or Path(scratch)) / "rows.csv", count)
            streamed = run_study(file, "streamed", ("data.streaming=true",), CAP_MB)
            if given.compare:
                holdout = load_yaml((streamed / "params.yaml").read_bytes())["validation"][
                    "holdout"
                ]
                settings = "data.streaming=false", f"validation.holdout={holdout}"
                other = run_study(file, "in_memory", settings, None)
                print(
                    "The same test rows:", list_test_lines(streamed).equals(list_test_lines(other))
                )


if __name__ == "__main__":
    main()
