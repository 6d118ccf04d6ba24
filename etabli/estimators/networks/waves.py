"""Periodic embeddings of numbers (Gorishniy and others, 2022), with a learned scale per input.

Dense layers find it hard to learn a sharply curved function of one number. Sines of that number,
given as extra inputs, make it easy.
"""

from typing import Any, NamedTuple

import numpy as np

from etabli.data.matrices import to_dense

# The standard deviation of the initial frequencies (for standardised inputs), and the amplitude of
# each sine.
SPREAD, AMPLITUDE = 1.5, 0.5
# The input scales learn this many times faster than other weights, so useless inputs soon fade.
SCALE_RATE = 6


class Waves(NamedTuple):
    """Fitted periodic embeddings. Each of `columns` has a row of frequencies and one of phases."""

    columns: np.ndarray
    frequencies: np.ndarray
    phases: np.ndarray
    matrix: np.ndarray  # The weights from the sines to the first dense layer.

    def of(self, X: Any) -> np.ndarray:
        """Return what each row's sines add to the first layer's output, before its activation."""
        sines = np.sin(to_dense(X[:, self.columns])[:, :, None] * self.frequencies + self.phases)
        return np.asarray(sines.reshape(len(sines), -1) @ self.matrix)


def add_periodic_embeddings(layers: Any, width: int, columns: np.ndarray, count: int) -> Any:
    """Return a torch module that adds periodic embeddings to its inputs and then runs `layers`.

    `layers` must take `width` inputs, plus `count` more for each of `columns`.
    """
    import torch

    class Network(torch.nn.Module):
        """Dense layers whose inputs have learned scales and periodic embeddings."""

        def __init__(self) -> None:
            super().__init__()
            self.scales = torch.nn.Parameter(torch.zeros(width))
            self.frequencies = torch.nn.Parameter(SPREAD * torch.randn(len(columns), count))
            self.phases = torch.nn.Parameter(2 * torch.pi * torch.rand(len(columns), count))
            self.dense, self.columns = layers, torch.tensor(columns)

        def forward(self, rows: torch.Tensor) -> Any:
            """Run the dense layers on the scaled inputs and their sines."""
            scales = 1 + SCALE_RATE * self.scales
            sines = torch.sin(rows[:, self.columns, None] * self.frequencies + self.phases)
            sines = sines * (AMPLITUDE * scales[self.columns, None])
            return self.dense(torch.cat([rows * scales, sines.flatten(1)], 1))

    return Network()


def split_periodic_weights(
    weights: list[np.ndarray], columns: np.ndarray, means: np.ndarray, spreads: np.ndarray
) -> tuple[Waves, list[np.ndarray]]:
    """Split a trained network's weights into periodic embeddings and plain dense layers.

    The embeddings that are returned take unstandardised numbers.
    """
    scales, frequencies, phases, first, *rest = weights
    scales, frequencies = 1 + SCALE_RATE * scales, frequencies / spreads[columns, None]
    matrix = first[:, len(scales) :] * AMPLITUDE * scales[columns].repeat(phases.shape[1])
    waves = Waves(columns, frequencies, phases - frequencies * means[columns, None], matrix.T)
    return waves, [first[:, : len(scales)] * scales, *rest]
