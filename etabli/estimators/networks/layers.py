"""Dense ReLU layers: in torch to learn, and in NumPy so that predicting need not load torch."""

from itertools import pairwise
from typing import Any

import numpy as np


def dense_layers(widths: list[int], dropout: float = 0.0, slope: float = 0.0) -> Any:
    from torch import nn

    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [
            nn.Linear(inputs, outputs),
            nn.LeakyReLU(slope) if slope else nn.ReLU(),
            nn.Dropout(dropout),
        ]
    return nn.Sequential(*layers[:-2])


def forward(rows: Any, weights: list[np.ndarray]) -> np.ndarray:
    """`weights` alternates each layer's matrix and bias."""
    signal = rows @ weights[0].T + weights[1]
    for matrix, bias in zip(weights[2::2], weights[3::2], strict=True):
        signal = np.maximum(signal, 0) @ matrix.T + bias
    return np.asarray(signal)
