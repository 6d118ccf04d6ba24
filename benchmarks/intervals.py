"""The coverage of 90% prediction intervals, on simulated tables whose noise varies by row."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import etabli
from benchmarks.measuring import print_row
from etabli.prediction.predictor import Predictor

Noise = Callable[[pd.DataFrame], pd.Series]
NOISES: dict[str, Noise] = {
    "grows with a column": lambda rows: 0.2 + 2 * rows.c,
    "least in a column's middle": lambda rows: 0.2 + 3 * (rows.a - 0.5).abs(),
    "by category": lambda rows: rows.kind.map({"x": 0.3, "y": 1, "z": 3}) + rows.d / 100,
    "even": lambda rows: 1 + rows.d / 100,
}
ROWS, NEW_ROWS, SEEDS = 3_000, 20_000, 3


def simulated(count: int, noise: Noise, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Return a simulated regression table, and the standard deviation of each row's noise."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.random((count, 5)), columns=list("abcde"))
    rows["kind"] = rng.choice(list("xyz"), count)
    signal = 5 * rows.a + 2 * np.sin(5 * rows.b) + (rows.kind == "y")
    return rows.assign(y=signal + noise(rows) * rng.normal(size=count)), noise(rows)


def coverages(model: Predictor, noise: Noise, seed: int) -> list[float]:
    """Return the coverage on new rows: all of them, the least noisy third, and the noisiest."""
    rows, noise_sizes = simulated(NEW_ROWS, noise, seed)
    predictions = model.predict_table(rows, interval=0.9)
    covered = rows.y.between(predictions.lower, predictions.upper)
    return [covered.mean(), *covered.groupby(pd.qcut(noise_sizes, 3)).mean().iloc[[0, 2]]]


if __name__ == "__main__":
    for title, noise in NOISES.items():
        seed_coverages = []
        for seed in range(SEEDS):
            with TemporaryDirectory() as scratch:
                study = etabli.init(Path(scratch, "s"), simulated(ROWS, noise, seed)[0], "y").run()
                seed_coverages.append(coverages(study.model(), noise, 100 + seed))
        print_row(
            title,
            *(
                f"{min(shares):.1%} to {max(shares):.1%}"
                for shares in zip(*seed_coverages, strict=True)
            ),
        )
