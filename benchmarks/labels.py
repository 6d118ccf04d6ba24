"""Doubtful labels and active learning on Banking77, and weak segments on simulated tables."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import etabli
from benchmarks.measuring import print_row

CHANGED_SHARE, START, ROUNDS, PER_ROUND, SEEDS = 0.05, 3, 5, 100, 3


def read_banking(part: str) -> pd.DataFrame:
    """Read one part of Banking77, with the columns `text` and `category`."""
    return pd.read_csv(Path(os.environ["ETABLI_DATA"], f"banking77_{part}.csv.gz"))


def doubtful(folder: Path) -> None:
    """Change some labels at random, and print how many of the most doubtful rows are those."""
    train, rng = read_banking("train"), np.random.default_rng(0)
    classes, codes = np.unique(train.category, return_inverse=True)
    changed = rng.choice(len(train), int(CHANGED_SHARE * len(train)), replace=False)
    codes[changed] = (codes[changed] + rng.integers(1, len(classes), len(changed))) % len(classes)
    noisy = train.assign(category=classes[codes], row=train.index)
    test = read_banking("test").assign(row=lambda rows: rows.index + len(train))
    etabli.init(
        folder,
        noisy,
        "category",
        test=test,
        models="logistic_regression",
        settings={"data.id": "row"},
    ).run()
    listed = pd.read_csv(folder / "metrics/listings/doubtful_labels.csv")
    top = listed.head(len(changed))
    is_changed = top.row.isin(changed)
    is_right = top.suggested.to_numpy() == train.category[top.row].to_numpy()
    print_row("Changed", "Listed", "Changed among the first", "Of those, suggested rightly")
    print_row(
        len(changed), len(listed), is_changed.sum() / len(changed), is_right[is_changed].mean()
    )


def label_actively(folder: Path, seed: int, is_active: bool) -> float:
    """Add labels to a few for each class, and return the accuracy on the official test."""
    train, test = read_banking("train"), read_banking("test")
    known = train.groupby("category").sample(START, random_state=seed).index
    if not is_active:
        known = known.union(train.drop(known).sample(ROUNDS * PER_ROUND, random_state=seed).index)
    train.loc[known].to_csv(file := folder.with_suffix(".csv"), index=False)
    study = etabli.init(folder, file, "category", test=test, models="logistic_regression")
    for _ in range(ROUNDS if is_active else 0):
        pool = train.drop(known)[["text"]].assign(row=lambda rows: rows.index)
        picked = study.run(quick=True).predict(pool, uncertain=PER_ROUND)
        assert picked is not None
        known = known.union(picked.row.astype(int))
        train.loc[known].to_csv(folder / "data/raw" / file.name, index=False)
    predicted = study.run(quick=True).model().predict(test[["text"]])
    return float((predicted == test.category).mean())


def active(folder: Path) -> None:
    """Print the accuracy after picking rows by `--uncertain`, and after picking them at random."""
    print_row("Seed", "Uncertain", "Random")
    for seed in range(SEEDS):
        print_row(
            seed, *(label_actively(folder / f"s{seed}-{way}", seed, way) for way in (True, False))
        )


def simulate(seed: int, is_planted: bool) -> pd.DataFrame:
    """Return 2,000 rows with a tenth of the labels flipped, or 45% in the planted segment."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(2_000, 5)).round(2)).add_prefix("x")
    table["age"], table["region"] = rng.integers(18, 80, 2_000), rng.choice(list("ABCD"), 2_000)
    is_weak = is_planted & (table.region == "C") & (table.age > 55)
    is_flipped = rng.random(2_000) < np.where(is_weak, 0.45, 0.1)
    return table.assign(y=((table.x0 + table.x1 * table.x2 / 2 + table.x3 > 0) ^ is_flipped) * 1)


def segments(folder: Path) -> None:
    """Print the first weak segment of ten tables with a planted one, and of ten without."""
    print_row("Seed", "Planted: age > 55 and region = C", "Even noise")
    for seed in range(10):
        firsts = []
        for is_planted in (True, False):
            place = folder / f"s{seed}-{is_planted}"
            etabli.init(place, simulate(seed, is_planted), "y", models="gradient_boosting").run()
            firsts.append(
                next(iter(pd.read_csv(place / "metrics/listings/segments.csv").segment), "none")
            )
        print_row(seed, *firsts)


if __name__ == "__main__":
    parts = {"doubtful": doubtful, "active": active, "segments": segments}
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
