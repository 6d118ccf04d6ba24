"""Message-passing neural networks. This module imports PyTorch Geometric.

Graphs: Xu, Hu, Leskovec and Jegelka 2019 (GIN), with the edge features of Hu and others 2020.
Nodes: Hamilton, Ying and Leskovec 2017 (GraphSAGE), with the mean aggregator.
"""

from typing import Any

import torch
from torch import nn
from torch_geometric.nn import GINEConv, SAGEConv, global_add_pool, global_max_pool

from etabli.estimators.networks.graph_batches import Described, GraphBatch, Neighbourhood
from etabli.estimators.networks.layers import build_dense_layers

MOST_MASKS = 4_096


class Embedding(nn.Module):
    """An embedding of nodes or edges: a vector for each category, plus a linear map of numbers."""

    def __init__(self, labels: int, numbers: int, hidden: int) -> None:
        super().__init__()
        self.labels, self.numbers = nn.Embedding(labels, hidden), nn.Linear(numbers, hidden)
        # All weights start on one scale, or a single number would outweigh the categories.
        for weights in self.parameters():
            nn.init.normal_(weights, std=0.1)

    def forward(self, x: Described) -> Any:
        """Return one vector for each node or edge."""
        return self.labels(x.labels).sum(dim=1) + self.numbers(x.numbers)


class GIN(nn.Module):
    """A graph isomorphism network, which computes a vector for each graph.

    It sums over neighbours, because a sum tells multisets apart, as colour refinement (the
    Weisfeiler-Lehman test) does.
    """

    def __init__(self, shape: list[Any], hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.nodes, self.edges = (Embedding(labels, numbers, hidden) for labels, numbers in shape)
        self.layers = nn.ModuleList(
            GINEConv(build_dense_layers([hidden, hidden, hidden]), train_eps=True)
            for _ in range(layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in range(layers + 1))
        self.dropout, self.width = nn.Dropout(dropout), 3 * hidden

    def forward(self, batch: GraphBatch) -> Any:
        """Return one vector for each graph of the batch."""
        h, e = self.norms[0](self.nodes(batch.nodes)), self.edges(batch.arcs)
        for layer, norm in zip(self.layers, self.norms[1:], strict=True):
            # h(v) ← MLP((1 + ε) h(v) + Σ ReLU(h(u) + e(u, v))), over the neighbours u of v
            h = norm(h + layer(h, batch.ends, e))
        count, total = len(batch.sizes), global_add_pool(h, batch.owners, len(batch.sizes))
        # The readout joins the mean, the scaled sum and the maximum over each graph's nodes.
        mean, maximum = total / batch.sizes.clamp(min=1), global_max_pool(h, batch.owners, count)
        return self.dropout(torch.cat([mean, total / batch.usual_size, maximum], dim=1))


class TiledDropout(nn.Dropout):
    """Dropout that repeats its masks when there are very many nodes.

    Drawing a mask for every node would take a third of the training time.
    """

    def forward(self, h: Any) -> Any:
        """Apply dropout to the nodes' vectors, with at most `MOST_MASKS` different masks."""
        if not self.training or len(h) <= MOST_MASKS:
            return super().forward(h)
        masks = super().forward(h.new_ones(MOST_MASKS, h.shape[1]))
        return h * masks.repeat(-(-len(h) // MOST_MASKS), 1)[: len(h)]


class GraphSAGE(nn.Module):
    """A GraphSAGE network, which computes a node's vector from its neighbourhood."""

    def __init__(self, features: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.first, self.degree = nn.Linear(features, hidden), nn.Linear(1, hidden)
        self.layers = nn.ModuleList(SAGEConv(hidden, hidden) for _ in range(layers))
        self.dropout, self.width = TiledDropout(dropout), hidden

    def forward(self, batch: Neighbourhood) -> Any:
        """Return one vector for each node at the centre of the neighbourhood."""
        h = batch.features @ self.first.weight.T + self.first.bias + self.degree(batch.degrees)
        # The layers work from the furthest hop inwards, so each computes fewer nodes than the last.
        for layer, (ends, count) in zip(self.layers, reversed(batch.rings), strict=True):
            # h(v) ← ReLU(W₁ h(v) + W₂ mean h(u)), over a sample of the neighbours u of v
            h = self.dropout(h)
            h = layer((h, h[:count]), ends).relu()
        return self.dropout(h)


class Reader(nn.Module):
    """The whole model: graph networks, then dense layers on their vectors and other features."""

    def __init__(self, parts: list[Any], widths: list[int]) -> None:
        super().__init__()
        self.parts = nn.ModuleList(parts)
        self.head = build_dense_layers([widths[0] + sum(part.width for part in parts), *widths[1:]])

    def forward(self, batches: list[Any], other_features: Any) -> Any:
        """Return each row's outputs, from one batch per graph network and the other features."""
        vectors = [part(batch) for part, batch in zip(self.parts, batches, strict=True)]
        return self.head(torch.cat([*vectors, other_features], dim=1))
