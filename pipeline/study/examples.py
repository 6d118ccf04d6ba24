"""Examples that need no download."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pipeline.core import layout
from pipeline.study.shipping import shipped


@dataclass(frozen=True)
class Example:
    summary: str
    file: str
    write: Callable[[Path], object]
    settings: list[str] = field(default_factory=list)  # as given to --set


def _penguins(path: Path) -> None:
    shutil.copyfile(shipped(layout.RAW / "penguins.csv"), path)


def _from_scikit_learn(loader: str, target: str, path: Path, **options: bool) -> None:
    from sklearn import datasets

    bunch = getattr(datasets, loader)(as_frame=True, **options)
    labels = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    bunch.data.assign(**{target: labels}).to_csv(path, index=False, lineterminator="\n")


EXAMPLES = {
    "penguins": Example(
        "Two classes: the sex of 344 Palmer penguins (Gorman, Williams and Fraser; CC0)",
        "penguins.csv",
        _penguins,
        [
            "data.target=sex",
            "data.positive=female",
            "data.ignore=[year]",
            "evaluate.groups=[island]",
        ],
    ),
    "iris": Example(
        "Three classes: the species of 150 irises (Anderson and Fisher)",
        "iris.csv",
        partial(_from_scikit_learn, "load_iris", "species"),
        ["data.target=species"],
    ),
    "diabetes": Example(
        "Regression: a year's progression in 442 patients (Efron, Hastie, Johnstone, Tibshirani)",
        "diabetes.csv",
        partial(_from_scikit_learn, "load_diabetes", "progression", scaled=False),
        ["data.target=progression"],
    ),
}
