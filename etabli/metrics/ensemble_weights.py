"""Ensemble weights by greedy selection with replacement (Caruana and others, 2004)."""

from collections.abc import Callable

import numpy as np


def error_products(errors: np.ndarray) -> np.ndarray:
    """From each model's errors, the matrix G for which w·G·w is the squared error of a blend w."""
    flat = errors.reshape(len(errors), -1)
    return np.asarray(flat @ flat.T)


def greedy_weights(products: np.ndarray, rounds: int) -> np.ndarray:
    """For the least squared error."""

    def losses(picks: np.ndarray, size: int) -> np.ndarray:
        sums = picks @ products @ picks + 2 * products @ picks + products.diagonal()
        return np.asarray(sums / size**2)

    return _select(losses, len(products), rounds)


def greedy_absolute_weights(errors: np.ndarray, rounds: int) -> np.ndarray:
    """For the least absolute error. Each model has a row of errors."""
    return _select(
        lambda picks, size: np.abs(picks @ errors + errors).mean(axis=1) / size, len(errors), rounds
    )


def _select(
    losses: Callable[[np.ndarray, int], np.ndarray], models: int, rounds: int
) -> np.ndarray:
    """Add, each round, the model whose loss beside those picked is least. Keep the best round."""
    picks = np.zeros(models)
    best, lowest = picks, np.inf
    for size in range(1, rounds + 1):
        each = losses(picks, size)
        picks = picks + (np.arange(models) == each.argmin())
        if each.min() < lowest * (1 - 1e-9):
            best, lowest = picks / size, each.min()
    return best
