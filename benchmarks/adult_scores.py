"""Test scores on Adult's official split, from the raw files: four kinds, and tuned boosting."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import print_row
from benchmarks.tables import TABLES, run_study

OPTIONS = (
    "--models=logistic_regression,naive_bayes,mlp,gradient_boosting",
    "--set=models.searched={kind: gradient_boosting, search: {trials: 30}}",
)

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        table = next(candidate for candidate in TABLES if candidate.file == "adult.data.gz")
        board, seconds = run_study(table, Path(scratch, "study"), *OPTIONS)
    print_row("Model", "Test AUC", "Test error")
    for name, entry in board["models"].items():
        print_row(name, entry["test"]["roc_auc"], entry["test"]["error_rate"])
    print(f"{seconds:.0f} s")
