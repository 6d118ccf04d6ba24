"""Choosing the weights of an ensemble's members.

Each part of the rows, such as a fold, is blended with weights chosen on the other parts. Choosing
the weights therefore adds no optimistic bias to the ensemble's validation score.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from etabli.metrics.ensemble_weights import (
    compute_error_products,
    greedy_absolute_weights,
    greedy_loss_weights,
    greedy_weights,
)
from etabli.models.fitted import weighted_mean

NEARLY_BEST = 1.15  # a model counts as good if its error is at most this times the lowest
MOST_WEIGHED_ROWS = 50_000
LEAST_WEIGHT = 0.05  # a member with less weight would cost prediction time and change little

# Returns the members' weights, chosen without the part of this number. None uses all the parts.
Weigher = Callable[[int | None], np.ndarray]


def blend(
    members: dict[str, np.ndarray],
    parts: list[np.ndarray],
    weigher: Weigher,
    bounds_for: Callable[[np.ndarray, np.ndarray], Any] = lambda part, weights: None,
) -> tuple[np.ndarray, dict[str, float]]:
    """Return the blended out-of-fold outputs, and the non-zero weights chosen on all the parts."""
    stacked = np.stack(list(members.values()))
    outputs = np.empty(stacked.shape[1:])
    for number, part in enumerate(parts):
        weights = weigher(number)
        bounds = bounds_for(part, weights)
        outputs[part] = weighted_mean(list(stacked[:, part]), list(weights), bounds)
    final = zip(members, weigher(None), strict=True)
    return outputs, {member: float(weight) for member, weight in final if weight}


def with_row_weights(errors: np.ndarray, weights: np.ndarray | None, power: int) -> np.ndarray:
    """Scale each model's errors so that, raised to `power`, each row counts by its weight."""
    if weights is None:
        return errors
    return np.asarray(errors * (weights ** (1 / power)).reshape(-1, *[1] * (errors.ndim - 2)))


def make_least_squares_weigher(errors: np.ndarray, parts: list[np.ndarray], rounds: int) -> Weigher:
    """Return a weigher that minimises the squared error over all the other parts together."""
    products = [compute_error_products(errors[:, part]) for part in parts]
    total = np.sum(products, axis=0)
    return lambda left_out: greedy_weights(
        total if left_out is None else total - products[left_out], rounds
    )


def make_loss_weigher(
    outputs: np.ndarray,
    parts: list[np.ndarray],
    rounds: int,
    total_loss: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Weigher:
    """Return a weigher that minimises `total_loss`, which takes outputs and the rows' places."""

    def weigher(left_out: int | None) -> np.ndarray:
        """Return the weights chosen on a sample of the rows outside the part `left_out`."""
        rows = np.arange(outputs.shape[1]) if left_out is None else np.flatnonzero(~parts[left_out])
        rows = rows[:: 1 + len(rows) // MOST_WEIGHED_ROWS]
        return greedy_loss_weights(
            outputs[:, rows], lambda blends: total_loss(blends, rows), rounds
        )

    return weigher


def make_stable_weigher(
    errors: np.ndarray, parts: list[np.ndarray], rounds: int, power: int
) -> Weigher:
    """Return a weigher for parts whose best weights vary widely.

    Half of the weight is the mean of each part's own best weights. The other half is shared equally
    by the models whose error is close to the lowest.
    """
    weights_by_part = np.array(
        [_find_best_weights(errors[:, part], power, rounds) for part in parts]
    )

    def weigher(left_out: int | None) -> np.ndarray:
        """Return weights chosen without part `left_out`, or equal ones if no part remains."""
        if not (used_parts := [number for number in range(len(parts)) if number != left_out]):
            return np.full(len(errors), 1 / len(errors))
        absolute_errors = np.abs(errors if left_out is None else errors[:, ~parts[left_out]])
        losses = (absolute_errors**power).mean(axis=1) ** (1 / power)
        is_good = losses <= NEARLY_BEST * losses.min()
        return _prune_weights(weights_by_part[used_parts].mean(axis=0) + is_good / is_good.sum())

    return weigher


def _find_best_weights(errors: np.ndarray, power: int, rounds: int) -> np.ndarray:
    """Return greedy weights for the least squared error if `power` is 2, else absolute error."""
    if power == 2:
        return greedy_weights(compute_error_products(errors), rounds)
    return greedy_absolute_weights(errors, rounds)


def _prune_weights(weights: np.ndarray) -> np.ndarray:
    """Set very small weights to 0, and scale the rest to a sum of 1."""
    weights = weights / weights.sum()
    kept = np.where(weights >= min(LEAST_WEIGHT, weights.max()), weights, 0)
    return np.asarray(kept / kept.sum())
