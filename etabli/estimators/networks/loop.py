"""The one training loop: seeded minibatches, with early stopping on held-out rows."""

import copy
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.estimators.inner_splits import Sides
from etabli.estimators.networks.adamw import AdamW

ROWS_SCORED_AT_ONCE = 512
WARM_UP = 0.05
LEAST_GAIN = 1e-4
AVERAGED_STEPS, FIRST_STEPS = 25, 10

# From row numbers to their mean loss, or to several named losses that are lowered together.
BatchLoss = Callable[[np.ndarray], Any]


@dataclass
class Schedule:
    optimizer: str
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    patience: int
    momentum: float = 0.9
    betas: tuple[float, float] = (0.9, 0.999)
    anneal: bool = False  # warm the rate up, then lower it to nothing along a cosine
    averaging: bool = False  # score and keep a running mean of the weights


def schedule_of(estimator: Any, rows: int, averaging: bool = False) -> Schedule:
    """An estimator's own parameters, with those that it leaves open fitted to the data's size."""
    batch_size = estimator.batch_size or int(np.clip(rows // (16 if averaging else 32), 32, 512))
    # Small data makes short epochs, and takes more of them to show that progress has ended.
    patience = estimator.patience or int(np.clip(20_000 // rows, 5, 20))
    rate, decay = estimator.learning_rate, estimator.weight_decay
    plan = Schedule(estimator.optimizer, rate, decay, batch_size, estimator.epochs, patience)
    return replace(plan, betas=(0.9, 0.95), averaging=True) if averaging else plan


def annealed_schedule_of(estimator: Any, rows: int) -> Schedule:
    batch_size = estimator.batch_size or int(np.clip(rows // 32, 16, 128))
    epochs = estimator.epochs or int(np.clip(100_000 // rows, 15, 40))
    # The best epochs are the last, when the rate is low, so stopping early is the exception.
    patience = estimator.patience or epochs // 2 + 1
    rate, decay = estimator.learning_rate, estimator.weight_decay
    return Schedule(estimator.optimizer, rate, decay, batch_size, epochs, patience, anneal=True)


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
        with torch.random.fork_rng(devices=[]), _deterministic_kernels():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _deterministic_kernels() -> Iterator[None]:
    """A CPU's are so already, and asking costs a slow import. One that has none warns."""
    if not torch.cuda.is_available():
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    is_on = torch.are_deterministic_algorithms_enabled()
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=only_warns or not is_on)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
            yield
    finally:
        torch.use_deterministic_algorithms(is_on, warn_only=only_warns)


def train_and_stop_early(
    network: nn.Module, loss_of: BatchLoss, sides: Sides, plan: Schedule, times: Any
) -> dict[str, list[float]]:
    """Held out by time, rows are too telling to leave unlearned: start again with them."""
    if times is None or not len(sides[1]):
        return train(network, loss_of, *sides, plan)
    untrained = copy.deepcopy(network.state_dict())
    curves = train(network, loss_of, *sides, plan)
    network.load_state_dict(untrained)
    shorter = replace(plan, epochs=int(np.argmin(curves["validation"])) + 1)
    train(network, loss_of, np.arange(len(times)), np.arange(0), shorter)
    return curves


def train(
    network: nn.Module,
    loss_of: BatchLoss,
    train_rows: np.ndarray,
    validation_rows: np.ndarray,
    plan: Schedule,
) -> dict[str, list[float]]:
    """Leave the network at its best epoch, and return both loss curves."""
    rate, decay = plan.learning_rate, plan.weight_decay
    # SGD adds the decay to the gradient, where momentum and a higher rate multiply it.
    optimizer: Any = (
        AdamW(network.parameters(), rate, plan.betas, decay)
        if plan.optimizer == "adam"
        else torch.optim.SGD(network.parameters(), rate, plan.momentum, weight_decay=decay / 100)
    )
    curves: dict[str, list[float]] = defaultdict(list)
    best_loss, best_epoch, best_weights = np.inf, 0, None
    mean = _RunningMean(network) if plan.averaging else None
    for epoch in progress(range(plan.epochs), plan.epochs, "Epochs"):
        network.train()
        totals: dict[str, float] = defaultdict(float)
        batches = _batches(train_rows[torch.randperm(len(train_rows)).numpy()], plan.batch_size)
        for step, batch in enumerate(batches, 1):
            if plan.anneal:
                done = (epoch + step / len(batches)) / plan.epochs
                optimizer.param_groups[0]["lr"] = (
                    rate * min(done / WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2
                )
            losses = loss_of(batch)
            losses = losses if isinstance(losses, dict) else {"training": losses}
            optimizer.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            optimizer.step()
            if mean:
                mean.follow()
            for name, loss in losses.items():
                totals[name] += loss.item() * len(batch)
        for name, total in totals.items():
            if not np.isfinite(total):
                raise EtabliError(
                    f"the loss became infinite in epoch {epoch + 1}. Lower learning_rate."
                )
            curves[name].append(total / len(train_rows))
        if not len(validation_rows):
            continue

        network.eval()
        with torch.no_grad(), mean.in_place() if mean else nullcontext():
            sums = [
                loss_of(b).item() * len(b) for b in _batches(validation_rows, ROWS_SCORED_AT_ONCE)
            ]
            curves["validation"].append(sum(sums) / len(validation_rows))
            if curves["validation"][-1] < best_loss - LEAST_GAIN:
                best_loss, best_epoch = curves["validation"][-1], epoch
                best_weights = copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= plan.patience:
                break
    if mean:
        mean.swap()
    if best_weights:
        network.load_state_dict(best_weights)
    network.eval()
    return dict(curves)


class _RunningMean:
    """Of a network's weights. The first steps count for more, so that the start is forgotten."""

    def __init__(self, network: nn.Module) -> None:
        self.pairs = [(one.detach().clone(), one.detach()) for one in network.parameters()]
        self.steps = 0

    def follow(self) -> None:
        share = max(FIRST_STEPS / (FIRST_STEPS + self.steps), 1 / AVERAGED_STEPS)
        for mean, weight in self.pairs:
            mean.lerp_(weight, share)
        self.steps += 1

    def swap(self) -> None:
        for mean, weight in self.pairs:
            kept = weight.clone()
            weight.copy_(mean)
            mean.copy_(kept)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        self.swap()
        yield
        self.swap()


def _batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Of even sizes: a last batch of one row would be a wild step, and breaks batch norm."""
    return np.array_split(rows, -(-len(rows) // size))
