"""How often the 95% confidence intervals of test scores contain the true score.

It is measured for independent rows, near a perfect score, and for errors that persist over time.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from benchmarks.measuring import print_row
from etabli.data.rows import Rows
from etabli.engine.measurements import Measurements
from etabli.metrics.classification import ClassScorer
from etabli.metrics.regression import make_regression_scorer
from etabli.metrics.weighted import Scorer, score_unweighted
from etabli.settings.sections import Compute, Data, Evaluate, ModelSettings, Settings

Rng = np.random.Generator
Simulation = Callable[[Rng, int], tuple[Scorer, Rows]]

POPULATION = 1_200_000
MEMORY = 0.9  # the correlation of one row's error with the next one's


def _test(
    actual: np.ndarray, logits: np.ndarray, errors: np.ndarray, times: np.ndarray | None = None
) -> tuple[Scorer, Rows]:
    """Return a scorer of classification and regression metrics, and the simulated test rows."""
    classes = ClassScorer(actual, np.column_stack([expit(-logits), expit(logits)]), 1, 0.5)
    numbers, table = make_regression_scorer(logits, logits + errors), pd.DataFrame({"y": actual})
    rows = Rows(table[[]], table, table[[]], times=times)
    return lambda weights: classes(weights) | numbers(weights), rows


def usual(rng: Rng, rows: int) -> tuple[Scorer, Rows]:
    """Simulate a test of independent rows for a moderately good model."""
    signal = rng.normal(-0.8, 1.5, rows)
    actual = (rng.random(rows) < expit(signal)) * 1
    return _test(actual, signal + rng.normal(0, 0.5, rows), rng.normal(0, 1, rows))


def nearly_perfect(rng: Rng, rows: int) -> tuple[Scorer, Rows]:
    """Simulate a test in which one row in six is positive, and the true recall is 0.98."""
    actual = (np.arange(rows) % 6 == 0) * 1
    return _test(actual, rng.normal(np.where(actual, 2.054, -2.6)), rng.normal(0, 1, rows))


def over_time(rng: Rng, rows: int) -> tuple[Scorer, Rows]:
    """Simulate a test in time order, whose errors are autocorrelated."""
    errors = lfilter([np.sqrt(1 - MEMORY**2)], [1, -MEMORY], rng.normal(size=rows + 100))[100:]
    signal = rng.normal(0, 1.5, rows)
    return _test((signal + 1.5 * errors > 0) * 1, signal, errors, np.arange(rows))


SIMULATIONS: dict[str, tuple[Simulation, int]] = {
    "independent rows": (usual, 1_000),
    "near a perfect score": (nearly_perfect, 300),
    "errors that last": (over_time, 1_000),
}
METRICS = ("accuracy", "recall", "f1", "roc_auc", "rmse")


def coverage(name: str, tests: int, resamples: int) -> dict[str, float]:
    """Return, for each metric, the share of simulated tests whose interval has the true score."""
    (simulate, rows), rng = SIMULATIONS[name], np.random.default_rng(0)
    truth = score_unweighted(simulate(rng, POPULATION)[0], POPULATION)
    settings = Settings(
        task="classification",
        data=Data(path="data/raw/simulated"),
        models={"one": ModelSettings(kind="simulated")},
        evaluate=Evaluate(resamples=resamples),
        compute=Compute(jobs=1),
    )
    covered = dict.fromkeys(METRICS, 0)
    for seed in range(tests):
        scorer, test = simulate(rng, rows)
        measured = Measurements({"one": scorer}, test, settings.model_copy(update={"seed": seed}))
        for metric in METRICS:
            bounds = measured.interval("one", metric)
            covered[metric] += bool(bounds and bounds[0] <= truth[metric] <= bounds[1])
    return {metric: count / tests for metric, count in covered.items()}


if __name__ == "__main__":
    print_row("Test", *METRICS)
    for name in SIMULATIONS:
        shares = coverage(name, tests=1_000, resamples=1_000).values()
        print_row(name, *(f"{share:.1%}" for share in shares))
