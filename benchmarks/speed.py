"""The time that reproducibility costs, as ratios to a plain script and to PyCaret.

The optional argument is the Python of PyCaret's environment.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.adult import adult
from benchmarks.measuring import cli, init, leaderboard, print_row, timed
from etabli.study.files.shipped_files import shipped_path

KINDS = "baseline,logistic_regression,knn,naive_bayes,decision_tree,random_forest,gradient_boosting"
REPEATS = 3


def script(python: str, name: str, folder: Path) -> tuple[float, float]:
    """Run a comparison script, and return its seconds and the test AUC of its best model."""
    command = [python, "-P", str(Path(__file__).with_name(name)), "train.csv", "test.csv"]
    start = time.perf_counter()
    printed = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    return time.perf_counter() - start, json.loads(printed.splitlines()[-1])


def from_nothing(fresh: Path, number: int) -> tuple[Path, float]:
    """Run a new copy of a study that has never run, and return its folder and the seconds."""
    study = shutil.copytree(fresh, fresh.with_name(f"{fresh.name}-{number}"))
    return study, cli(study, "run")


def adult_study(folder: Path, their_python: str | None) -> None:
    """Print the time and test AUC on Adult of Établi, a plain script and, if given, PyCaret."""
    for part, name in (("data", "train.csv"), ("test", "test.csv")):
        adult(part).to_csv(folder / name, index=False)
    options = "--data", "train.csv", "--test", "test.csv", "--target", "income", "--models", KINDS
    fresh = init(
        folder / "adult", *options, settings=("models.random_forest.params.n_estimators=100",)
    )
    ours, plain = [], []
    for number in range(REPEATS):  # Alternate them, so that a slow period affects both.
        study, seconds = from_nothing(fresh, number)
        board = leaderboard(study)
        ours.append((seconds, board["models"][board["best"]]["test"]["roc_auc"]))
        plain.append(script(sys.executable, "plain_side.py", folder))
    sides = {"Établi": ours, "plain script": plain}
    if their_python:
        sides["PyCaret"] = [script(their_python, "pycaret_side.py", folder)]
    print_row("Adult study", "Seconds", "Ours ÷ this", "Test AUC")
    for name, runs in sides.items():
        seconds = median(run_seconds for run_seconds, _ in runs)
        ratio = median(run_seconds for run_seconds, _ in ours) / seconds
        print_row(name, f"{seconds:.1f}", f"{ratio:.2f}", runs[0][1])


def penguins(folder: Path) -> None:
    """Print how long a rerun takes after one change and after none, on the repository's study."""
    fresh = init(folder / "penguins", "--example", "penguins")
    params = shipped_path(Path("params.yaml")).read_text("utf-8")
    (fresh / "params.yaml").write_text(params, "utf-8")
    rounds = []
    for number in range(REPEATS):
        study, full = from_nothing(fresh, number)
        (study / "params.yaml").write_text(params.replace("C: 10.0", "C: 5.0"), "utf-8")
        changed, idle = cli(study, "run"), cli(study, "run")
        status = timed(study, Path(sys.executable).with_name("dvc"), "status")
        rounds.append((changed, full, idle, status))
    changed, full, idle, status = map(median, zip(*rounds, strict=True))
    print_row("Penguins", "Seconds", "Against", "Ratio")
    for case, seconds, other, theirs in (
        ("one parameter changed", changed, "a full run", full),
        ("nothing changed", idle, "dvc status", status),
    ):
        print_row(case, f"{seconds:.2f}", f"{other}, {theirs:.2f}", f"{seconds / theirs:.2f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        adult_study(Path(scratch), next(iter(sys.argv[1:]), None))
        penguins(Path(scratch))
