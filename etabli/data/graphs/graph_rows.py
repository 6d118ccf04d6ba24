"""Rows as a network that passes messages takes them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from etabli.data.graphs.graph import Graph

if TYPE_CHECKING:
    from etabli.data.nodes.network import Network


@dataclass
class Nodes:
    network: "Network"
    places: np.ndarray  # of each row
    features_of: Callable[["Network", np.ndarray], Any]  # any nodes', encoded as the rows' are


@dataclass
class GraphRows:
    """Each row has graphs of its own, or is a node of one network."""

    matrix: Any  # its other columns, encoded
    graphs: list[list[Graph]] = field(default_factory=list)  # of each column that holds any
    nodes: Nodes | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def __getitem__(self, rows: np.ndarray) -> Self:
        rows = np.arange(self.shape[0])[rows]
        graphs = [[column[row] for row in rows] for column in self.graphs]
        nodes = self.nodes and replace(self.nodes, places=self.nodes.places[rows])
        return type(self)(self.matrix[rows], graphs, nodes)
