"""torch's AdamW, called through its functional form, which gives identical results.

Creating any `torch.optim.Optimizer` imports torch's compiler. That takes longer than training a
small network, and it would happen in every worker.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adamw import adamw


class AdamW:
    """A minimal AdamW optimiser, with only what the training loop uses."""

    def __init__(
        self, parameters: Iterable[Any], rate: float, betas: tuple[float, float], decay: float
    ) -> None:
        self.param_groups = [
            {"lr": rate, "beta1": betas[0], "beta2": betas[1], "weight_decay": decay}
        ]
        self.states = [
            (
                weight,
                torch.zeros_like(weight),
                torch.zeros_like(weight),
                torch.zeros((), device=weight.device),
            )
            for weight in parameters
            if weight.requires_grad
        ]

    def zero_grad(self) -> None:
        """Clear the gradient of every parameter."""
        for parameter, *_ in self.states:
            parameter.grad = None

    def step(self) -> None:
        """Update every parameter that has a gradient."""
        used = (state for state in self.states if state[0].grad is not None)
        parameters, means, squares, steps = map(list, zip(*used, strict=True))
        options: Any = self.param_groups[0] | {"eps": 1e-8, "amsgrad": False, "maximize": False}
        with torch.no_grad():
            gradients = [parameter.grad for parameter in parameters]
            adamw(parameters, gradients, means, squares, [], steps, fused=True, **options)
