"""What a graph, a tree and a molecule all become: nodes and edges with attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

Attributes = dict[str, list[Any]]  # by name, a text, a number or None for each node or edge


@dataclass(frozen=True)
class Graph:
    size: int = 0
    ends: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))  # each edge once
    nodes: Attributes = field(default_factory=dict)
    edges: Attributes = field(default_factory=dict)
    is_directed: bool = False

    @classmethod
    def of(
        cls, size: int, ends: Any, nodes: Attributes, edges: Attributes, is_directed: bool = False
    ) -> "Graph":
        return cls(size, np.array(ends, int).reshape(-1, 2), nodes, edges, is_directed)


class Union:
    """Many graphs as one, so that a round over all their nodes is one operation on arrays."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        self.sizes = np.array([one.size for one in graphs], int)
        self.edge_counts = np.array([len(one.ends) for one in graphs], int)
        self.owners = np.repeat(np.arange(len(graphs)), self.sizes)
        self.edge_owners = np.repeat(np.arange(len(graphs)), self.edge_counts)
        starts = self.sizes.cumsum() - self.sizes
        self.ends = np.vstack([Graph().ends, *(one.ends for one in graphs)])
        self.ends += starts[self.edge_owners, None]
        self.nodes = _stacked([one.nodes for one in graphs], self.sizes)
        self.edges = _stacked([one.edges for one in graphs], self.edge_counts)
        # A message passes both ways along an edge, as two arcs, and knows if it runs against it.
        self.senders, self.receivers = np.vstack([self.ends, self.ends[:, ::-1]]).T
        is_directed = np.array([one.is_directed for one in graphs], bool)[self.edge_owners]
        self.is_backward = np.append(np.zeros_like(is_directed), is_directed)

    @property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.receivers, minlength=len(self.owners))


def _stacked(parts: list[Attributes], sizes: np.ndarray) -> pd.DataFrame:
    columns = {
        name: list(
            chain.from_iterable(
                part.get(name) or [None] * size for part, size in zip(parts, sizes, strict=True)
            )
        )
        for name in sorted({name for part in parts for name in part})
    }
    return pd.DataFrame(columns, pd.RangeIndex(sizes.sum()), dtype=object)
