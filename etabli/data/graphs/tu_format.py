"""The TU format: text files with one line per edge, node or graph, matched by line number."""

import re
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.folders import File
from etabli.data.graphs.graph import Attributes, Graph
from etabli.data.tables.readers.decoding import decode

EDGES, OWNERS = "_a.txt", "_graph_indicator.txt"
SEPARATOR = re.compile(r"[,;\s]+")


def find_tu_stems(files: list[File]) -> list[str]:
    """Return the common prefix of the file names of each TU set among these files."""
    names = [str(file.name) for file in files]
    return [name[: -len(OWNERS)] for name in names if name.lower().endswith(OWNERS)]


class TUSet:
    """One data set in the TU format. `owners` gives the index of each node's graph."""

    def __init__(self, files: list[File]) -> None:
        self.stem, *others = stems = find_tu_stems(files)
        if others:
            raise EtabliError(
                f"there are several sets of graphs ({listing(stems, 5)}). "
                "Give a folder that holds only one."
            )
        self.files = {
            str(file.name).lower().removeprefix(self.stem.lower()): file for file in files
        }
        if EDGES not in self.files:
            raise EtabliError(f"{self.stem}_A.txt, which lists the edges, is missing.")
        self.owners = self._read_whole_numbers(OWNERS, 1)[:, 0]
        # Most sets count from 1, and a few from 0.
        self.first = int(self.owners.min(initial=1) > 0)
        self.owners -= self.first
        self.count = int(self.owners.max(initial=-1)) + 1
        if not self.count or len(np.unique(self.owners)) < self.count or self.owners.min() < 0:
            raise EtabliError(
                f"{self._get_file_name(OWNERS)}: a graph has no nodes. "
                "Number the graphs from 0 or 1, "
                "without skipping a number."
            )

    def _get_file_name(self, suffix: str) -> str:
        """Return the name of the set's file that has this suffix."""
        return self.files[suffix].name.name

    def _read_lines(self, suffix: str) -> list[str]:
        """Read the lines of the set's file that has this suffix."""
        return decode(self.files[suffix].read(), None)[0].rstrip().splitlines()

    def _read_numbers(self, suffix: str, width: int | None = None) -> np.ndarray:
        """Read a file as a matrix of numbers, by default as wide as its first line."""
        rows = [SEPARATOR.split(line.strip()) for line in self._read_lines(suffix)]
        width, numbers = width or (len(rows[0]) if rows else 1), []
        for line, row in enumerate(rows, 1):
            try:
                numbers.append([float(cell) for cell, _ in zip(row, range(width), strict=True)])
            except ValueError:
                raise EtabliError(
                    f"{self._get_file_name(suffix)}, line {line}: {' '.join(row)[:40]!r} should be "
                    f"{width} number{'s' if width > 1 else ''}."
                ) from None
        return np.array(numbers).reshape(-1, width)

    def _read_whole_numbers(self, suffix: str, width: int) -> np.ndarray:
        """Read a file as a matrix of integers. Raise EtabliError at any other value."""
        numbers = self._read_numbers(suffix, width)
        is_whole = (np.abs(np.nan_to_num(numbers, nan=0.5)) % 1 == 0).all(axis=1)
        if len(invalid := np.flatnonzero(~is_whole)):
            raise EtabliError(
                f"{self._get_file_name(suffix)}, line {invalid[0] + 1}: "
                "this line must hold whole numbers."
            )
        return numbers.astype(int)

    def described(self, part: str, count: int) -> pd.DataFrame:
        """Return the labels and attributes of every node, edge or graph, as `part` says.

        The table has the columns `label` and `attribute_<n>` for which the set has a file.
        """
        columns: dict[str, Any] = {}
        for kind in ("labels", "attributes"):
            if (suffix := f"_{part}_{kind}.txt") not in self.files:
                continue
            if (line_count := len(lines := self._read_lines(suffix))) != count:
                raise EtabliError(
                    f"{self._get_file_name(suffix)} has {line_count:,} "
                    f"lines for {count:,} {part}s. "
                    f"It needs one line for each {part}."
                )
            if kind == "labels":
                columns["label"] = [" ".join(line.split()) for line in lines]
                continue
            for number, values in enumerate(self._read_numbers(suffix).T, 1):
                columns[f"attribute_{number}"] = values
        return pd.DataFrame(columns, range(count))

    def graphs(self) -> list[Graph]:
        """Return the set's graphs, with undirected edges. Raise EtabliError at an invalid edge."""
        ends, size = self._read_whole_numbers(EDGES, 2), len(self.owners)
        ends -= int(ends.min(initial=1) > 0 and (self.first or ends.max(initial=0) >= size))
        is_outside: Any = ((ends < 0) | (ends >= size)).any(axis=1)
        sides = self.owners[ends.clip(0, size - 1)]
        if len(invalid := np.flatnonzero(is_outside | (sides[:, 0] != sides[:, 1]))):
            line = invalid[0]
            fault = f"there are only {size:,} nodes" if is_outside[line] else "it joins two graphs"
            raise EtabliError(f"{self._get_file_name(EDGES)}, line {line + 1}: {fault}.")
        nodes, edges = self.described("node", size), self.described("edge", len(ends))
        # An edge is listed once in each direction. The two are merged if their attributes agree.
        ends.sort(axis=1)
        table = edges.assign(low=ends[:, 0], high=ends[:, 1]).drop_duplicates()
        local_indices = pd.Series(self.owners).groupby(self.owners).cumcount().to_numpy()
        nodes_by_graph = nodes.groupby(self.owners).indices
        edges_by_graph = table.groupby(self.owners[table.low]).indices
        pairs = local_indices[table[["low", "high"]].to_numpy()]
        nodes_of, edges_of = _Taker(nodes), _Taker(table[list(edges)])
        return [
            Graph.of(len(members), pairs[links], nodes_of(members), edges_of(links))
            for members, links in (
                (nodes_by_graph[n], edges_by_graph.get(n, [])) for n in range(self.count)
            )
        ]


class _Taker:
    """A function that returns the attributes in some rows of a table, as lists by name."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.columns = {str(name): column.to_numpy(object) for name, column in table.items()}

    def __call__(self, indices: Any) -> Attributes:
        return {name: values[indices].tolist() for name, values in self.columns.items()}
