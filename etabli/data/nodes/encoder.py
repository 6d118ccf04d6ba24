"""Encoding of a node: its own features, then their averages over its neighbourhood."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.encoders.blocks import NumberBlock
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.graphs.graph_rows import GraphRows, Nodes
from etabli.data.matrices import to_dense
from etabli.data.nodes.network import Network, StoredNetwork, get_node_degrees, resolve_node_cells

STEPS = 2
MOST_AVERAGED, FEWEST_AVERAGED, MOST_CELLS = 2_000, 64, 30_000_000


class NeighbourBlock:
    """The encoding of a node's neighbourhood: its log degree, and averaged features.

    The features are averaged over the node and its neighbours, and then those averages are too.
    """

    def __init__(self, X: pd.DataFrame, column: pd.Series, own: ColumnEncoder) -> None:
        self.own = own.fit(X)
        self.degree = NumberBlock(np.log1p(get_node_degrees(column)), own.scale)
        network, positions = resolve_node_cells(column)
        nonzero_counts = np.asarray((self.features_of(network, positions) != 0).sum(axis=0)).ravel()
        # Averages are dense, so to limit memory only the features that are most often non-zero
        # are averaged.
        most = np.clip(MOST_CELLS // len(network.nodes), FEWEST_AVERAGED, MOST_AVERAGED)
        self.kept = np.sort(np.argsort(-nonzero_counts, kind="stable")[:most])
        self.likelihood = ["gaussian"] * (1 + STEPS * len(self.kept))

    @property
    def suffixes(self) -> list[str]:
        """Return the name suffixes of the degree, then of the averages at each distance."""
        names = [name for name, _ in self.own.features()]
        names = [
            names[position] if names else f"coordinate {position + 1}" for position in self.kept
        ]
        within = (f"_{name} within {step + 1}" for step in range(STEPS) for name in names)
        return ["_count (log)", *within]

    def features_of(self, network: Network, places: np.ndarray) -> Any:
        """Return these nodes' encoded features, or their coordinates if nodes have no features."""
        if not self.own.types:
            return network.coordinates[places]
        return self.own.transform(network.nodes.iloc[places])

    def transform(self, column: pd.Series) -> np.ndarray:
        """Return each node's scaled log degree, and its averaged features at each distance."""
        network, positions = resolve_node_cells(column)
        reached = network.within(positions, STEPS)
        features = to_dense(self.features_of(network, reached)[:, self.kept])
        # Only the outermost nodes lose edges in this subgraph, and their averages are never used.
        edges = network.edges[reached][:, reached] + sparse.eye_array(len(reached), dtype="f")
        counts, requested = edges.sum(axis=1)[:, None], reached.searchsorted(positions)
        parts = [self.degree.transform(np.log1p(get_node_degrees(column)))]
        for _ in range(STEPS):
            features = edges @ features / counts
            parts.append(features[requested])
        return np.hstack(parts, dtype=features.dtype)


class NetworkEncoder(ColumnEncoder):
    """A column encoder for the nodes of a graph, which adds features of their neighbours."""

    network: StoredNetwork  # Kept here so that the graph is stored with the model.

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Fit a block on each of the nodes' own columns, and one on their neighbourhoods."""
        (self.linking_,) = (name for name, type_ in self.types.items() if type_ == "node")
        others = {name: type_ for name, type_ in self.types.items() if type_ != "node"}
        node_encoder = ColumnEncoder(**self.get_params() | {"types": others})
        self.around_ = NeighbourBlock(X, X[self.linking_], node_encoder)
        self.blocks_ = node_encoder.blocks_ | {self.linking_: self.around_}
        self.dtype_ = self.dtype_for(len(X))
        return self

    def graph_rows(self, X: pd.DataFrame) -> GraphRows:
        """Return the nodes' own features and their graph, for a graph neural network."""
        network, positions = resolve_node_cells(X[self.linking_])
        node_encoder = self.around_.own
        matrix = node_encoder.transform(X) if node_encoder.types else network.coordinates[positions]
        return GraphRows(matrix, nodes=Nodes(network, positions, self.around_.features_of))
