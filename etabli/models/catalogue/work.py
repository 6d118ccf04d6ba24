"""The work of one fit of each kind, and how its parameters change to do more or less of it.

The figures are fitted to eight tables of benchmarks/further_tables.py and to Adult. How many
trees or epochs a fit needs is known only afterwards, so one model may take thrice or a third.
"""

from dataclasses import dataclass
from math import log2, sqrt
from typing import Any

NANOSECOND = 1e-9
USUAL_EPOCHS, USUAL_DISTANCE = 16, 12  # the second is the trees times the learning rate
WAVES, RANDOM_CUTS = 1.5, 2  # times the work of a plain network, and of plain boosting
HIGHEST_RATE, FEWEST_TREES, FEWEST_EPOCHS = 0.3, 10, 4

Params = dict[str, Any]


@dataclass(frozen=True)
class Size:
    rows: float
    columns: int
    width: int  # encoded
    values: int  # the distinct ones of all encoded columns, as far as boosting tells them apart
    letters: float  # in a row's texts
    sums: int  # that a line or boosting learns: one for each target, or for each of many classes
    targets: int
    folds: int
    fold_share: float  # of the rows, that a fold learns from on average
    is_forward: bool


def no_seconds(size: Size, params: Params) -> float:
    return 0


def line_seconds(size: Size, params: Params) -> float:
    each = 90 if "C" in params else 15  # one iterates, and the other solves
    return size.rows * size.width * size.sums * each * NANOSECOND


def forest_seconds(size: Size, params: Params) -> float:
    tried = params.get("max_features")
    tried = tried * size.width if isinstance(tried, float) else sqrt(size.width)
    drawn = params.get("max_samples")
    rows = size.rows * (drawn if isinstance(drawn, float) else 1)
    return float(params["n_estimators"] * (0.001 + rows * log2(rows) * tried * 8 * NANOSECOND))


def tree_seconds(size: Size, _: Params) -> float:
    return forest_seconds(size, {"n_estimators": 1, "max_features": 1.0})


def boosting_seconds(size: Size, params: Params) -> float:
    leaves = params["num_leaves"]
    trees = min(
        USUAL_DISTANCE / params["learning_rate"] * sqrt(16 / leaves) + 30, params["n_estimators"]
    )
    trees *= RANDOM_CUTS if params.get("extra_trees") else 1
    hold_outs = min(max(1_000 // (0.15 * size.rows), 1), 3)
    tree = (
        70_000 + leaves * size.values * 2.5 + size.rows * (size.columns + 10) * log2(leaves) * 1.4
    )
    return float(trees * sqrt(size.sums * size.targets) * (1 + hold_outs) * tree * NANOSECOND)


def network_seconds(size: Size, params: Params) -> float:
    widths = [size.width, *params["hidden"]]
    weights = sum(map(lambda a, b: a * b, widths, widths[1:]))
    steps = size.rows / min(max(size.rows // 32, 32), 512)
    epoch = steps * 0.0008 + size.rows * weights * 0.12 * NANOSECOND
    return float(
        min(params["epochs"], USUAL_EPOCHS) * epoch * (WAVES if params.get("waves") else 1)
    )


def neighbours_seconds(size: Size, _: Params) -> float:
    return size.rows**2 * (size.width + 50) * 0.016 * NANOSECOND


def support_vectors_seconds(size: Size, params: Params) -> float:
    return float(size.rows * min(size.rows, params["max_exact_rows"]) * size.width * NANOSECOND)


def boosting_at_pace(params: Params, pace: float) -> Params:
    rate = min(params["learning_rate"] / pace, max(HIGHEST_RATE, params["learning_rate"]))
    trees = params["n_estimators"] * params["learning_rate"] / rate
    return {"learning_rate": round(rate, 4), "n_estimators": max(round(trees), 1)}


def forest_at_pace(params: Params, pace: float) -> Params:
    trees = params["n_estimators"]
    return {"n_estimators": max(round(trees * pace), min(trees, FEWEST_TREES))}


def network_at_pace(params: Params, pace: float) -> Params:
    """Change the epochs. It stops by itself, so only a cap below its usual need saves any."""
    epochs = params["epochs"] if pace > 1 else min(params["epochs"], USUAL_EPOCHS)
    return {"epochs": max(round(epochs * pace), min(epochs, FEWEST_EPOCHS))}
