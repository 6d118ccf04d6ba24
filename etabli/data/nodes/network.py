"""The nodes' features and the edges. It holds no target, so no label can pass along an edge."""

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
from etabli.core.custom_code import in_study
from etabli.core.threads import one_thread

AROUND, COORDINATES = "\0around", "\0coordinates"  # no column of the user's has such a name
DIMENSIONS, SMOOTHINGS = 32, 20


@dataclass(frozen=True, eq=False)
class Network:
    nodes: pd.DataFrame  # indexed by id
    edges: Any  # a symmetric CSR matrix of ones, with no loop
    coordinates: np.ndarray  # what stands in for features, where the nodes have none

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.edges.indptr)

    def within(self, places: np.ndarray, steps: int) -> np.ndarray:
        """These nodes, and all that so many edges lead to, in order."""
        for _ in range(steps + 1):
            is_reached = np.zeros(len(self.nodes), bool)
            is_reached[places] = True
            reached = np.flatnonzero(is_reached)
            places = np.append(reached, self.edges[reached].indices)
        return reached


def linked(size: int, ends: np.ndarray) -> Any:
    both = np.vstack([ends, ends[:, ::-1]])
    edges = sparse.csr_array((np.ones(len(both), np.float32), both.T), (size, size))
    edges.data[:] = 1
    return edges


def spectral_coordinates(edges: Any) -> np.ndarray:
    """Near for nodes of one community: the leading vectors of a lazy random walk."""
    from sklearn.utils.extmath import randomized_svd

    size, scale = edges.shape[0], sparse.diags_array((edges.sum(axis=1) + 1.0) ** -0.5)
    walk = sparse.eye_array(size) + scale @ edges @ scale
    count = min(DIMENSIONS, max(size // 8, 2))
    with one_thread():
        vectors = randomized_svd(walk, count, n_iter=SMOOTHINGS, random_state=0)[0]
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


class StoredNetwork(Attachment):
    @classmethod
    def holding(cls, network: Network) -> Self:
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
        """In a stage it is where `ingest` left it. A model that is loaded holds its own."""
        return cls.named(digest, in_study(layout.ROWS.parent))

    @cached_property
    def network(self) -> Network:
        table = pyarrow.parquet.ParquetFile(io.BytesIO(self.content)).read(use_threads=False)
        around, coordinates = (table[name].combine_chunks() for name in (AROUND, COORDINATES))
        parts = np.ones(len(around.values), np.float32), around.values, around.offsets
        return Network(
            table.drop_columns([AROUND, COORDINATES]).to_pandas(use_threads=False),
            sparse.csr_array(tuple(map(np.array, parts)), (len(table), len(table))),
            np.array(coordinates.values).reshape(len(table), -1),
        )

    def cells(self) -> Any:
        """For each node, what a stored row holds of it."""
        degrees = enumerate(self.network.degrees.tolist())
        return pd.array([f"{degree} in {self.digest} at {at}" for at, degree in degrees], "str")


@dataclass(frozen=True)
class Node:
    """A new row's cell. Its network has the new rows and their edges too, and is not stored."""

    network: Network
    place: int


def nodes_in(cells: pd.Series) -> tuple[Network, np.ndarray]:
    """A network only grows at its end, so stored cells may stand beside new ones."""
    listed = cells.tolist()
    places = [one.place if isinstance(one, Node) else int(one.split()[-1]) for one in listed]
    grown = next((one.network for one in listed if isinstance(one, Node)), None)
    return grown or StoredNetwork.known_as(listed[0].split()[2]).network, np.array(places, int)


def degrees_of(cells: pd.Series) -> pd.Series:
    if cells.dtype == "str":
        return cells.str.extract(r"(\d+)", expand=False).astype(float)
    network, places = nodes_in(cells)
    return pd.Series(network.degrees[places], cells.index, float)
