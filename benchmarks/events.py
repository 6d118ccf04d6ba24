"""Benchmarks of predictions from an event log: honesty, accuracy, and growth with its size.

The arguments name the parts to run: `chance`, `retail` and `growth`. By default all run.
"""

import contextlib
import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measuring import cli, leaderboard, measured, print_row, timed
from benchmarks.tables import public
from tests.events import BY_HAND, CHURN, files, order_log
from tests.support import Study

SEEDS = range(100, 110)
BY_SQL = [f"data.query={BY_HAND.format(feature='')}", "split.time=cutoff", "data.id=customer"]
RETAIL = (
    "data.events={entity: CustomerID, time: InvoiceDate, cutoffs: 1 month, horizon: 60 days, "
    "active: 90 days, label: count(*) = 0}"
)
EVENTS_PER_CUSTOMER = 17.3  # on average, in the simulated log


def chance() -> None:
    """Print a random forest's mean test AUC on churn that is pure chance."""
    print_row("Table", "Mean AUC", "Lowest", "Highest")
    ways = {"data.events": CHURN, "SQL": BY_SQL, "SQL with no gap": [*BY_SQL, "split.gap=0"]}
    for name, settings in ways.items():
        scores = []
        for seed in SEEDS:
            log = files(*order_log(600, seed, is_chance=True))
            given = [
                *settings,
                "evaluate.resamples=100",
                "models.random_forest.params.n_estimators=40",
            ]
            with TemporaryDirectory() as scratch, contextlib.redirect_stderr(io.StringIO()):
                study = Study(Path(scratch), log, "churned", "random_forest", given, acts=True)
                scores.append(study.run().best["test"]["roc_auc"])
        print_row(name, np.mean(scores), min(scores), max(scores))


def retail() -> None:
    """Print the test AUC of each default model on Online Retail's churn."""
    options = "--target", "churned", "--set", RETAIL, "--set", "split.test_from=2011-10-01"
    with TemporaryDirectory() as scratch, measured() as cost:
        study = Path(scratch, "study")
        cli(study.parent, "init", study, "--data", public("online_retail.csv.gz"), *options)
        cli(study, "run")
        board = leaderboard(study)
    print_row("Rows", board["rows"], "Best", board["best"], "Seconds", round(cost.seconds))
    for name, entry in board["models"].items():
        print_row(name, entry["validation"]["roc_auc"], entry["test"]["roc_auc"])


def growth() -> None:
    """Print the time and memory of the stage that reads the log and builds the table."""
    print_row("Events", "Seconds", "MB")
    for events in (500_000, 5_000_000):
        with TemporaryDirectory() as scratch:
            study = Study(
                Path(scratch), {"orders.csv": order_log()[1]}, "churned", "baseline", CHURN
            )
            orders = order_log(round(events / EVENTS_PER_CUSTOMER))[1]
            orders.to_csv(study.folder / "data/raw/orders.csv", index=False)
            with measured() as cost:
                timed(study.folder, sys.executable, "-m", "pipeline.stages.ingest")
        print_row(f"{len(orders):,}", round(cost.seconds), cost.megabytes)


if __name__ == "__main__":
    parts = {"chance": chance, "retail": retail, "growth": growth}
    for part in sys.argv[1:] or parts:
        parts[part]()
