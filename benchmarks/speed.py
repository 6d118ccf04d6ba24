"""The time that reproducibility costs, as ratios to a plain script and to PyCaret.

The optional argument is the Python of PyCaret's environment.
"""

import json
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.adult import adult
from benchmarks.measuring import cli, init, leaderboard, print_row, timed
from etabli.study.files.shipped_files import shipped_path

KINDS = "baseline,logistic_regression,knn,naive_bayes,decision_tree,random_forest,gradient_boosting"
REPEATS, EARLIER_RESULTS = 3, 2_000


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


def add_earlier_results(study: Path, count: int) -> None:
    """Add copies of the study's last result to its history, and of an MLflow run to its store."""
    from mlflow.entities import Metric, Param

    from etabli.settings.loader import read_params
    from etabli.study.history.results import History
    from etabli.tracking.store import open_store

    history = History(study)
    last = history.require(1)
    files = history.log.files(last["commit"])
    with open_store(read_params(study).tracking, study) as store:
        data = store.runs("tags.best = 'true'")[0].data
        metrics = [Metric(key, value, 0, 0) for key, value in data.metrics.items()]
        for number in range(count):
            history.append(last | {"number": len(history.entries) + 1, "key": str(number)}, files)
            tags = data.tags | {"current": "false", "best": "false"}
            tags |= {"etabli.fingerprint": str(number), "mlflow.runName": f"earlier {number}"}
            run_id = store.client.create_run(store.experiment_id, tags=tags).info.run_id
            store.client.log_batch(run_id, metrics, [Param(*pair) for pair in data.params.items()])
            store.client.set_terminated(run_id)


def penguins(folder: Path) -> None:
    """Print the times of runs of the repository's study, as ratios to `dvc status` on it."""
    fresh = init(folder / "penguins", "--example", "penguins")
    params = shipped_path(Path("params.yaml")).read_text("utf-8")
    (fresh / "params.yaml").write_text(params, "utf-8")
    times = defaultdict(list)

    def rerun(study: Path, case: str, value: float, *options: str) -> None:
        """Change one parameter, and time the run and then `dvc status`."""
        (study / "params.yaml").write_text(params.replace("C: 10.0", f"C: {value}"), "utf-8")
        times[case].append(cli(study, "run", *options))
        times["dvc status"].append(timed(study, Path(sys.executable).with_name("dvc"), "status"))

    for number in range(REPEATS):
        study, seconds = from_nothing(fresh, number)
        times["From nothing"].append(seconds)
        rerun(study, "One parameter changed, with --quick", 7.0, "--quick")
        rerun(study, "One parameter changed", 5.0)
        times["Nothing changed"].append(cli(study, "run"))
    add_earlier_results(study, EARLIER_RESULTS)
    for number in range(REPEATS):
        rerun(study, f"One parameter changed, after {EARLIER_RESULTS:,} results", 2.0 + number)
    print_row("Penguins", "Seconds", "÷ dvc status")
    for case, seconds_of_each in times.items():
        seconds = median(seconds_of_each)
        print_row(case, f"{seconds:.2f}", f"{seconds / median(times['dvc status']):.1f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        adult_study(Path(scratch), next(iter(sys.argv[1:]), None))
        penguins(Path(scratch))
