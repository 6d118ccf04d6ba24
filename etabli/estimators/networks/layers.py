"""Dense layers: in torch for training, and in NumPy so that predicting need not load torch."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit


def build_dense_layers(
    widths: list[int], dropout: float = 0.0, slope: float = 0.0, activation: str = "relu"
) -> Any:
    """Build torch linear layers of these widths, with an activation and dropout between them.

    The first width is that of the input. A non-zero `slope` makes the ReLU leaky.
    """
    from torch import nn

    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        nonlinearity = (
            nn.SiLU() if activation == "silu" else nn.LeakyReLU(slope) if slope else nn.ReLU()
        )
        layers += [nn.Linear(inputs, outputs), nonlinearity, nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


def forward(
    rows: Any, weights: list[np.ndarray], activation: str = "relu", beside: Any = 0
) -> np.ndarray:
    """Return the outputs of dense layers for these rows, computed with NumPy.

    `weights` holds each layer's matrix and bias in turn. `beside` is added to the first layer's
    output, before its activation.
    """
    signal = rows @ weights[0].T + (weights[1] + beside)
    for matrix, bias in zip(weights[2::2], weights[3::2], strict=True):
        signal = signal * expit(signal) if activation == "silu" else np.maximum(signal, 0)
        signal = signal @ matrix.T + bias
    return np.asarray(signal)
