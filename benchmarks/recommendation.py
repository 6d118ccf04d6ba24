"""Benchmarks of recommenders: their scores on Online Retail, and their growth with the data.

The arguments name the parts to run: `retail` and `growth`. By default both run.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import cli, leaderboard, measured, print_row, timed
from benchmarks.tables import public
from tests.interactions import BY_TIME, plays

RETAIL = ["data.user=CustomerID", "data.item=StockCode", "data.where=Quantity > 0"]
RETAIL += ["split.time=InvoiceDate", "split.test_from=2011-11-09"]
CAP_MB, EACH_USER = 4_000, 50
# The same work as the stage: a fit for validation and one for the test, and each one's lists.
PLAIN_ALS = """
import numpy as np, pandas as pd, threadpoolctl
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

threadpoolctl.threadpool_limits(1, "blas")
rows = pd.read_parquet("data/split/train.parquet")
users, items = (pd.factorize(rows[name])[0] for name in ("user", "item"))
for count, asked in ((len(rows), users.max() + 1), (int(0.9 * len(rows)), 10_000)):
    matrix = sparse.csr_matrix((np.ones(count, "f"), (users[:count], items[:count])))
    model = AlternatingLeastSquares(64, 30.0, 4.0, iterations=15, num_threads=2, random_state=0)
    model.fit(matrix.sign(), show_progress=False)
    for chosen in np.array_split(np.arange(min(asked, matrix.shape[0])), 50):
        model.recommend(chosen, matrix[chosen], 10)
"""


def run_study(study: Path, file: Path, settings: list[str]) -> None:
    """Create and run the default study of the file, and print its costs and its scores."""
    with measured(CAP_MB) as cost:
        cli(study.parent, "init", study, "--data", file, *(f"--set={one}" for one in settings))
        cli(study, "run")
    board = leaderboard(study)
    print_row(board["rows"], board["best"], "Seconds", round(cost.seconds), "MB", cost.megabytes)
    for name, entry in board["models"].items():
        scores = (entry["test"][metric] for metric in board["headline"])
        print_row(name, entry["validation"]["ndcg"], *scores, entry["interval"]["ndcg"])


def retail() -> None:
    """Print each default model's scores on the last month of Online Retail."""
    with TemporaryDirectory() as scratch:
        run_study(Path(scratch, "study"), public("online_retail.csv.gz"), RETAIL)


def growth() -> None:
    """Print the costs of studies of 50,000 items, and the time of ALS beside a plain script."""
    for count in (500_000, 5_000_000):
        with TemporaryDirectory() as scratch:
            rows = plays(count // EACH_USER, 50_000, EACH_USER, tastes=100)
            rows.to_csv(file := Path(scratch, "plays.csv"), index=False)
            run_study(study := Path(scratch, "study"), file, BY_TIME)
            ours = timed(study, sys.executable, "-m", "pipeline.stages.train", "als")
            plain = timed(study, sys.executable, "-c", PLAIN_ALS)
            print_row("ALS", round(ours), "A plain script", round(plain), ours / plain)


if __name__ == "__main__":
    parts = {"retail": retail, "growth": growth}
    for part in sys.argv[1:] or parts:
        parts[part]()
