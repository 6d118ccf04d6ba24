"""Ensemble weights by greedy selection with replacement (Caruana and others, 2004)."""

import numpy as np


def error_products(errors: np.ndarray) -> np.ndarray:
    """From each model's errors, the matrix G for which w·G·w is the squared error of a blend w."""
    flat = errors.reshape(len(errors), -1)
    return np.asarray(flat @ flat.T)


def greedy_weights(products: np.ndarray, rounds: int) -> np.ndarray:
    """Add, each round, the model that lowers the squared error most. Keep the best round."""
    picks = np.zeros(len(products))
    best, lowest = picks, np.inf
    for size in range(1, rounds + 1):
        errors = (picks @ products @ picks + 2 * products @ picks + products.diagonal()) / size**2
        picks = picks + (np.arange(len(picks)) == errors.argmin())
        if errors.min() < lowest * (1 - 1e-9):
            best, lowest = picks / size, errors.min()
    return best
