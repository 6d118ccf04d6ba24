"""Rows of one-hot runs and pixels, as a generator makes them. Importing this imports torch."""

import numpy as np
import torch

from etabli.data.encoders.codec import FULL

MOST_PAIRED_COLUMNS = 500
ROWS_AT_ONCE = 2_000


class RowLayout:
    def __init__(self, runs: list[tuple[str, int]], device: torch.device) -> None:
        widths = torch.tensor([width for _, width in runs])
        self.device, self.count = device, len(runs)
        self.run = torch.arange(len(runs)).repeat_interleave(widths).to(device)
        self.is_pixel = torch.tensor([kind == "pixels" for kind, _ in runs]).to(device)[self.run]
        self.one_hot = torch.nonzero(~self.is_pixel)[:, 0]
        self.variables = sum(kind != "pixels" for kind, _ in runs)

    def tensor(self, rows: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(rows.astype(np.float32) / FULL).to(self.device)

    def logits(self, probabilities: torch.Tensor) -> torch.Tensor:
        probabilities = probabilities.clamp(1e-4, 1 - 1e-4)
        return torch.where(self.is_pixel, probabilities.logit(), probabilities.log())

    def probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        """A softmax over each one-hot run, and a sigmoid of each pixel."""
        odds = logits.exp()
        sums = odds.new_zeros(len(odds), self.count).index_add(1, self.run, odds)
        return odds / torch.where(self.is_pixel, 1 + odds, sums.index_select(1, self.run))

    def drawn(self, probabilities: torch.Tensor) -> torch.Tensor:
        """Each run sums to 1, so the k-th run covers k to k + 1 of the running sum."""
        rows = probabilities * self.is_pixel
        if not self.variables:
            return rows
        points = torch.rand(len(rows), self.variables).double() + torch.arange(self.variables)
        ends = probabilities[:, self.one_hot].double().cumsum(1)
        indices = torch.searchsorted(ends, points.to(self.device)).clamp(max=len(self.one_hot) - 1)
        return rows.scatter_(1, self.one_hot[indices], 1.0)


class MomentGap:
    """How far a batch's means and covariances are from the real rows'. Rare columns weigh more."""

    def __init__(self, rows: np.ndarray, layout: RowLayout) -> None:
        self.mean = layout.tensor(rows.mean(axis=0))
        self.scale, self.runs = (self.mean + 0.01).rsqrt(), layout.count
        order = torch.rand(len(self.mean)).to(layout.device) + layout.is_pixel  # categories first
        self.paired = order.argsort()[:MOST_PAIRED_COLUMNS]
        # Within a run, the probabilities say nothing of how its drawn columns vary together.
        self.counts = (layout.run[self.paired, None] != layout.run) | layout.is_pixel
        starts = range(0, len(rows), ROWS_AT_ONCE)
        parts = (self._centred(layout.tensor(rows[s : s + ROWS_AT_ONCE])) for s in starts)
        self.covariance = sum(part[:, self.paired].T @ part for part in parts) / len(rows)
        # So that the gap starts near the same size, however many columns vary together.
        self.weight = 1 / max(float((self.covariance * self.counts).square().sum()) / 20, 1)

    def _centred(self, rows: torch.Tensor) -> torch.Tensor:
        return (rows - self.mean) * self.scale

    def __call__(self, probabilities: torch.Tensor) -> torch.Tensor:
        """The product of two halves' errors: a square would also punish the batch's variety."""
        halves = self._centred(probabilities).chunk(2)
        first, second = (one[:, self.paired].T @ one / len(one) - self.covariance for one in halves)
        means = halves[0].mean(0) @ halves[1].mean(0)
        return self.weight * ((first * second * self.counts).sum() / 2 + self.runs * means)
