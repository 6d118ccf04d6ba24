"""Batches of whole graphs, or of the neighbourhoods of nodes, as torch tensors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.graphs.attributes import Attributes
from etabli.data.graphs.graph import Graph, Union
from etabli.data.graphs.graph_rows import Nodes

MOST_LABELS = 20_000
MOST_DENSE_SHARE = 0.1  # Above this share of non-zero features, a dense product is quicker.


class Described(NamedTuple):
    """The attributes of nodes or of edges: category codes (`labels`) and numbers."""

    labels: Any
    numbers: Any


class GraphBatch(NamedTuple):
    """Several graphs joined into one. An arc is one direction of an edge.

    `ends` holds each arc's sender and receiver, `owners` each node's graph, and `sizes` each
    graph's number of nodes. `usual_size` is the mean size of the training graphs.
    """

    nodes: Described
    arcs: Described
    ends: Any
    owners: Any
    sizes: Any
    usual_size: float


class Neighbourhood(NamedTuple):
    """The nodes within some hops of a batch's rows, with the edges of each hop."""

    features: Any
    degrees: Any
    # For each hop, starting from the batch's rows: the edges, and the number of receiving nodes.
    rings: list[tuple[Any, int]]


def _concatenate_ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(start, start + count)` for each start and count."""
    return np.asarray(
        np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
    )


def _to_index_tensor(values: np.ndarray, template: Any) -> Any:
    """Convert the values to an int64 tensor on the template's device."""
    import torch

    return torch.from_numpy(values.astype(np.int64, copy=False)).to(template.device)


class Vocabulary:
    """The node and edge attributes, and the mean size, of one column's training graphs."""

    def __init__(self, graphs: list[Graph]) -> None:
        union = Union(graphs)
        self.nodes, self.edges = (
            Attributes(table, MOST_LABELS) for table in (union.nodes, union.edges)
        )
        self.usual_size = max(float(union.sizes.mean()), 1.0)

    @property
    def shape(self) -> list[tuple[int, int]]:
        """The number of category codes and of numeric features, for nodes and then for edges.

        Each has one extra numeric feature: the degree of a node, and the direction of an edge.
        """
        nodes_and_edges = self.nodes, self.edges
        return [
            (int(_compute_code_offsets(attributes)[-1]) + 1, len(attributes.scales) + 1)
            for attributes in nodes_and_edges
        ]


def _compute_code_offsets(attributes: Attributes) -> np.ndarray:
    """Return the first code of each categorical attribute, and then the total number of codes."""
    return np.cumsum([0, *(len(known) + 2 for known in attributes.labels.values())])


def _encode_attributes(
    attributes: Attributes, table: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Return the category codes and the standardised numbers of a table of nodes or edges."""
    codes = attributes.codes(table).to_numpy(int) + _compute_code_offsets(attributes)[:-1]
    return codes, attributes.standardised(table)


class Graphs:
    """The graphs of one column, encoded once so that batches are quick to make."""

    def __init__(self, graphs: list[Graph], vocabulary: Vocabulary) -> None:
        self.union = union = Union(graphs)
        self.usual_size = vocabulary.usual_size
        self.labels, numbers = _encode_attributes(vocabulary.nodes, union.nodes)
        self.numbers = np.column_stack([numbers, np.log1p(union.degrees) - 1])
        labels, numbers = (
            np.tile(array, (2, 1)) for array in _encode_attributes(vocabulary.edges, union.edges)
        )
        self.arc_labels, self.arc_numbers = labels, np.column_stack([numbers, union.is_backward])
        self.starts = union.sizes.cumsum() - union.sizes
        self.edge_starts = union.edge_counts.cumsum() - union.edge_counts
        self.costs = union.sizes + 2 * union.edge_counts

    def batch(self, rows: np.ndarray, template: Any, rng: Any) -> GraphBatch:
        """Return the graphs of these rows as one batch of tensors. `rng` is not used."""
        union, sizes, counts = self.union, self.union.sizes[rows], self.union.edge_counts[rows]
        nodes, edges = (
            _concatenate_ranges(self.starts[rows], sizes),
            _concatenate_ranges(self.edge_starts[rows], counts),
        )
        arcs = np.append(edges, edges + len(union.ends))
        index_shifts = np.tile(np.repeat(sizes.cumsum() - sizes - self.starts[rows], counts), 2)
        return GraphBatch(
            Described(
                _to_index_tensor(self.labels[nodes], template),
                template.new_tensor(self.numbers[nodes]),
            ),
            Described(
                _to_index_tensor(self.arc_labels[arcs], template),
                template.new_tensor(self.arc_numbers[arcs]),
            ),
            _to_index_tensor(
                np.stack([union.senders[arcs], union.receivers[arcs]]) + index_shifts, template
            ),
            _to_index_tensor(np.repeat(np.arange(len(rows)), sizes), template),
            template.new_tensor(sizes[:, None]),
            self.usual_size,
        )


@dataclass
class Neighbourhoods:
    """The neighbourhoods of rows that are nodes of one graph, from which batches are made.

    In `features`, the rows come before the graph's nodes. A row keeps its own features (`own`), and
    it receives messages but sends none.
    """

    nodes: Nodes
    own: Any
    scaling: tuple[np.ndarray, np.ndarray]
    layers: int
    most: int  # The maximum number of a node's neighbours that are sampled during training.

    def __post_init__(self) -> None:
        graph, row_nodes = self.nodes.network, self.nodes.places
        self.reached = graph.within(row_nodes, self.layers)
        parts = self.own, self.nodes.features_of(graph, self.reached)
        means, scales = self.scaling
        if sparse.issparse(self.own) or (self.own != 0).mean() < MOST_DENSE_SHARE:
            self.features = sparse.vstack(list(map(sparse.csr_array, parts)), "csr")
            self.features = sparse.csr_array(self.features @ sparse.diags_array(1 / scales))
        else:
            self.features = (np.vstack(parts) - means) / scales
        self.places = np.append(row_nodes, self.reached)
        self.row_of = np.zeros(len(graph.nodes), int)
        self.row_of[self.reached] = len(row_nodes) + np.arange(len(self.reached))
        self.degrees = graph.degrees[self.places]
        self.costs = 1 + np.minimum(self.degrees[: len(row_nodes)], self.most) * self.most

    def batch(self, rows: np.ndarray, template: Any, rng: Any) -> Neighbourhood:
        """Return the neighbourhood of these rows, with up to `most` neighbours sampled per node.

        If `rng` is None, all neighbours are used, so that a prediction is always the same.
        """
        edges, rings = self.nodes.network.edges, []
        for _ in range(self.layers):
            degrees = self.degrees[rows]
            counts = np.minimum(degrees, self.most) if rng else degrees
            receivers, offsets = (
                np.repeat(np.arange(len(rows)), counts),
                _concatenate_ranges(0 * counts, counts),
            )
            is_drawn = (counts < degrees)[receivers]
            offsets[is_drawn] = rng.randint(degrees[receivers[is_drawn]]) if rng else 0
            senders = self.row_of[
                edges.indices[edges.indptr[self.places[rows]][receivers] + offsets]
            ]
            codes, reached = pd.factorize(np.append(rows, senders))
            rings.append(
                (_to_index_tensor(np.stack([codes[len(rows) :], receivers]), template), len(rows))
            )
            rows = reached
        degrees = template.new_tensor(np.log1p(self.degrees[rows, None]) - 1)
        return Neighbourhood(to_tensor(self.features[rows], template), degrees, rings)


def to_tensor(matrix: Any, template: Any) -> Any:
    """Convert a dense or sparse matrix to a tensor with the template's dtype and device."""
    import torch

    if not sparse.issparse(matrix):
        return template.new_tensor(matrix)
    matrix = matrix.tocoo()
    coordinates, values = (
        _to_index_tensor(np.stack(matrix.coords), template),
        template.new_tensor(matrix.data),
    )
    return torch.sparse_coo_tensor(coordinates, values, matrix.shape, check_invariants=False)
