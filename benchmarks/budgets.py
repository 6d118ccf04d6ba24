"""How long Adult takes with one job under each budget. The arguments are the budgets."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.adult import adult
from benchmarks.measuring import cli, init, leaderboard, print_row


def main(folder: Path, budgets: list[str]) -> None:
    """Run a study of Adult under each budget, and print its time and its best test AUC."""
    train, test = folder / "train.csv", folder / "test.csv"
    adult("data").to_csv(train, index=False)
    adult("test").to_csv(test, index=False)
    print_row("Budget", "Seconds", "Ratio", "Models", "Best", "Test AUC")
    for budget in budgets:
        options = "--data", train, "--test", test, "--target", "income"
        settings = "compute.jobs=1", f"validation.budget={budget}"
        seconds = cli(study := init(folder / budget, *options, settings=settings), "run")
        models, best = (leaderboard(study)[key] for key in ("models", "best"))
        ratio, score = f"{seconds / float(budget):.2f}", models[best]["test"]["roc_auc"]
        print_row(budget, round(seconds), ratio, len(models), best, score)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:] or ["60", "180", "600"])
