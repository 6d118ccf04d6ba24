"""Our defaults and AutoGluon's, on the same rows. Takes the Python of AutoGluon's environment."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.measuring import print_row
from benchmarks.tables import SCORE, TABLES, run_study


def main(their_python: str, *files: str) -> None:
    print_row("Table", "Score", "Établi", "AutoGluon", "Difference", "Our best", "Our s", "Their s")
    differences = []
    for table in [one for one in TABLES if one.file in files or not files]:
        with TemporaryDirectory() as scratch:
            study = Path(scratch, "study")
            board, seconds = run_study(table, study)
            script = Path(__file__).with_name("autogluon_side.py")
            subprocess.run([their_python, "-P", script], cwd=study, check=True, capture_output=True)
            theirs = json.loads((study / "autogluon.json").read_bytes())
        metric, best = SCORE[board["task"]], board["best"]
        ours = board["models"][best]["test"][metric]
        differences.append(ours - theirs["score"])
        times = round(seconds), round(theirs["seconds"])
        print_row(
            table.file, metric, ours, theirs["score"], f"{differences[-1]:+.4f}", best, *times
        )
    print(f"Mean difference: {mean(differences):+.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
