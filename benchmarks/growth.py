"""Time and peak memory as tables grow.

The arguments are any of `rows`, `shapes` and `predict`; by default all three run.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.adult import write_adult_like
from benchmarks.measuring import Cost, cli, init, measured, print_row

KINDS = "baseline,logistic_regression,gradient_boosting"
PLAIN = ("models.gradient_boosting.encoding=[]",)


def made(file: Path) -> Path:
    """Create a study of this file beside it, replacing any earlier one, and return its folder."""
    study = file.with_name("study")
    shutil.rmtree(study, ignore_errors=True)
    return init(study, "--data", file, "--target", "income", "--models", KINDS, settings=PLAIN)


def cost_of(study: Path, *arguments: object) -> Cost:
    """Run an `etabli` command in the study, and return its time and peak memory."""
    with measured() as cost:
        cli(study, *arguments)
    return cost


def rows(folder: Path) -> None:
    """Print the time and memory of a study of 50,000, 500,000 and 5,000,000 rows."""
    print_row("Rows", "Seconds", "Times the last", "Peak MB", "Peak MB of init")
    previous_seconds = None
    for count in (50_000, 500_000, 5_000_000):
        file = write_adult_like(folder / "rows.csv", count)
        with measured() as init_cost:
            study = made(file)
        cost = cost_of(study, "run")
        growth = f"{cost.seconds / previous_seconds:.1f}" if previous_seconds else ""
        print_row(f"{count:,}", round(cost.seconds), growth, cost.megabytes, init_cost.megabytes)
        previous_seconds = cost.seconds


def shapes(folder: Path) -> None:
    """Print the time and memory for a column of very many categories, and for a wide table."""
    rng = np.random.default_rng(0)
    tall = pd.read_csv(write_adult_like(folder / "rows.csv", 200_000))
    tall["shop"] = [f"shop-{number % 50_000}" for number in rng.permutation(len(tall))]
    wide = pd.DataFrame(rng.normal(size=(2_000, 5_000)).round(3)).add_prefix("x")
    wide = pd.concat([wide, (wide.iloc[:, :5].sum(axis=1) > 0).rename("income")], axis=1)
    print_row("Table", "Seconds", "Peak MB")
    for name, table in (
        ("200,000 rows, a category of 50,000 values", tall),
        ("2,000 rows, 5,000 columns", wide),
    ):
        table.to_csv(folder / "rows.csv", index=False)
        cost = cost_of(made(folder / "rows.csv"), "run")
        print_row(name, round(cost.seconds), cost.megabytes)


def predict(folder: Path) -> None:
    """Print the time and memory of `etabli predict` on larger and larger files."""
    study = made(write_adult_like(folder / "rows.csv", 50_000))
    cli(study, "run")
    print_row("Rows predicted", "Seconds", "Peak MB")
    for count in (250_000, 1_000_000, 3_000_000):
        file = write_adult_like(folder / "new.csv", count)
        cost = cost_of(study, "predict", file, "--model", "logistic_regression", "-o", "out.csv")
        print_row(f"{count:,}", round(cost.seconds), cost.megabytes)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("rows", "shapes", "predict"):
        with TemporaryDirectory() as scratch:
            {"rows": rows, "shapes": shapes, "predict": predict}[chosen](Path(scratch))
