"""The graph of a study. It holds no target, so no label can leak along an edge."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from scipy import sparse

from etabli.core import layout
from etabli.core.attachments import Attachment
from etabli.core.custom_code import path_in_study
from etabli.core.threads import one_thread

AROUND, COORDINATES = "\0around", "\0coordinates"  # No user's column has such a name.
DIMENSIONS, SMOOTHINGS = 32, 20


@dataclass(frozen=True, eq=False)
class Network:
    """An undirected graph: the features of its nodes, and its edges."""

    nodes: pd.DataFrame  # The nodes' features, indexed by id.
    edges: Any  # The adjacency matrix: symmetric CSR, of ones, with no self-loop.
    coordinates: np.ndarray  # Spectral coordinates, used as features if the nodes have none.

    @property
    def degrees(self) -> np.ndarray:
        """Return the number of neighbours of each node."""
        return np.diff(self.edges.indptr)

    def within(self, places: np.ndarray, steps: int) -> np.ndarray:
        """Return the sorted positions of these nodes, and of all within `steps` edges of them."""
        for _ in range(steps + 1):
            is_reached = np.zeros(len(self.nodes), bool)
            is_reached[places] = True
            reached = np.flatnonzero(is_reached)
            places = np.append(reached, self.edges[reached].indices)
        return reached


def build_adjacency_matrix(size: int, ends: np.ndarray) -> Any:
    """Return the symmetric 0/1 adjacency matrix of `size` nodes, from pairs of node positions."""
    both = np.vstack([ends, ends[:, ::-1]])
    edges = sparse.csr_array((np.ones(len(both), np.float32), both.T), (size, size))
    edges.data[:] = 1
    return edges


def compute_spectral_coordinates(edges: Any) -> np.ndarray:
    """Return a spectral embedding of the nodes, in which nodes of one community are close.

    It consists of the leading singular vectors of a lazy random walk, with each row normalised.
    """
    from sklearn.utils.extmath import randomized_svd

    size, scale = edges.shape[0], sparse.diags_array((edges.sum(axis=1) + 1.0) ** -0.5)
    walk = sparse.eye_array(size) + scale @ edges @ scale
    count = min(DIMENSIONS, max(size // 8, 2))
    with one_thread():
        vectors = randomized_svd(walk, count, n_iter=SMOOTHINGS, random_state=0)[0]
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


class StoredNetwork(Attachment):
    """A graph serialised as Parquet bytes, and identified by their digest."""

    @classmethod
    def holding(cls, network: Network) -> Self:
        """Serialise a graph, with each node's neighbours and coordinates as list columns."""
        table, edges = pyarrow.Table.from_pandas(network.nodes), network.edges
        size, width = network.coordinates.shape
        for name, starts, values in (
            (AROUND, edges.indptr, edges.indices),
            (COORDINATES, np.arange(size + 1) * width, network.coordinates.ravel()),
        ):
            table = table.append_column(name, pyarrow.LargeListArray.from_arrays(starts, values))
        pyarrow.parquet.write_table(table, file := io.BytesIO(), compression="zstd")
        return cls.of(file.getvalue())

    @classmethod
    def known_as(cls, digest: str) -> Self:
        """Return the stored graph that has this digest.

        In a stage, it is read from where `ingest` wrote it. A loaded model holds its own copy.
        """
        return cls.named(digest, path_in_study(layout.ROWS.parent))

    @cached_property
    def network(self) -> Network:
        """Return the graph, parsed from the stored bytes."""
        table = pyarrow.parquet.ParquetFile(io.BytesIO(self.content)).read(use_threads=False)
        neighbours, coordinates = (table[name].combine_chunks() for name in (AROUND, COORDINATES))
        parts = np.ones(len(neighbours.values), np.float32), neighbours.values, neighbours.offsets
        return Network(
            table.drop_columns([AROUND, COORDINATES]).to_pandas(use_threads=False),
            sparse.csr_array(tuple(map(np.array, parts)), (len(table), len(table))),
            np.array(coordinates.values).reshape(len(table), -1),
        )

    def cells(self) -> Any:
        """Return each node's cell for the linking column: its degree, digest and position."""
        degrees = enumerate(self.network.degrees.tolist())
        return pd.array(
            [f"{degree} in {self.digest} at {position}" for position, degree in degrees], "str"
        )


@dataclass(frozen=True)
class Node:
    """A new row's cell in the linking column: a graph, and the row's position in it.

    That graph also includes the new rows and their edges, and is never stored.
    """

    network: Network
    place: int


def resolve_node_cells(cells: pd.Series) -> tuple[Network, np.ndarray]:
    """Return the graph that the cells point to, and each cell's position in it.

    Stored cells may be mixed with new ones, since new nodes are only added at the end of a graph.
    """
    listed = cells.tolist()
    positions = [cell.place if isinstance(cell, Node) else int(cell.split()[-1]) for cell in listed]
    grown = next((cell.network for cell in listed if isinstance(cell, Node)), None)
    return grown or StoredNetwork.known_as(listed[0].split()[2]).network, np.array(positions, int)


def get_node_degrees(cells: pd.Series) -> pd.Series:
    """Return the number of neighbours of the node in each cell."""
    if cells.dtype == "str":
        return cells.str.extract(r"(\d+)", expand=False).astype(float)
    network, positions = resolve_node_cells(cells)
    return pd.Series(network.degrees[positions], cells.index, float)
