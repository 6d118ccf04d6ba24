"""Tensor operations on a GAN's rows of one-hot blocks and pixels. This module imports torch."""

import numpy as np
import torch

from etabli.data.encoders.codec import FULL

MOST_PAIRED_COLUMNS = 500
ROWS_AT_ONCE = 2_000


class RowLayout:
    """The division of a row into blocks ("runs") of one-hot columns or of pixels."""

    def __init__(self, runs: list[tuple[str, int]], device: torch.device) -> None:
        widths = torch.tensor([width for _, width in runs])
        self.device, self.count = device, len(runs)
        self.run = torch.arange(len(runs)).repeat_interleave(widths).to(device)
        self.is_pixel = torch.tensor([kind == "pixels" for kind, _ in runs]).to(device)[self.run]
        self.one_hot = torch.nonzero(~self.is_pixel)[:, 0]
        self.variables = sum(kind != "pixels" for kind, _ in runs)

    def tensor(self, rows: np.ndarray) -> torch.Tensor:
        """Convert rows of bytes to a tensor of values from 0 to 1."""
        return torch.from_numpy(rows.astype(np.float32) / FULL).to(self.device)

    def logits(self, probabilities: torch.Tensor) -> torch.Tensor:
        """Return logits that give these probabilities, after clipping them away from 0 and 1."""
        probabilities = probabilities.clamp(1e-4, 1 - 1e-4)
        return torch.where(self.is_pixel, probabilities.logit(), probabilities.log())

    def probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        """Apply a softmax to each one-hot block, and a sigmoid to each pixel."""
        odds = logits.exp()
        sums = odds.new_zeros(len(odds), self.count).index_add(1, self.run, odds)
        return odds / torch.where(self.is_pixel, 1 + odds, sums.index_select(1, self.run))

    def drawn(self, probabilities: torch.Tensor) -> torch.Tensor:
        """Sample one category in each one-hot block, and leave the pixels as they are.

        Each block sums to 1, so block k covers the range from k to k + 1 of the cumulative sum.
        """
        rows = probabilities * self.is_pixel
        if not self.variables:
            return rows
        points = torch.rand(len(rows), self.variables).double() + torch.arange(self.variables)
        ends = probabilities[:, self.one_hot].double().cumsum(1)
        indices = torch.searchsorted(ends, points.to(self.device)).clamp(max=len(self.one_hot) - 1)
        return rows.scatter_(1, self.one_hot[indices], 1.0)


class MomentGap:
    """A loss for how far a batch's means and covariances are from those of the real rows.

    Rare columns have more weight.
    """

    def __init__(self, rows: np.ndarray, layout: RowLayout) -> None:
        self.mean = layout.tensor(rows.mean(axis=0))
        self.scale, self.runs = (self.mean + 0.01).rsqrt(), layout.count
        # The columns whose covariances are matched are chosen at random, with categories first.
        order = torch.rand(len(self.mean)).to(layout.device) + layout.is_pixel
        self.paired = order.argsort()[:MOST_PAIRED_COLUMNS]
        # Pairs in one one-hot block are skipped: probabilities do not show how its samples covary.
        self.counts = (layout.run[self.paired, None] != layout.run) | layout.is_pixel
        starts = range(0, len(rows), ROWS_AT_ONCE)
        parts = (self._centre_and_scale(layout.tensor(rows[s : s + ROWS_AT_ONCE])) for s in starts)
        self.covariance = sum(part[:, self.paired].T @ part for part in parts) / len(rows)
        # This makes the loss start at a similar size, however many columns are correlated.
        self.weight = 1 / max(float((self.covariance * self.counts).square().sum()) / 20, 1)

    def _centre_and_scale(self, rows: torch.Tensor) -> torch.Tensor:
        """Subtract the real rows' means, and scale the columns so that rare ones count more."""
        return (rows - self.mean) * self.scale

    def __call__(self, probabilities: torch.Tensor) -> torch.Tensor:
        """Return the loss, as the product of the errors of the batch's two halves.

        The squared error of the whole batch would also penalise variety within the batch.
        """
        halves = self._centre_and_scale(probabilities).chunk(2)
        first, second = (
            half[:, self.paired].T @ half / len(half) - self.covariance for half in halves
        )
        means = halves[0].mean(0) @ halves[1].mean(0)
        return self.weight * ((first * second * self.counts).sum() / 2 + self.runs * means)
