"""Our defaults against AutoGluon's, trained on the same file and scored on the same rows.

A small table is split three times, and its scores and times are the means.
"""

import argparse
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.further_tables import HALVES, Table
from benchmarks.measuring import cli, print_row, timed

BEST = {"presets": "best_v150", "time_limit": 600}
RESAMPLES, SPLITS_OF_SMALL = 200, 3


def ours(table: Table, folder: Path) -> float:
    """Run `init`, `run` with a refit, and `predict`, which writes ours.csv. Returns the seconds."""
    options = ["--target", table.target, "--task", table.task, "--set=deploy.refit=true"]
    # Use the metric that AutoGluon is given. In regression, RMSE ranks as R² does.
    metric = "roc_auc" if table.task == "classification" else "rmse"
    options.append(f"--set=validation.metric={metric}")
    shutil.rmtree(folder / "study", ignore_errors=True)
    seconds = cli(folder, "init", "study", "--data", "train.csv", *options)
    seconds += cli(folder / "study", "run")
    return seconds + cli(folder / "study", "predict", "../held_out.csv", "-o", "../ours.csv")


def theirs(table: Table, folder: Path, python: str, options: dict[str, object]) -> float:
    """Run AutoGluon in its own environment, which writes theirs.csv. Returns the seconds.

    It is not run again in a folder that has its result.
    """
    script, record = Path(__file__).with_name("autogluon_side.py"), folder / "their_seconds"
    if not record.exists():
        seconds = timed(folder, python, "-P", script, table.target, table.task, json.dumps(options))
        record.write_text(str(seconds))
    return float(record.read_text())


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


def measure(table: Table, folder: Path, python: str, options: dict[str, object]) -> list[float]:
    """Return both scores, the noise of their difference, and both times, as means over splits."""
    splits = []
    for seed in range(SPLITS_OF_SMALL if table.is_small and not options else 1):
        table.write(place := folder / f"{table.name}-{seed}", seed)
        seconds = ours(table, place), theirs(table, place, python, options)
        splits.append((*compared(table, place), *seconds))
    return list(np.mean(splits, axis=0) / [1, 1, np.sqrt(len(splits)), 1, 1])


def main() -> None:
    """Run both tools on each table, and print their scores and times, then a summary."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python of AutoGluon's environment")
    parser.add_argument("half", choices=HALVES)
    parser.add_argument("names", nargs="*", help="only these tables")
    parser.add_argument("--best", action="store_true", help="the preset best_v150, for 600 s")
    parser.add_argument("--keep", type=Path, help="a folder that keeps AutoGluon's results")
    given = parser.parse_args()
    print_row("Table", "Établi", "AutoGluon", "Difference", "Noise", "Our s", "Their s")
    results = []
    for table in (one for one in HALVES[given.half] if one.name in given.names or not given.names):
        with TemporaryDirectory() as scratch:
            folder, options = given.keep or Path(scratch), BEST if given.best else {}
            our_score, their_score, noise, *seconds = measure(table, folder, given.python, options)
        lead = our_score - their_score
        print_row(table.name, our_score, their_score, f"{lead:+.4f}", noise, *map(round, seconds))
        results.append((lead, *seconds, table.is_small))
    leads, our_times, their_times, is_small = np.transpose(results)
    print(f"Ahead on {(leads > 0).sum()} of {len(results)}, by {leads.mean():+.4f} on average.")
    print(f"In {our_times.sum() / their_times.sum():.2f} of its time.")
    if is_small.any():
        print(f"On the small tables, in {our_times @ is_small / (their_times @ is_small):.2f}.")


if __name__ == "__main__":
    main()
