"""Our defaults against AutoGluon's, trained on the same file and scored on the same rows.

The arguments are the Python of AutoGluon's environment, then `choosing` or `reporting`, then any
table names. With `best` among the names, AutoGluon gets that preset and ten minutes a table.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.further_tables import HALVES, Table
from benchmarks.measuring import cli, leaderboard, print_row, timed

BEST = {"presets": "best", "time_limit": 600}
RESAMPLES = 200


def ours(table: Table, folder: Path) -> float:
    """Run `init`, `run` with a refit, and `predict`, which writes ours.csv. Returns the seconds."""
    options = ["--target", table.target, "--task", table.task, "--set=deploy.refit=true"]
    # Use the metric that AutoGluon is given. In regression, our default RMSE ranks as R² does.
    if table.task == "classification":
        options.append("--set=validation.metric=roc_auc")
    seconds = cli(folder, "init", "study", "--data", "train.csv", *options)
    seconds += cli(folder / "study", "run")
    return seconds + cli(folder / "study", "predict", "../held_out.csv", "-o", "../ours.csv")


def theirs(table: Table, folder: Path, python: str, options: dict[str, object]) -> float:
    """Run AutoGluon in its own environment, which writes theirs.csv. Returns the seconds."""
    script = Path(__file__).with_name("autogluon_side.py")
    return timed(folder, python, "-P", script, table.target, table.task, json.dumps(options))


def score(truth: pd.Series, predictions: pd.DataFrame) -> float:
    """Return R² for regression, or the mean one-vs-rest ROC AUC for classification."""
    if (probabilities := predictions.filter(like="probability_")).columns.empty:
        return float(r2_score(truth, predictions["prediction"]))
    class_aucs = [
        roc_auc_score(truth == label, probabilities[f"probability_{label}"])
        for label in truth.unique()
    ]
    return float(np.mean(class_aucs))


def compared(table: Table, folder: Path) -> tuple[float, float, float]:
    """Return our score, AutoGluon's, and half the 95% bootstrap interval of their difference."""
    truth = pd.read_csv(folder / "held_out.csv")[table.target]
    sides = [pd.read_csv(folder / f"{side}.csv") for side in ("ours", "theirs")]
    draws = np.random.default_rng(0).integers(len(truth), size=(RESAMPLES, len(truth)))
    resampled_scores = np.array(
        [
            [score(truth.iloc[indices], predictions.iloc[indices]) for predictions in sides]
            for indices in draws
        ]
    )
    return score(truth, sides[0]), score(truth, sides[1]), 1.96 * np.diff(resampled_scores).std()


def main(their_python: str, half: str, *arguments: str) -> None:
    """Run both tools on each table, and print their scores and times, then a summary."""
    names = set(arguments) - {"best"}
    print_row("Table", "Établi", "AutoGluon", "Difference", "Noise", "Our best", "Our s", "Their s")
    results = []
    for table in (candidate for candidate in HALVES[half] if candidate.name in names or not names):
        with TemporaryDirectory() as scratch:
            table.write(folder := Path(scratch))
            options = BEST if "best" in arguments else {}
            seconds = ours(table, folder), theirs(table, folder, their_python, options)
            our_score, their_score, noise = compared(table, folder)
            best = leaderboard(folder / "study")["best"]
        print_row(
            table.name,
            our_score,
            their_score,
            f"{our_score - their_score:+.4f}",
            noise,
            best,
            *map(round, seconds),
        )
        results.append((our_score - their_score, *seconds))
    differences, our_times, their_times = np.transpose(results)
    print(f"Ahead on {(differences > 0).sum()} of {len(results)}, by {differences.mean():+.4f}.")
    print(f"In {our_times.sum() / their_times.sum():.2f} of its time.")
    print(f"On the worst table, in {(our_times / their_times).max():.2f} of it.")


if __name__ == "__main__":
    main(*sys.argv[1:])
