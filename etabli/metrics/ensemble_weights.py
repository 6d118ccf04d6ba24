"""Ensemble weights by greedy selection with replacement (Caruana and others, 2004)."""

from collections.abc import Callable

import numpy as np


def compute_error_products(errors: np.ndarray) -> np.ndarray:
    """Return the matrix G of the models' errors, where w·G·w is the squared error of a blend w."""
    flat = errors.reshape(len(errors), -1)
    return np.asarray(flat @ flat.T)


def greedy_weights(products: np.ndarray, rounds: int) -> np.ndarray:
    """Return the weights that greedily minimise the squared error, given the matrix G."""

    def losses(picks: np.ndarray, size: int) -> np.ndarray:
        """Return the blend's squared error if each model in turn were added to the picks."""
        sums = picks @ products @ picks + 2 * products @ picks + products.diagonal()
        return np.asarray(sums / size**2)

    return _select_greedily(losses, len(products), rounds)


def greedy_absolute_weights(errors: np.ndarray, rounds: int) -> np.ndarray:
    """Return the weights that greedily minimise the absolute error.

    `errors` has one row per model.
    """
    return _select_greedily(
        lambda picks, size: np.abs(picks @ errors + errors).mean(axis=1) / size, len(errors), rounds
    )


def greedy_loss_weights(
    outputs: np.ndarray, total_loss: Callable[[np.ndarray], np.ndarray], rounds: int
) -> np.ndarray:
    """Return the weights that greedily minimise any loss.

    `outputs` has one row per model, and `total_loss` gives the loss of each row of such an array.
    """
    flat = outputs.reshape(len(outputs), -1)

    def losses(picks: np.ndarray, size: int) -> np.ndarray:
        """Return the blend's loss if each model in turn were added to the picks."""
        return total_loss(((picks.astype(flat.dtype) @ flat + flat) / size).reshape(outputs.shape))

    return _select_greedily(losses, len(outputs), rounds)


def _select_greedily(
    losses: Callable[[np.ndarray, int], np.ndarray], models: int, rounds: int
) -> np.ndarray:
    """Add, in each round, the model that gives the lowest loss. Return the best round's weights."""
    picks = np.zeros(models)
    best, lowest = picks, np.inf
    for size in range(1, rounds + 1):
        candidate_losses = losses(picks, size)
        picks = picks + (np.arange(models) == candidate_losses.argmin())
        if candidate_losses.min() < lowest * (1 - 1e-9):
            best, lowest = picks / size, candidate_losses.min()
    return best
