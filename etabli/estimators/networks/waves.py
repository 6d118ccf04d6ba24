"""Periodic embeddings of numbers (Gorishniy and others, 2022), with a learned scale for each input.

Dense layers find it hard to bend along one number. Beside its sines, they need not.
"""

from typing import Any, NamedTuple

import numpy as np

from etabli.data.matrices import dense

SPREAD, AMPLITUDE = 1.5, 0.5  # of the first frequencies, for standardised numbers; of each sine
SCALE_RATE = 6  # times the others' learning rate, so that a useless input is soon turned down


class Waves(NamedTuple):
    """Each of these columns has a row of frequencies, and one of phases."""

    columns: np.ndarray
    frequencies: np.ndarray
    phases: np.ndarray
    matrix: np.ndarray  # from the sines to the first layer

    def of(self, X: Any) -> np.ndarray:
        sines = np.sin(dense(X[:, self.columns])[:, :, None] * self.frequencies + self.phases)
        return np.asarray(sines.reshape(len(sines), -1) @ self.matrix)


def with_waves(layers: Any, width: int, columns: np.ndarray, count: int) -> Any:
    """A torch module. `layers` take `count` further inputs for each of `columns`."""
    import torch

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.scales = torch.nn.Parameter(torch.zeros(width))
            self.frequencies = torch.nn.Parameter(SPREAD * torch.randn(len(columns), count))
            self.phases = torch.nn.Parameter(2 * torch.pi * torch.rand(len(columns), count))
            self.dense, self.columns = layers, torch.tensor(columns)

        def forward(self, rows: torch.Tensor) -> Any:
            scales = 1 + SCALE_RATE * self.scales
            sines = torch.sin(rows[:, self.columns, None] * self.frequencies + self.phases)
            sines = sines * (AMPLITUDE * scales[self.columns, None])
            return self.dense(torch.cat([rows * scales, sines.flatten(1)], 1))

    return Network()


def unfolded(
    weights: list[np.ndarray], columns: np.ndarray, means: np.ndarray, spreads: np.ndarray
) -> tuple[Waves, list[np.ndarray]]:
    """From that module's weights: the waves of the numbers as they come, and plain dense layers."""
    scales, frequencies, phases, first, *rest = weights
    scales, frequencies = 1 + SCALE_RATE * scales, frequencies / spreads[columns, None]
    matrix = first[:, len(scales) :] * AMPLITUDE * scales[columns].repeat(phases.shape[1])
    waves = Waves(columns, frequencies, phases - frequencies * means[columns, None], matrix.T)
    return waves, [first[:, : len(scales)] * scales, *rest]
