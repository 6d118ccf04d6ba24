"""Rows in the form that a graph neural network takes as input."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from etabli.data.graphs.graph import Graph

if TYPE_CHECKING:
    from etabli.data.nodes.network import Network


@dataclass
class Nodes:
    """The graph whose nodes are the rows, and where each row is in it."""

    network: "Network"
    places: np.ndarray  # the index of each row's node in the graph
    # Returns the features of any nodes of the graph, encoded in the same way as the rows'.
    features_of: Callable[["Network", np.ndarray], Any]


@dataclass
class GraphRows:
    """Encoded rows, each of which either holds its own graphs or is a node of one graph."""

    matrix: Any  # the encoded columns that hold no graph
    graphs: list[list[Graph]] = field(default_factory=list)  # one list per column of graphs
    nodes: Nodes | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Return the shape of the matrix of ordinary features."""
        return self.matrix.shape[0], self.matrix.shape[1]

    def __getitem__(self, rows: np.ndarray) -> Self:
        rows = np.arange(self.shape[0])[rows]
        graphs = [[column[row] for row in rows] for column in self.graphs]
        nodes = self.nodes and replace(self.nodes, places=self.nodes.places[rows])
        return type(self)(self.matrix[rows], graphs, nodes)
