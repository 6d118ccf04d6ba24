"""Examples that need no download."""

import random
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


def _tumours(path: Path) -> None:
    import pandas as pd

    _from_scikit_learn("load_breast_cancer", "diagnosis", path)
    rows = pd.read_csv(path)
    is_kept = (rows.diagnosis == "benign") | (rows.groupby("diagnosis").cumcount() < 25)
    rows[is_kept].to_csv(path, index=False, lineterminator="\n")


def _baskets(path: Path) -> None:
    """Each shopper has a meal or two in mind, forgets some of it, and picks up something else."""
    meals = [
        ["pasta", "tomatoes", "parmesan"],
        ["bread", "butter", "jam"],
        ["rice", "chicken", "curry paste"],
        ["flour", "eggs", "milk", "sugar"],
        ["beer", "crisps"],
    ]
    shelf = [item for meal in meals for item in meal] + ["soap", "apples", "coffee", "tea"]
    rng, lines = random.Random(0), []
    for _ in range(2_000):
        wanted = [item for meal in rng.sample(meals, rng.choice([1, 1, 2])) for item in meal]
        bought = [item for item in wanted if rng.random() < 0.7] + [rng.choice(shelf)]
        lines.append(",".join(dict.fromkeys(bought)) + "\n")
    path.write_bytes("".join(lines).encode())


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
    "wine-clusters": Example(
        "Clustering: the chemistry of 178 wines of three cultivars (Forina and others)",
        "wine.csv",
        partial(_from_scikit_learn, "load_wine", "cultivar"),
        ["task=clustering", "data.target=cultivar"],
    ),
    "tumour-anomalies": Example(
        "Anomalies: 357 benign tumours and 25 malignant ones (Wolberg, Street and Mangasarian)",
        "tumours.csv",
        _tumours,
        ["task=anomaly", "data.target=diagnosis", "evaluate.contamination=0.07"],
    ),
    "digits-map": Example(
        "Reduction: 1,797 handwritten digits of 64 pixels (Alpaydin and Kaynak)",
        "digits.csv",
        partial(_from_scikit_learn, "load_digits", "digit"),
        ["task=reduction", "data.target=digit"],
    ),
    "baskets": Example(
        "Association rules: 2,000 simulated shopping baskets",
        "baskets.csv",
        _baskets,
        ["task=rules", "models.association_rules.params.min_support=0.02"],
    ),
}
