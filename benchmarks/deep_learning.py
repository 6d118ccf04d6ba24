"""Benchmarks of images, sound, transfer learning, few labels and a generator.

The arguments name the ones to run; by default all run. Each runs a study twice from scratch, to
check that the results are identical.
"""

import shutil
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

import etabli
from benchmarks.measuring import cli, init, leaderboard, measured, print_row
from benchmarks.tables import public
from etabli.data.media.arrays import read_arrays
from etabli.settings.sections import Limits

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
TRAIN, TEST = (FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
SEEDS = (0, 1, 2)
TRANSFER_TEST_IMAGES = 1_000


def run(study: Path, twice: bool = True) -> dict[str, Any]:
    """Run a study, print its time and memory, and return each model's test scores.

    With `twice`, a copy is run too, and the printed row says whether the outputs are identical.
    """
    twin = shutil.copytree(study, study.with_name(f"{study.name}-again"))
    with measured() as cost:
        cli(study, "run")
    verdict = ""
    if twice:
        cli(twin, "run")
        is_same = (study / "dvc.lock").read_bytes() == (twin / "dvc.lock").read_bytes()
        verdict = "the same bytes twice" if is_same else "OTHER BYTES"
    print_row(study.name, f"{cost.seconds:.0f} s", f"{cost.megabytes} MB", verdict)
    return {name: entry["test"] for name, entry in leaderboard(study)["models"].items()}


def print_accuracies(runs: list[dict[str, Any]]) -> None:
    """Print each model's mean accuracy over the runs, and each run's if there are several."""
    for name in runs[0]:
        scores = [results[name]["accuracy"] for results in runs]
        print_row(name, "accuracy", mean(scores), *(scores if runs[1:] else []))


def fashion(folder: Path) -> None:
    """Print the default models' accuracy on Fashion-MNIST."""
    print_accuracies([run(init(folder / "fashion", "--data", TRAIN, "--test", TEST))])


def spoken(folder: Path) -> None:
    """Print the default models' accuracy on recordings of spoken digits."""
    print_accuracies([run(init(folder / "spoken", "--data", public("spoken-digits.tar.gz")))])


def transfer(folder: Path) -> None:
    """Compare a CNN with transfer learning on ten images per class, drawn anew for each seed."""
    (x, y), (test_x, test_y) = (read_arrays(file, Limits()) for file in (TRAIN, TEST))
    assert y is not None and test_y is not None
    np.savez(folder / "test.npz", x=test_x[:TRANSFER_TEST_IMAGES], y=test_y[:TRANSFER_TEST_IMAGES])
    source = "{source: facebook/dinov2-small}"
    models = f"models={{cnn: {{kind: cnn}}, transfer: {{kind: transfer, params: {source}}}}}"
    runs = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        few = np.concatenate([rng.choice(np.flatnonzero(y == c), 10, False) for c in range(10)])
        np.savez(folder / "few.npz", x=x[few], y=y[few])
        files = "--data", "few.npz", "--test", "test.npz"
        study = init(folder / f"transfer-{seed}", *files, settings=(f"seed={seed}", models))
        runs.append(run(study, twice=not seed))
    print_accuracies(runs)


def few_labels(folder: Path) -> None:
    """Compare semi-supervised models with logistic regression on the digits.

    A quarter of the rows are the test. Of the others, 5% keep their label.
    """
    digits, runs = load_digits(as_frame=True).frame, []
    for seed in SEEDS:
        test = digits.groupby("target").sample(frac=0.25, random_state=seed)
        train = digits.drop(test.index).astype({"target": "Int64"})
        train["target"] = train.groupby("target").target.sample(frac=0.05, random_state=seed)
        for name, rows in (("train", train), ("test", test)):
            rows.to_csv(folder / f"{name}.csv", index=False)
        options = "--data", "train.csv", "--test", "test.csv", "--target", "target"
        kinds = "logistic_regression,self_training,label_spreading"
        study = init(
            folder / f"few-{seed}", *options, "--models", kinds, settings=(f"seed={seed}",)
        )
        runs.append(run(study, twice=not seed))
    print_accuracies(runs)


def generator(folder: Path) -> None:
    """Print the generators' scores on Adult, and how many common categories the best one draws."""
    files = "--data", public("adult.data.gz"), "--test", public("adult.test.gz")
    study = init(folder / "generator", *files, "--target", "column_15", "--task", "generation")
    for name, scores in run(study).items():
        print_row(name, *(f"{metric} {value:.4f}" for metric, value in scores.items()))
    real = pd.read_parquet(study / "data/split/train.parquet").select_dtypes("str")
    synthetic = etabli.load(study).sample(len(real))
    common = [
        value in set(synthetic[name])
        for name, column in real.items()
        for value, count in column.value_counts().items()
        if count > len(real) / 100
    ]
    print_row("categories over 1% that are drawn", f"{sum(common)} of {len(common)}")


BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (fashion, spoken, transfer, few_labels, generator)
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        with TemporaryDirectory() as scratch:
            BENCHMARKS[chosen](Path(scratch))
