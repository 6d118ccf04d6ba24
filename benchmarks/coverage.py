"""How often the 95% intervals hold the truth, over simulated tests of 1,000 rows."""

import numpy as np
from scipy.special import expit

from benchmarks.measuring import print_row
from etabli.metrics.bootstrap import interval, resample
from etabli.metrics.classification import ClassScorer
from etabli.metrics.regression import regression_scorer
from etabli.metrics.weighted import Scorer, unweighted

METRICS = ("accuracy", "f1", "roc_auc", "rmse")
ROWS, POPULATION = 1_000, 2_000_000


def simulated_scorer(rng: np.random.Generator, rows: int) -> Scorer:
    signal = rng.normal(-0.8, 1.5, rows)
    actual = (rng.random(rows) < expit(signal)) * 1
    scores = expit(signal + rng.normal(0, 0.5, rows))
    classes = ClassScorer(actual, np.column_stack([1 - scores, scores]), 1, 0.5)
    numbers = regression_scorer(signal, signal + rng.normal(0, 1, rows))
    return lambda weights: classes(weights) | numbers(weights)


def coverage(tests: int, resamples: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    truth = unweighted(simulated_scorer(rng, POPULATION), POPULATION)
    covered = dict.fromkeys(METRICS, 0)
    for seed in range(tests):
        drawn = resample({"one": simulated_scorer(rng, ROWS)}, np.arange(ROWS), resamples, seed)
        for metric in METRICS:
            bounds = interval(drawn["one"][metric])
            covered[metric] += bool(bounds and bounds[0] <= truth[metric] <= bounds[1])
    return {metric: count / tests for metric, count in covered.items()}


if __name__ == "__main__":
    for metric, share in coverage(tests=1_000, resamples=1_000).items():
        print_row(metric, f"{share:.1%}")
