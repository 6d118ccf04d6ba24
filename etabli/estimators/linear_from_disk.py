"""The fit of a linear model to a matrix that is read in blocks, in a few passes over it.

A sample gives a starting point and the curvature of the loss. With those, each step of L-BFGS on
all the rows is almost a step of Newton's method.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit, log_softmax

from etabli.data.disk_matrix import DiskMatrix
from etabli.estimators.losses import LARGEST_LOG
from etabli.metrics.regression import compute_deviances

# From scores and targets: each row's loss, its slope by each score, and its curvature.
Loss = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]
Blocks = Callable[[], Iterable[tuple[slice | np.ndarray, np.ndarray]]]

MOST_PASSES, MOST_SAMPLE_PASSES, SAMPLE_ROUNDS = 30, 100, 3
# Estimating a coefficient costs about half of one row's loss. A far smaller gain is not pursued.
NEGLIGIBLE = 0.01
FEWEST_OF_A_CLASS = 200


def compute_log_loss(scores: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the `Loss` of classes, which have one score if there are two of them."""
    if scores.shape[1] == 1:
        positive = expit(scores[:, 0])
        losses = np.logaddexp(0, scores[:, 0]) - codes * scores[:, 0]
        return losses, (positive - codes)[:, None], positive * (1 - positive)
    slopes = np.exp(logs := log_softmax(scores, axis=1))
    curvatures = (slopes * (1 - slopes)).sum(axis=1) / (scores.shape[1] - 1)
    slopes[true := (np.arange(len(codes)), codes)] -= 1
    return -logs[true], slopes, curvatures


def compute_deviance(scores: np.ndarray, y: np.ndarray, power: float) -> tuple[np.ndarray, ...]:
    """Return the `Loss` of numbers: the squared error for the power 0, and otherwise Tweedie's."""
    if not power:
        return (scores[:, 0] - y) ** 2 / 2, scores - y[:, None], np.ones(len(y))
    means = np.exp(scores[:, 0].clip(-LARGEST_LOG, LARGEST_LOG))
    slopes = (means - y) * means ** (1 - power)
    return compute_deviances(y, means, power) / 2, slopes[:, None], means ** (2 - power)


def fit_from_disk(
    X: DiskMatrix,
    y: np.ndarray,
    weights: np.ndarray,
    loss: Any,
    outputs: int,
    penalties: np.ndarray,
    is_used: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the weighted sum of a `Loss`, plus each column's L2 penalty.

    Return the coefficients, with a row for each of the `outputs`, and the intercepts.
    """
    centre, (extra, counts) = X.head.mean(axis=0, dtype=float)[is_used], _add_rare_rows(X, y)
    head = np.append(np.arange(len(X.head)), extra)
    penalties = np.append(penalties[is_used], 0)

    def to_design(block: np.ndarray) -> np.ndarray:
        """Return the centred columns that are used, and a column of ones."""
        design = np.ones((len(block), len(penalties)))
        np.subtract(block if is_used.all() else block[:, is_used], centre, out=design[:, :-1])
        return design

    def improve(start: np.ndarray, blocks: Blocks, factors: Any, passes: int) -> np.ndarray:
        """Return coefficients with a lower loss on the blocks, whose rows count `factors` times."""

        def measure(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            """Return the penalised loss and its gradient, from one pass."""
            gradient = penalties[:, None] * coefficients
            total = (gradient * coefficients).sum() / 2
            for place, design in blocks():
                losses, slopes, _ = loss(design @ coefficients, y[place])
                total += (counted := factors * weights[place]) @ losses
                gradient += design.T @ (slopes * counted[:, None])
            return total, gradient

        curvatures = loss(sample @ start, y[head])[2] * weights[head] * counts
        # One more row for each column stands for the rare categories that the sample lacks.
        spans = np.where(np.ptp(sample, axis=0) > 0, np.ptp(sample, axis=0), 1)
        floor = max(curvatures.mean(), 1e-9) * spans**2 + penalties
        hessian = sample.T @ (sample * curvatures[:, None]) + np.diag(floor)
        return _descend(measure, start, hessian, passes, NEGLIGIBLE * start.size / len(X))

    sample = to_design(np.vstack([X.head, X.select(extra)[:]]) if len(extra) else X.head)
    best = np.zeros((len(penalties), outputs))
    for _ in range(SAMPLE_ROUNDS):  # each round starts from a better estimate of the curvature
        best = improve(best, lambda: [(head, sample)], counts, MOST_SAMPLE_PASSES)
    best = improve(
        best,
        lambda: ((at, to_design(rows)) for at, rows in X.iterate_blocks("Pass")),
        1,
        MOST_PASSES,
    )
    coefficients = np.zeros((outputs, X.width))
    coefficients[:, is_used] = best[:-1].T
    return coefficients, best[-1] - centre @ best[:-1]


def _add_rare_rows(X: DiskMatrix, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the further rows that the sample needs, and how many rows each of its own stands for.

    A start that has never seen a rare class, or a number other than 0, is too sure of itself to be
    corrected. The rows are shuffled, so the first ones of each class are a random sample of it.
    """
    classes = np.sign(np.abs(y)).astype(np.int8) if y.dtype.kind == "f" else y
    sizes, is_taken = np.bincount(classes), np.arange(len(y)) < len(X.head)
    fewest = min(FEWEST_OF_A_CLASS, max(len(X.head) // len(sizes), 1))
    for rare in np.flatnonzero(np.bincount(classes[is_taken], minlength=len(sizes)) < fewest):
        is_taken[np.flatnonzero(classes == rare)[:fewest]] = True
    taken = classes[is_taken]
    return np.flatnonzero(is_taken)[len(X.head) :], sizes[taken] / np.bincount(taken)[taken]


def _descend(
    measure: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    hessian: np.ndarray,
    passes: int,
    tolerance: float,
) -> np.ndarray:
    """Run L-BFGS in coordinates that make `hessian` the identity, and return where it ends.

    It stops when Newton's method would gain less than the share `tolerance` of the loss.
    """
    root = linalg.cholesky(hessian)
    first_loss, first_gradient = measure(start)
    first_slope = linalg.solve_triangular(root, first_gradient, trans="T")
    # L-BFGS begins with a step of length 1, which this unit makes a step of Newton's method.
    if (unit := np.linalg.norm(first_slope)) ** 2 / 2 <= tolerance * first_loss:
        return start
    latest = {"gain": np.inf, "loss": first_loss}

    def locate(point: np.ndarray) -> np.ndarray:
        """Return the coefficients at a point of the new coordinates."""
        return np.asarray(start + unit * linalg.solve_triangular(root, point.reshape(start.shape)))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss and its gradient in the new coordinates."""
        total, gradient = measure(locate(point)) if point.any() else (first_loss, first_gradient)
        slope = linalg.solve_triangular(root, gradient, trans="T")
        latest.update(gain=float((slope**2).sum() / 2), loss=total)
        return (total - first_loss) / unit**2, slope.ravel() / unit

    def stop_if_settled(_: np.ndarray) -> None:
        """End the search once little is left to gain."""
        if latest["gain"] <= tolerance * latest["loss"]:
            raise StopIteration

    options = {"maxfun": passes, "maxcor": 30, "ftol": 0, "gtol": 0}
    result = optimize.minimize(
        objective,
        np.zeros(start.size),
        method="L-BFGS-B",
        jac=True,
        callback=stop_if_settled,
        options=options,
    )
    return locate(result.x)
