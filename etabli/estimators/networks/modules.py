"""Small torch modules for images and signals. This module imports torch."""

from inspect import signature
from typing import Any

import torch
from torch import nn


class Standardise(nn.Module):
    """A layer that standardises each channel. A missing value becomes the channel's mean."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, mean: Any, spread: Any) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("spread", torch.tensor(spread, dtype=torch.float32))

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        """Return the standardised batch."""
        shape = (-1, *[1] * (batch.ndim - 2))
        batch = ((batch - self.mean.view(shape)) / self.spread.view(shape)).nan_to_num()
        # Convolutions on a CPU are much faster with the channels innermost.
        return batch.to(memory_format=torch.channels_last) if batch.ndim == 4 else batch


class Reshape(nn.Module):
    """A layer that converts inputs to the size and the channels that another network expects."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = tuple(shape)

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        """Return the resized batch. If the number of channels differs, each gets their mean."""
        if batch.shape[1] != self.shape[0]:
            batch = batch.mean(dim=1, keepdim=True).expand(-1, self.shape[0], *batch.shape[2:])
        if batch.shape[2:] == self.shape[1:]:
            return batch
        mode = "bilinear" if batch.ndim == 4 else "linear"
        return nn.functional.interpolate(
            batch, self.shape[1:], mode=mode, antialias=batch.ndim == 4
        )


class Pooled(nn.Module):
    """A wrapper that gets one vector for each image from a model of the transformers library."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model
        # A vision transformer accepts other image sizes only if it may interpolate its positions.
        stretch = "interpolate_pos_encoding"
        self.options = {stretch: True} if stretch in signature(model.forward).parameters else {}

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        """Return the feature map's mean or, for a transformer, the first and the mean token."""
        states: torch.Tensor = self.model(
            pixel_values=batch.contiguous(), **self.options
        ).last_hidden_state
        if states.ndim == 4:
            return states.mean(dim=(2, 3))
        return torch.cat([states[:, 0], states.mean(dim=1)], dim=1)
