"""The estimated time of one fit of each kind, and the hyperparameters that scale that time.

The constants were fitted to eight tables of benchmarks/further_tables.py and to Adult. The number
of trees or epochs that a fit needs is known only afterwards, so an estimate can be wrong by a
factor of three in either direction.
"""

from dataclasses import dataclass
from math import log2, sqrt
from typing import Any

NANOSECOND = 1e-9
USUAL_EPOCHS, USUAL_DISTANCE = 16, 12  # the distance is the number of trees times the learning rate
# Work multipliers: for a network with periodic embeddings, and for boosting with random splits.
WAVES, RANDOM_CUTS = 1.5, 2
FITS_TO_CHOOSE_A_PENALTY = 6
HIGHEST_RATE, FEWEST_TREES, FEWEST_EPOCHS = 0.3, 10, 4

Params = dict[str, Any]


@dataclass(frozen=True)
class Size:
    """The dimensions of the training data that determine how long a fit takes."""

    rows: float
    columns: int
    width: int  # the number of features after encoding
    values: int  # distinct values over all encoded features, as far as boosting tells them apart
    letters: float  # the number of characters in a row's text columns
    # The outputs of a linear or boosted model: one per target, or per class if there are over two.
    sums: int
    targets: int
    folds: int
    fold_share: float  # the average share of the rows that a fold trains on
    is_forward: bool  # whether each fold trains only on earlier rows


def no_seconds(size: Size, params: Params) -> float:
    """Return 0, for a kind whose fit takes a negligible time."""
    return 0


def linear_model_seconds(size: Size, params: Params) -> float:
    """Estimate the seconds of one fit of a linear model."""
    nanoseconds_per_cell = 90 if "C" in params else 15  # logistic regression has to iterate
    fits = 1 + FITS_TO_CHOOSE_A_PENALTY * ("cv" in map(str, params.values()))
    return fits * size.rows * size.width * size.sums * nanoseconds_per_cell * NANOSECOND


def forest_seconds(size: Size, params: Params) -> float:
    """Estimate the seconds of one fit of a random forest or of extra trees."""
    features_per_split = params.get("max_features")
    features_per_split = (
        features_per_split * size.width
        if isinstance(features_per_split, float)
        else sqrt(size.width)
    )
    sample_share = params.get("max_samples")
    rows = size.rows * (sample_share if isinstance(sample_share, float) else 1)
    return float(
        params["n_estimators"] * (0.001 + rows * log2(rows) * features_per_split * 8 * NANOSECOND)
    )


def tree_seconds(size: Size, _: Params) -> float:
    """Estimate the seconds of one fit of a decision tree."""
    return forest_seconds(size, {"n_estimators": 1, "max_features": 1.0})


def boosting_seconds(size: Size, params: Params) -> float:
    """Estimate the seconds of one fit of gradient boosting, including early stopping."""
    leaves = params["num_leaves"]
    trees = min(
        USUAL_DISTANCE / params["learning_rate"] * sqrt(16 / leaves) + 30, params["n_estimators"]
    )
    trees *= RANDOM_CUTS if params.get("extra_trees") else 1
    hold_outs = min(max(1_000 // (0.15 * size.rows), 1), 3)
    nanoseconds_per_tree = (
        70_000 + leaves * size.values * 2.5 + size.rows * (size.columns + 10) * log2(leaves) * 1.4
    )
    return float(
        trees * sqrt(size.sums * size.targets) * (1 + hold_outs) * nanoseconds_per_tree * NANOSECOND
    )


def network_seconds(size: Size, params: Params) -> float:
    """Estimate the seconds of one fit of an MLP."""
    widths = [size.width, *params["hidden"]]
    weights = sum(map(lambda a, b: a * b, widths, widths[1:]))
    steps = size.rows / min(max(size.rows // 32, 32), 512)
    seconds_per_epoch = steps * 0.0008 + size.rows * weights * 0.12 * NANOSECOND
    return float(
        min(params["epochs"], USUAL_EPOCHS)
        * seconds_per_epoch
        * (WAVES if params.get("waves") else 1)
    )


def gaussian_process_seconds(size: Size, params: Params) -> float:
    """Estimate the seconds of one fit of a Gaussian process, which solves about four systems."""
    width = params["n_features"] + size.width
    return float(4 * (size.rows * width * (0.15 * width + 60) + 0.4 * width**3) * NANOSECOND)


def neighbours_seconds(size: Size, _: Params) -> float:
    """Estimate the seconds that k-nearest neighbours takes to compare every pair of rows."""
    return size.rows**2 * (size.width + 50) * 0.016 * NANOSECOND


def support_vectors_seconds(size: Size, params: Params) -> float:
    """Estimate the seconds of one fit of a support vector machine."""
    return float(size.rows * min(size.rows, params["max_exact_rows"]) * size.width * NANOSECOND)


def scale_boosting_work(params: Params, pace: float) -> Params:
    """Return the learning rate and number of trees that multiply boosting's work by `pace`."""
    rate = min(params["learning_rate"] / pace, max(HIGHEST_RATE, params["learning_rate"]))
    trees = params["n_estimators"] * params["learning_rate"] / rate
    return {"learning_rate": round(rate, 4), "n_estimators": max(round(trees), 1)}


def scale_forest_work(params: Params, pace: float) -> Params:
    """Return the number of trees that multiplies a forest's work by `pace`."""
    trees = params["n_estimators"]
    return {"n_estimators": max(round(trees * pace), min(trees, FEWEST_TREES))}


def scale_network_work(params: Params, pace: float) -> Params:
    """Return the number of epochs that multiplies a neural network's work by `pace`.

    Because of early stopping, only a limit below the usual number of epochs saves any work.
    """
    epochs = params["epochs"] if pace > 1 else min(params["epochs"], USUAL_EPOCHS)
    return {"epochs": max(round(epochs * pace), min(epochs, FEWEST_EPOCHS))}
