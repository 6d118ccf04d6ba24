"""Our defaults and AutoGluon's, from the same file to answers for the same held-out rows.

Takes the Python of AutoGluon's environment; `choosing` or `reporting`; and any tables' names.
With `best` among those, AutoGluon gets that preset and ten minutes a table.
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
    """The seconds of `init`, of `run` with a refit, and of `predict`, which writes ours.csv."""
    given = ["--target", table.target, "--task", table.task, "--set=deploy.refit=true"]
    if table.task == "classification":  # as AutoGluon is told. R² ranks as the usual RMSE does
        given.append("--set=validation.metric=roc_auc")
    seconds = cli(folder, "init", "study", "--data", "train.csv", *given)
    seconds += cli(folder / "study", "run")
    return seconds + cli(folder / "study", "predict", "../held_out.csv", "-o", "../ours.csv")


def theirs(table: Table, folder: Path, python: str, options: dict[str, object]) -> float:
    script = Path(__file__).with_name("autogluon_side.py")
    return timed(folder, python, "-P", script, table.target, table.task, json.dumps(options))


def score(truth: pd.Series, answers: pd.DataFrame) -> float:
    """R², or the mean over the classes of their ROC AUC."""
    if (probabilities := answers.filter(like="probability_")).columns.empty:
        return float(r2_score(truth, answers["prediction"]))
    each = [roc_auc_score(truth == c, probabilities[f"probability_{c}"]) for c in truth.unique()]
    return float(np.mean(each))


def compared(table: Table, folder: Path) -> tuple[float, float, float]:
    """Both scores, and the noise of their difference: half of its 95% interval."""
    truth = pd.read_csv(folder / "held_out.csv")[table.target]
    sides = [pd.read_csv(folder / f"{side}.csv") for side in ("ours", "theirs")]
    draws = np.random.default_rng(0).integers(len(truth), size=(RESAMPLES, len(truth)))
    drawn = np.array([[score(truth.iloc[at], one.iloc[at]) for one in sides] for at in draws])
    return score(truth, sides[0]), score(truth, sides[1]), 1.96 * np.diff(drawn).std()


def main(their_python: str, half: str, *words: str) -> None:
    names = set(words) - {"best"}
    print_row("Table", "Établi", "AutoGluon", "Difference", "Noise", "Our best", "Our s", "Their s")
    results = []
    for table in (one for one in HALVES[half] if one.name in names or not names):
        with TemporaryDirectory() as scratch:
            table.write(folder := Path(scratch))
            options = BEST if "best" in words else {}
            seconds = ours(table, folder), theirs(table, folder, their_python, options)
            a, b, noise = compared(table, folder)
            best = leaderboard(folder / "study")["best"]
        print_row(table.name, a, b, f"{a - b:+.4f}", noise, best, *map(round, seconds))
        results.append((a - b, *seconds))
    differences, our_times, their_times = np.transpose(results)
    print(f"Ahead on {(differences > 0).sum()} of {len(results)}, by {differences.mean():+.4f}.")
    print(f"In {our_times.sum() / their_times.sum():.2f} of its time.")
    print(f"On the worst table, in {(our_times / their_times).max():.2f} of it.")


if __name__ == "__main__":
    main(*sys.argv[1:])
