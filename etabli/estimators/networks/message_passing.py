"""Networks that pass messages. Importing this imports PyTorch Geometric.

Graphs: Xu, Hu, Leskovec and Jegelka 2019 (GIN), with the edge features of Hu and others 2020.
Nodes: Hamilton, Ying and Leskovec 2017 (GraphSAGE), with the mean aggregator.
"""

from typing import Any

import torch
from torch import nn
from torch_geometric.nn import GINEConv, SAGEConv, global_add_pool, global_max_pool

from etabli.estimators.networks.graph_batches import Described, GraphBatch, Neighbourhood
from etabli.estimators.networks.layers import dense_layers

MOST_MASKS = 4_096


class Embedding(nn.Module):
    """Of nodes or of edges: a vector for each label, and a line through the numbers."""

    def __init__(self, labels: int, numbers: int, hidden: int) -> None:
        super().__init__()
        self.labels, self.numbers = nn.Embedding(labels, hidden), nn.Linear(numbers, hidden)
        for weights in self.parameters():  # of one size, or a lone number would drown the labels
            nn.init.normal_(weights, std=0.1)

    def forward(self, x: Described) -> Any:
        return self.labels(x.labels).sum(dim=1) + self.numbers(x.numbers)


class GIN(nn.Module):
    """A vector for each graph. A sum tells multisets apart, as colour refinement does."""

    def __init__(self, shape: list[Any], hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.nodes, self.edges = (Embedding(labels, numbers, hidden) for labels, numbers in shape)
        self.layers = nn.ModuleList(
            GINEConv(dense_layers([hidden, hidden, hidden]), train_eps=True) for _ in range(layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in range(layers + 1))
        self.dropout, self.width = nn.Dropout(dropout), 3 * hidden

    def forward(self, batch: GraphBatch) -> Any:
        h, e = self.norms[0](self.nodes(batch.nodes)), self.edges(batch.arcs)
        for layer, norm in zip(self.layers, self.norms[1:], strict=True):
            # h(v) ← MLP((1 + ε) h(v) + Σ ReLU(h(u) + e(u, v))), over the neighbours u of v
            h = norm(h + layer(h, batch.ends, e))
        count, total = len(batch.sizes), global_add_pool(h, batch.owners, len(batch.sizes))
        # The readout: what a typical node is, how much there is of it, and what stands out.
        mean, most = total / batch.sizes.clamp(min=1), global_max_pool(h, batch.owners, count)
        return self.dropout(torch.cat([mean, total / batch.usual_size, most], dim=1))


class TiledDropout(nn.Dropout):
    """Among very many nodes the masks repeat, since drawing them would take a third of the time."""

    def forward(self, h: Any) -> Any:
        if not self.training or len(h) <= MOST_MASKS:
            return super().forward(h)
        masks = super().forward(h.new_ones(MOST_MASKS, h.shape[1]))
        return h * masks.repeat(-(-len(h) // MOST_MASKS), 1)[: len(h)]


class GraphSAGE(nn.Module):
    """A vector for each node that is asked about."""

    def __init__(self, features: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.first, self.degree = nn.Linear(features, hidden), nn.Linear(1, hidden)
        self.layers = nn.ModuleList(SAGEConv(hidden, hidden) for _ in range(layers))
        self.dropout, self.width = TiledDropout(dropout), hidden

    def forward(self, batch: Neighbourhood) -> Any:
        h = batch.features @ self.first.weight.T + self.first.bias + self.degree(batch.degrees)
        # From the outermost ring inward: each layer answers for fewer nodes than the last.
        for layer, (ends, count) in zip(self.layers, reversed(batch.rings), strict=True):
            # h(v) ← ReLU(W₁ h(v) + W₂ mean h(u)), over a sample of the neighbours u of v
            h = self.dropout(h)
            h = layer((h, h[:count]), ends).relu()
        return self.dropout(h)


class Reader(nn.Module):
    """The vectors of a row's graphs, and its other columns, to its outputs."""

    def __init__(self, parts: list[Any], widths: list[int]) -> None:
        super().__init__()
        self.parts = nn.ModuleList(parts)
        self.head = dense_layers([widths[0] + sum(one.width for one in parts), *widths[1:]])

    def forward(self, batches: list[Any], others: Any) -> Any:
        vectors = [part(batch) for part, batch in zip(self.parts, batches, strict=True)]
        return self.head(torch.cat([*vectors, others], dim=1))
