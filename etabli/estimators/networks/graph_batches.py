"""Some rows' graphs, or some nodes' neighbourhoods, as tensors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.graphs.attributes import Attributes
from etabli.data.graphs.graph import Graph, Union
from etabli.data.graphs.graph_rows import Nodes

MOST_LABELS = 20_000
MOST_DENSE_SHARE = 0.1  # of features that are not 0, above which a dense product is quicker


class Described(NamedTuple):
    labels: Any
    numbers: Any


class GraphBatch(NamedTuple):
    nodes: Described
    arcs: Described
    ends: Any
    owners: Any
    sizes: Any
    usual_size: float


class Neighbourhood(NamedTuple):
    features: Any
    degrees: Any
    rings: list[tuple[Any, int]]  # from the inside out: the edges, and how many nodes they lead to


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The indices of several runs, one after another."""
    return np.asarray(
        np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
    )


def _indices(values: np.ndarray, like: Any) -> Any:
    import torch

    return torch.from_numpy(values.astype(np.int64, copy=False)).to(like.device)


class Vocabulary:
    """What the training graphs of one column showed."""

    def __init__(self, graphs: list[Graph]) -> None:
        union = Union(graphs)
        self.nodes, self.edges = (
            Attributes(one, MOST_LABELS) for one in (union.nodes, union.edges)
        )
        self.usual_size = max(float(union.sizes.mean()), 1.0)

    @property
    def shape(self) -> list[tuple[int, int]]:
        """For nodes and then edges, how many labels and numbers. Each has one number of ours."""
        both = self.nodes, self.edges
        return [(int(_offsets(one)[-1]) + 1, len(one.scales) + 1) for one in both]


def _offsets(attributes: Attributes) -> np.ndarray:
    return np.cumsum([0, *(len(known) + 2 for known in attributes.labels.values())])


def _described(attributes: Attributes, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    codes = attributes.codes(table).to_numpy(int) + _offsets(attributes)[:-1]
    return codes, attributes.standardised(table)


class Graphs:
    """One column's, encoded once."""

    def __init__(self, graphs: list[Graph], vocabulary: Vocabulary) -> None:
        self.union = union = Union(graphs)
        self.usual_size = vocabulary.usual_size
        self.labels, numbers = _described(vocabulary.nodes, union.nodes)
        self.numbers = np.column_stack([numbers, np.log1p(union.degrees) - 1])
        labels, numbers = (
            np.tile(one, (2, 1)) for one in _described(vocabulary.edges, union.edges)
        )
        self.arc_labels, self.arc_numbers = labels, np.column_stack([numbers, union.is_backward])
        self.starts = union.sizes.cumsum() - union.sizes
        self.edge_starts = union.edge_counts.cumsum() - union.edge_counts
        self.costs = union.sizes + 2 * union.edge_counts

    def batch(self, rows: np.ndarray, like: Any, rng: Any) -> GraphBatch:
        union, sizes, counts = self.union, self.union.sizes[rows], self.union.edge_counts[rows]
        nodes, edges = _ranges(self.starts[rows], sizes), _ranges(self.edge_starts[rows], counts)
        arcs = np.append(edges, edges + len(union.ends))
        moves = np.tile(np.repeat(sizes.cumsum() - sizes - self.starts[rows], counts), 2)
        return GraphBatch(
            Described(_indices(self.labels[nodes], like), like.new_tensor(self.numbers[nodes])),
            Described(
                _indices(self.arc_labels[arcs], like), like.new_tensor(self.arc_numbers[arcs])
            ),
            _indices(np.stack([union.senders[arcs], union.receivers[arcs]]) + moves, like),
            _indices(np.repeat(np.arange(len(rows)), sizes), like),
            like.new_tensor(sizes[:, None]),
            self.usual_size,
        )


@dataclass
class Neighbourhoods:
    """The rows stand before the network's nodes, and only listen: their features are their own."""

    nodes: Nodes
    own: Any
    scaling: tuple[np.ndarray, np.ndarray]
    layers: int
    most: int  # neighbours of a node, while learning

    def __post_init__(self) -> None:
        network, places = self.nodes.network, self.nodes.places
        self.reached = network.within(places, self.layers)
        parts = self.own, self.nodes.features_of(network, self.reached)
        means, scales = self.scaling
        if sparse.issparse(self.own) or (self.own != 0).mean() < MOST_DENSE_SHARE:
            self.features = sparse.vstack(list(map(sparse.csr_array, parts)), "csr")
            self.features = sparse.csr_array(self.features @ sparse.diags_array(1 / scales))
        else:
            self.features = (np.vstack(parts) - means) / scales
        self.places = np.append(places, self.reached)
        self.row_of = np.zeros(len(network.nodes), int)
        self.row_of[self.reached] = len(places) + np.arange(len(self.reached))
        self.degrees = network.degrees[self.places]
        self.costs = 1 + np.minimum(self.degrees[: len(places)], self.most) * self.most

    def batch(self, rows: np.ndarray, like: Any, rng: Any) -> Neighbourhood:
        """With no `rng`, every neighbour is heard, so that an answer is always the same."""
        edges, rings = self.nodes.network.edges, []
        for _ in range(self.layers):
            degrees = self.degrees[rows]
            counts = np.minimum(degrees, self.most) if rng else degrees
            listeners, which = np.repeat(np.arange(len(rows)), counts), _ranges(0 * counts, counts)
            is_drawn = (counts < degrees)[listeners]
            which[is_drawn] = rng.randint(degrees[listeners[is_drawn]]) if rng else 0
            heard = self.row_of[edges.indices[edges.indptr[self.places[rows]][listeners] + which]]
            codes, wider = pd.factorize(np.append(rows, heard))
            rings.append((_indices(np.stack([codes[len(rows) :], listeners]), like), len(rows)))
            rows = wider
        degrees = like.new_tensor(np.log1p(self.degrees[rows, None]) - 1)
        return Neighbourhood(tensor_of(self.features[rows], like), degrees, rings)


def tensor_of(matrix: Any, like: Any) -> Any:
    import torch

    if not sparse.issparse(matrix):
        return like.new_tensor(matrix)
    matrix = matrix.tocoo()
    places, values = _indices(np.stack(matrix.coords), like), like.new_tensor(matrix.data)
    return torch.sparse_coo_tensor(places, values, matrix.shape, check_invariants=False)
