"""The one training loop: seeded minibatches, with early stopping on held-out rows."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from pipeline.core.errors import EtabliError

ROWS_SCORED_AT_ONCE = 2048
LEAST_GAIN = 1e-4

BatchLoss = Callable[[np.ndarray], torch.Tensor]  # from row numbers to their mean loss


@dataclass
class Schedule:
    optimizer: str
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    patience: int
    momentum: float = 0.9


def schedule_of(estimator: Any, rows: int) -> Schedule:
    """An estimator's own parameters, with those that it leaves open fitted to the data's size."""
    batch_size = estimator.batch_size or int(np.clip(rows // 32, 32, 512))
    # Small data makes short epochs, and takes more of them to show that progress has ended.
    patience = estimator.patience or int(np.clip(20_000 // rows, 5, 20))
    rate, decay = estimator.learning_rate, estimator.weight_decay
    return Schedule(estimator.optimizer, rate, decay, batch_size, estimator.epochs, patience)


def find_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise EtabliError("compute.device: torch finds no CUDA device. Write auto or cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(seed: int, threads: int = 1) -> Iterator[None]:
    """Fix what torch's results depend on, and leave the caller's settings as they were."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


def train(
    network: nn.Module, loss_of: BatchLoss, learnt: np.ndarray, held: np.ndarray, plan: Schedule
) -> dict[str, list[float]]:
    """Leave the network at its best epoch, and return both loss curves."""
    rate, decay = plan.learning_rate, plan.weight_decay
    # SGD adds the decay to the gradient, where momentum and a higher rate multiply it.
    optimizer = (
        torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
        if plan.optimizer == "adam"
        else torch.optim.SGD(network.parameters(), rate, plan.momentum, weight_decay=decay / 100)
    )
    curves: dict[str, list[float]] = {"training": [], "validation": []}
    best_loss, best_epoch, best_weights = np.inf, 0, None
    for epoch in range(plan.epochs):
        network.train()
        total = 0.0
        for batch in _batches(learnt[torch.randperm(len(learnt)).numpy()], plan.batch_size):
            loss = loss_of(batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch)
        if not np.isfinite(total):
            raise EtabliError(
                f"the loss became infinite in epoch {epoch + 1}. Lower learning_rate."
            )
        curves["training"].append(total / len(learnt))
        if not len(held):
            continue

        network.eval()
        with torch.no_grad():
            losses = [loss_of(b).item() * len(b) for b in _batches(held, ROWS_SCORED_AT_ONCE)]
        curves["validation"].append(sum(losses) / len(held))
        if curves["validation"][-1] < best_loss - LEAST_GAIN:
            best_loss, best_epoch = curves["validation"][-1], epoch
            best_weights = copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= plan.patience:
            break
    if best_weights:
        network.load_state_dict(best_weights)
    network.eval()
    return {name: curve for name, curve in curves.items() if curve}


def _batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
