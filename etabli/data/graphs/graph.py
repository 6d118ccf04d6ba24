"""The common form of graphs, trees and molecules: nodes and edges with attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

# Each attribute's name, with its value (text, a number or None) for each node or each edge.
Attributes = dict[str, list[Any]]


@dataclass(frozen=True)
class Graph:
    """One graph: its number of nodes (`size`), its edges (`ends`), and their attributes."""

    size: int = 0
    ends: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))  # one row per edge
    nodes: Attributes = field(default_factory=dict)
    edges: Attributes = field(default_factory=dict)
    is_directed: bool = False

    @classmethod
    def of(
        cls, size: int, ends: Any, nodes: Attributes, edges: Attributes, is_directed: bool = False
    ) -> "Graph":
        """Build a graph from any sequence of (source, target) pairs, even an empty one."""
        return cls(size, np.array(ends, int).reshape(-1, 2), nodes, edges, is_directed)


class Union:
    """The disjoint union of many graphs, so that one array operation covers all their nodes.

    `owners` and `edge_owners` give the index of the graph that each node and edge comes from.
    """

    def __init__(self, graphs: Sequence[Graph]) -> None:
        self.sizes = np.array([graph.size for graph in graphs], int)
        self.edge_counts = np.array([len(graph.ends) for graph in graphs], int)
        self.owners = np.repeat(np.arange(len(graphs)), self.sizes)
        self.edge_owners = np.repeat(np.arange(len(graphs)), self.edge_counts)
        starts = self.sizes.cumsum() - self.sizes
        self.ends = np.vstack([Graph().ends, *(graph.ends for graph in graphs)])
        self.ends += starts[self.edge_owners, None]
        self.nodes = _stack_attributes([graph.nodes for graph in graphs], self.sizes)
        self.edges = _stack_attributes([graph.edges for graph in graphs], self.edge_counts)
        # Messages pass both ways along an edge, so each edge gives two arcs. `is_backward` marks
        # the arcs that run against a directed edge.
        self.senders, self.receivers = np.vstack([self.ends, self.ends[:, ::-1]]).T
        is_directed = np.array([graph.is_directed for graph in graphs], bool)[self.edge_owners]
        self.is_backward = np.append(np.zeros_like(is_directed), is_directed)

    @property
    def degrees(self) -> np.ndarray:
        """Return each node's number of edges, whatever their direction."""
        return np.bincount(self.receivers, minlength=len(self.owners))


def _stack_attributes(parts: list[Attributes], sizes: np.ndarray) -> pd.DataFrame:
    """Stack several graphs' attributes into one table, with None where a graph lacks one."""
    columns = {
        name: list(
            chain.from_iterable(
                part.get(name) or [None] * size for part, size in zip(parts, sizes, strict=True)
            )
        )
        for name in sorted({name for part in parts for name in part})
    }
    return pd.DataFrame(columns, pd.RangeIndex(sizes.sum()), dtype=object)
