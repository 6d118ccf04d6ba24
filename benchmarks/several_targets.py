"""Public tables with several targets, with the default settings that `etabli init` writes."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import cli, leaderboard, print_row
from benchmarks.tables import public

EMOTIONS = "amazed-suprised,happy-pleased,relaxing-calm,quiet-still,sad-lonely,angry-aggresive"
TARGETS = {
    "emotions.arff": EMOTIONS.split(","),
    "yeast.arff.gz": [f"Class{number}" for number in range(1, 15)],
    "ENB2012_data.xlsx": ["Y1", "Y2"],
    "jura.arff": ["Cd", "Co", "Cu"],
}


def main(scratch: Path) -> None:
    """Run a study of each table, and print the best model's scores and the time."""
    for file, targets in TARGETS.items():
        study = scratch / file
        cli(
            scratch,
            "init",
            study,
            "--data",
            public(file),
            *(f"--target={target}" for target in targets),
        )
        seconds, board = cli(study, "run"), leaderboard(study)
        best = board["models"][board["best"]]
        scores = [
            f"{metric} {best['validation'][metric]:.3f}, test {best['test'][metric]:.3f}"
            for metric in board["headline"][:3]
        ]
        target_entries = best["targets"].items() if "r2" in board["headline"] else []
        scores += [f"{name} test {entry['test']['r2']:.3f}" for name, entry in target_entries]
        print_row(file, board["best"], *scores, f"{seconds:.0f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
