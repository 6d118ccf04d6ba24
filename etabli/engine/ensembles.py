"""An ensemble's weights. Each part of the rows is blended by weights from the other parts.

Choosing the weights therefore does not make the ensemble's validation score optimistic.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from etabli.metrics.ensemble_weights import error_products, greedy_absolute_weights, greedy_weights
from etabli.models.fitted import weighted_mean

NEARLY_BEST = 1.15  # times the least error
LEAST_WEIGHT = 0.05  # a lighter member would cost its time, and change little

Weigher = Callable[[int | None], np.ndarray]  # from the part that has no say, to the weights


def blend(
    members: dict[str, np.ndarray],
    parts: list[np.ndarray],
    weigher: Weigher,
    bounds_for: Callable[[np.ndarray, np.ndarray], Any] = lambda part, weights: None,
) -> tuple[np.ndarray, dict[str, float]]:
    """Return the blended out-of-fold outputs, and the weights that all the parts choose."""
    stacked = np.stack(list(members.values()))
    outputs = np.empty(stacked.shape[1:])
    for number, part in enumerate(parts):
        weights = weigher(number)
        bounds = bounds_for(part, weights)
        outputs[part] = weighted_mean(list(stacked[:, part]), list(weights), bounds)
    final = zip(members, weigher(None), strict=True)
    return outputs, {member: float(weight) for member, weight in final if weight}


def with_row_weights(errors: np.ndarray, weights: np.ndarray | None, power: int) -> np.ndarray:
    """Scale each model's errors so that, raised to this power, a row counts by its weight."""
    if weights is None:
        return errors
    return np.asarray(errors * (weights ** (1 / power)).reshape(-1, *[1] * (errors.ndim - 2)))


def least_squares(errors: np.ndarray, parts: list[np.ndarray], rounds: int) -> Weigher:
    """Weigh for the least squared error over all the other parts together."""
    products = [error_products(errors[:, part]) for part in parts]
    total = np.sum(products, axis=0)
    return lambda out: greedy_weights(total if out is None else total - products[out], rounds)


def steadied(errors: np.ndarray, parts: list[np.ndarray], rounds: int, power: int) -> Weigher:
    """Weigh for parts whose best weights swing widely: half goes evenly to the good models."""
    each = np.array([_best_weights(errors[:, part], power, rounds) for part in parts])

    def weigher(out: int | None) -> np.ndarray:
        if not (chosen := [number for number in range(len(parts)) if number != out]):
            return np.full(len(errors), 1 / len(errors))
        sizes = np.abs(errors if out is None else errors[:, ~parts[out]])
        losses = (sizes**power).mean(axis=1) ** (1 / power)
        is_good = losses <= NEARLY_BEST * losses.min()
        return _pruned(each[chosen].mean(axis=0) + is_good / is_good.sum())

    return weigher


def _best_weights(errors: np.ndarray, power: int, rounds: int) -> np.ndarray:
    if power == 2:
        return greedy_weights(error_products(errors), rounds)
    return greedy_absolute_weights(errors, rounds)


def _pruned(weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.sum()
    kept = np.where(weights >= min(LEAST_WEIGHT, weights.max()), weights, 0)
    return np.asarray(kept / kept.sum())
