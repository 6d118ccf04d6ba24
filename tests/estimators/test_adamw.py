"""Our way into AdamW takes the very steps of torch's class."""

import copy

import torch

from etabli.estimators.networks.adamw import AdamW


def test_it_gives_the_weights_that_torchs_class_gives():
    torch.manual_seed(0)
    ours, rows = torch.nn.Linear(4, 2), torch.randn(16, 4)
    theirs, before = copy.deepcopy(ours), ours.weight.clone()
    for network, optimizer in (
        (ours, AdamW(ours.parameters(), 0.1, (0.8, 0.99), 0.05)),
        (theirs, torch.optim.AdamW(theirs.parameters(), 0.1, (0.8, 0.99), 1e-8, 0.05, fused=True)),
    ):
        for step in range(1, 6):
            optimizer.param_groups[0]["lr"] = 0.1 / step
            optimizer.zero_grad()
            network(rows).square().mean().backward()
            optimizer.step()
    assert torch.equal(ours.weight, theirs.weight) and not torch.equal(ours.weight, before)
