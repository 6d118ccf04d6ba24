"""torch's AdamW, through its functional form, which gives the same bytes.

Making any `torch.optim.Optimizer` imports the compiler. That takes longer than a small network
does to learn, and every worker would pay it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adamw import adamw


class AdamW:
    def __init__(
        self, parameters: Iterable[Any], rate: float, betas: tuple[float, float], decay: float
    ) -> None:
        self.param_groups = [
            {"lr": rate, "beta1": betas[0], "beta2": betas[1], "weight_decay": decay}
        ]
        self.states = [
            (one, torch.zeros_like(one), torch.zeros_like(one), torch.zeros((), device=one.device))
            for one in parameters
            if one.requires_grad
        ]

    def zero_grad(self) -> None:
        for parameter, *_ in self.states:
            parameter.grad = None

    def step(self) -> None:
        used = (one for one in self.states if one[0].grad is not None)
        parameters, means, squares, steps = map(list, zip(*used, strict=True))
        options: Any = self.param_groups[0] | {"eps": 1e-8, "amsgrad": False, "maximize": False}
        with torch.no_grad():
            slopes = [one.grad for one in parameters]
            adamw(parameters, slopes, means, squares, [], steps, fused=True, **options)
