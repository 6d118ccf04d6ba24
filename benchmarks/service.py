"""Adult's default models in service: explanations, ONNX, and an exported folder's environment."""

import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime

import etabli
from benchmarks.adult import adult
from benchmarks.measuring import cli, init, print_row
from etabli.prediction.export.onnx_check import to_onnx_inputs

EXPLAINED_ROWS, CALLS = 1_000, 50
ONE_ROW = f"""
import statistics, timeit, pandas
from predict import model
row = pandas.read_csv("../new.csv", nrows=1)
print(statistics.median(timeit.repeat(lambda: model.predict(row), number=1, repeat={CALLS})))
"""


def main(scratch: Path) -> None:
    """Train on Adult, and print the cost of explanations, ONNX files and an exported folder."""
    test = adult("test")
    adult("data").to_csv(scratch / "train.csv", index=False)
    test.to_csv(scratch / "test.csv", index=False)
    test[:EXPLAINED_ROWS].to_csv(scratch / "new.csv", index=False)
    study = init(scratch / "adult", "--data=train.csv", "--test=test.csv", "--target=income")
    run_seconds = cli(study, "run")
    print_row("the run", f"{run_seconds:.0f} s", etabli.load(study, "ensemble").stored.members)
    for name in ("ensemble", "random_forest", "mlp", "logistic_regression"):
        seconds = cli(study, "explain", "../new.csv", "--model", name, "-o", "../explained.csv")
        print_row(
            f"explaining {name}", f"{seconds:.0f} s", f"{seconds / run_seconds:.2f} of the run"
        )

    inputs = to_onnx_inputs(
        test.drop(columns="income").apply(lambda c: c if c.dtype == "str" else c * 1.0)
    )
    for name in ("ensemble", "random_forest", "mlp"):
        cli(study, "export", "-o", file := scratch / "model.onnx", "--model", name)
        session, row = onnxruntime.InferenceSession(file), {k: v[:1] for k, v in inputs.items()}
        same = np.mean(session.run(None, inputs)[0] == etabli.load(study, name).predict(test))
        seconds = np.median(timeit.repeat(partial(session.run, None, row), number=1, repeat=CALLS))
        file_size = f"{file.stat().st_size / 1e6:.1f} MB"
        print_row(
            f"{name} in ONNX", f"{same:.3%} alike", file_size, f"{1000 * seconds:.2f} ms a row"
        )

    cli(study, "export", "-o", folder := scratch / "exported", "--model", "gradient_boosting")
    subprocess.run([sys.executable, "-m", "venv", fresh := scratch / "fresh"], check=True)
    python = [str(fresh / "bin/python"), "-E"]
    for arguments in (
        ["-m", "pip", "install", "--quiet", "-r", "requirements.txt"],
        ["predict.py", "../test.csv", "-o", "../answers.csv"],
    ):
        subprocess.run([*python, *arguments], cwd=folder, check=True)
    seconds = float(subprocess.check_output([*python, "-c", ONE_ROW], cwd=folder))
    for title, place in (("its environment", fresh), ("ours", Path(sys.prefix))):
        files = [path.lstat() for path in place.rglob("*")]
        size, blocks = sum(stat.st_size for stat in files), sum(stat.st_blocks for stat in files)
        print_row(title, f"{size / 1e6:,.0f} MB", f"{blocks / 2048:,.0f} MiB on disk")
    print_row("gradient_boosting in its folder", f"{1000 * seconds:.0f} ms a row")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
