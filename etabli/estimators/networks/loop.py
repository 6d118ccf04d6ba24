"""The shared training loop: seeded minibatches, with early stopping on held-out rows."""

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

# A function from row indices to their mean loss, or to a dict of losses whose sum is minimised.
BatchLoss = Callable[[np.ndarray], Any]


@dataclass
class Schedule:
    """The hyperparameters of one run of the training loop."""

    optimizer: str
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    patience: int
    momentum: float = 0.9
    betas: tuple[float, float] = (0.9, 0.999)
    anneal: bool = False  # Whether the learning rate warms up, then falls to 0 along a cosine.
    averaging: bool = False  # Whether a moving average of the weights is validated and kept.
    block_rows: int | None = None  # For rows on disk, the size of the blocks that are read whole.


def build_schedule(estimator: Any, rows: int, averaging: bool = False) -> Schedule:
    """Return the estimator's training schedule, with unset values chosen from the row count."""
    batch_size = estimator.batch_size or int(np.clip(rows // (16 if averaging else 32), 32, 512))
    # Small data makes short epochs, and takes more of them to show that progress has ended.
    patience = estimator.patience or int(np.clip(20_000 // rows, 5, 20))
    rate, decay = estimator.learning_rate, estimator.weight_decay
    schedule = Schedule(estimator.optimizer, rate, decay, batch_size, estimator.epochs, patience)
    return replace(schedule, betas=(0.9, 0.95), averaging=True) if averaging else schedule


def build_annealed_schedule(estimator: Any, rows: int) -> Schedule:
    """Return the estimator's training schedule with cosine annealing of the learning rate.

    Unset values are chosen from the number of rows.
    """
    batch_size = estimator.batch_size or int(np.clip(rows // 32, 16, 128))
    epochs = estimator.epochs or int(np.clip(100_000 // rows, 15, 40))
    # The best epochs are the last, when the rate is low, so stopping early is the exception.
    patience = estimator.patience or epochs // 2 + 1
    rate, decay = estimator.learning_rate, estimator.weight_decay
    return Schedule(estimator.optimizer, rate, decay, batch_size, epochs, patience, anneal=True)


def find_device(name: str) -> torch.device:
    """Return the torch device for "cpu", "cuda" or "auto". Refuse "cuda" if there is no GPU."""
    if name == "cuda" and not torch.cuda.is_available():
        raise EtabliError("compute.device: torch finds no CUDA device. Set it to auto or cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(seed: int, threads: int = 1) -> Iterator[None]:
    """Fix torch's seed, threads and kernels inside the block, and restore the settings after it."""
    previous_threads = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]), _use_deterministic_kernels():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(previous_threads)


@contextmanager
def _use_deterministic_kernels() -> Iterator[None]:
    """Make CUDA use deterministic kernels inside the block. An operation that has none warns.

    Without CUDA this does nothing: CPU kernels are already deterministic, and the request would
    cause a slow import.
    """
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
    network: nn.Module, compute_loss: BatchLoss, split: Sides, schedule: Schedule, times: Any
) -> dict[str, list[float]]:
    """Train the network with early stopping, and return the loss curves.

    If the split is by time, the latest rows are too informative to leave out. The network is then
    trained again from the start on all the rows, for the best number of epochs.
    """
    if times is None or not len(split[1]):
        return train(network, compute_loss, *split, schedule)
    untrained = copy.deepcopy(network.state_dict())
    curves = train(network, compute_loss, *split, schedule)
    network.load_state_dict(untrained)
    shorter = replace(schedule, epochs=int(np.argmin(curves["validation"])) + 1)
    train(network, compute_loss, np.arange(len(times)), np.arange(0), shorter)
    return curves


def train(
    network: nn.Module,
    compute_loss: BatchLoss,
    train_rows: np.ndarray,
    validation_rows: np.ndarray,
    schedule: Schedule,
) -> dict[str, list[float]]:
    """Train the network in place, and return the loss of each epoch for each named curve.

    With validation rows, training stops early and the weights of the best epoch are restored. A
    training loss that is not finite raises EtabliError.
    """
    rate, decay = schedule.learning_rate, schedule.weight_decay
    # SGD adds the decay to the gradient, where momentum and a higher rate multiply it.
    optimizer: Any = (
        AdamW(network.parameters(), rate, schedule.betas, decay)
        if schedule.optimizer == "adam"
        else torch.optim.SGD(
            network.parameters(), rate, schedule.momentum, weight_decay=decay / 100
        )
    )
    curves: dict[str, list[float]] = defaultdict(list)
    best_loss, best_epoch, best_weights = np.inf, 0, None
    average = _RunningMean(network) if schedule.averaging else None
    for epoch in progress(range(schedule.epochs), schedule.epochs, "Epochs"):
        network.train()
        totals: dict[str, float] = defaultdict(float)
        batches = _split_into_batches(
            _shuffle(train_rows, schedule.block_rows), schedule.batch_size
        )
        for step, batch in enumerate(batches, 1):
            if schedule.anneal:
                share_done = (epoch + step / len(batches)) / schedule.epochs
                optimizer.param_groups[0]["lr"] = (
                    rate * min(share_done / WARM_UP, 1) * (1 + np.cos(np.pi * share_done)) / 2
                )
            losses = compute_loss(batch)
            losses = losses if isinstance(losses, dict) else {"training": losses}
            optimizer.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            optimizer.step()
            if average:
                average.follow()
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
        with torch.no_grad(), average.in_place() if average else nullcontext():
            sums = [
                compute_loss(rows).item() * len(rows)
                for rows in _split_into_batches(validation_rows, ROWS_SCORED_AT_ONCE)
            ]
            curves["validation"].append(sum(sums) / len(validation_rows))
            if curves["validation"][-1] < best_loss - LEAST_GAIN:
                best_loss, best_epoch = curves["validation"][-1], epoch
                best_weights = copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= schedule.patience:
                break
    if average:
        average.swap()
    if best_weights:
        network.load_state_dict(best_weights)
    network.eval()
    return dict(curves)


def _shuffle(rows: np.ndarray, block_rows: int | None) -> np.ndarray:
    """Return the rows in random order. With `block_rows`, one block's rows follow each other."""
    if not block_rows:
        return np.asarray(rows[torch.randperm(len(rows)).numpy()])
    blocks = np.split(rows, np.searchsorted(rows, np.arange(block_rows, rows[-1] + 1, block_rows)))
    return np.concatenate([_shuffle(blocks[n], None) for n in torch.randperm(len(blocks)).tolist()])


class _RunningMean:
    """An exponential moving average of a network's weights.

    It moves faster during the first steps, so that the initial weights are soon forgotten.
    """

    def __init__(self, network: nn.Module) -> None:
        self.pairs = [(weight.detach().clone(), weight.detach()) for weight in network.parameters()]
        self.steps = 0

    def follow(self) -> None:
        """Move the average towards the network's current weights."""
        share = max(FIRST_STEPS / (FIRST_STEPS + self.steps), 1 / AVERAGED_STEPS)
        for mean, weight in self.pairs:
            mean.lerp_(weight, share)
        self.steps += 1

    def swap(self) -> None:
        """Exchange the network's weights with the average."""
        for mean, weight in self.pairs:
            kept = weight.clone()
            weight.copy_(mean)
            mean.copy_(kept)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Give the network the averaged weights inside the block."""
        self.swap()
        yield
        self.swap()


def _split_into_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Split the rows into nearly equal batches of at most `size` rows.

    A last batch with only one row would give a very noisy step, and would break batch
    normalisation.
    """
    return np.array_split(rows, -(-len(rows) // size))
