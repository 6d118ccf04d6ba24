"""The TU format: files of one line for each edge, node or graph, tied together by line number."""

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


def stems_in(files: list[File]) -> list[str]:
    names = [str(file.name) for file in files]
    return [name[: -len(OWNERS)] for name in names if name.lower().endswith(OWNERS)]


class TUSet:
    def __init__(self, files: list[File]) -> None:
        self.stem, *others = stems = stems_in(files)
        if others:
            raise EtabliError(f"there are several sets of graphs ({listing(stems, 5)}). Give one.")
        self.files = {str(one.name).lower().removeprefix(self.stem.lower()): one for one in files}
        if EDGES not in self.files:
            raise EtabliError(f"{self.stem}_A.txt, which lists the edges, is missing.")
        self.owners = self._whole_numbers(OWNERS, 1)[:, 0]
        # Most sets count from 1, and a few from 0.
        self.first = int(self.owners.min(initial=1) > 0)
        self.owners -= self.first
        self.count = int(self.owners.max(initial=-1)) + 1
        if not self.count or len(np.unique(self.owners)) < self.count or self.owners.min() < 0:
            raise EtabliError(f"{self._name(OWNERS)}: some graph has no node.")

    def _name(self, suffix: str) -> str:
        return self.files[suffix].name.name

    def _lines(self, suffix: str) -> list[str]:
        return decode(self.files[suffix].read(), None)[0].rstrip().splitlines()

    def _numbers(self, suffix: str, width: int | None = None) -> np.ndarray:
        rows = [SEPARATOR.split(line.strip()) for line in self._lines(suffix)]
        width, numbers = width or (len(rows[0]) if rows else 1), []
        for line, row in enumerate(rows, 1):
            try:
                numbers.append([float(one) for one, _ in zip(row, range(width), strict=True)])
            except ValueError:
                raise EtabliError(
                    f"{self._name(suffix)}, line {line}: {' '.join(row)[:40]!r} should be "
                    f"{width} number{'s' if width > 1 else ''}."
                ) from None
        return np.array(numbers).reshape(-1, width)

    def _whole_numbers(self, suffix: str, width: int) -> np.ndarray:
        numbers = self._numbers(suffix, width)
        for line in np.flatnonzero(~(np.abs(np.nan_to_num(numbers, nan=0.5)) % 1 == 0).all(axis=1)):
            raise EtabliError(f"{self._name(suffix)}, line {line + 1}: this is no whole number.")
        return numbers.astype(int)

    def described(self, part: str, count: int) -> pd.DataFrame:
        """The `label` and each `attribute` of every node, edge or graph, where there are any."""
        columns: dict[str, Any] = {}
        for kind in ("labels", "attributes"):
            if (suffix := f"_{part}_{kind}.txt") not in self.files:
                continue
            if (found := len(lines := self._lines(suffix))) != count:
                raise EtabliError(
                    f"{self._name(suffix)} has {found:,} lines for {count:,} {part}s."
                )
            if kind == "labels":
                columns["label"] = [" ".join(line.split()) for line in lines]
                continue
            for number, values in enumerate(self._numbers(suffix).T, 1):
                columns[f"attribute_{number}"] = values
        return pd.DataFrame(columns, range(count))

    def graphs(self) -> list[Graph]:
        ends, size = self._whole_numbers(EDGES, 2), len(self.owners)
        ends -= int(ends.min(initial=1) > 0 and (self.first or ends.max(initial=0) >= size))
        is_outside: Any = ((ends < 0) | (ends >= size)).any(axis=1)
        sides = self.owners[ends.clip(0, size - 1)]
        for line in np.flatnonzero(is_outside | (sides[:, 0] != sides[:, 1])):
            fault = f"there are only {size:,} nodes" if is_outside[line] else "it joins two graphs"
            raise EtabliError(f"{self._name(EDGES)}, line {line + 1}: {fault}.")
        nodes, edges = self.described("node", size), self.described("edge", len(ends))
        # An edge is listed in each direction, and should say the same in both.
        ends.sort(axis=1)
        table = edges.assign(low=ends[:, 0], high=ends[:, 1]).drop_duplicates()
        places = pd.Series(self.owners).groupby(self.owners).cumcount().to_numpy()
        own_nodes = nodes.groupby(self.owners).indices
        own_edges = table.groupby(self.owners[table.low]).indices
        pairs = places[table[["low", "high"]].to_numpy()]
        nodes_of, edges_of = _Taker(nodes), _Taker(table[list(edges)])
        return [
            Graph.of(len(at), pairs[links], nodes_of(at), edges_of(links))
            for at, links in ((own_nodes[n], own_edges.get(n, [])) for n in range(self.count))
        ]


class _Taker:
    def __init__(self, table: pd.DataFrame) -> None:
        self.columns = {str(name): column.to_numpy(object) for name, column in table.items()}

    def __call__(self, indices: Any) -> Attributes:
        return {name: values[indices].tolist() for name, values in self.columns.items()}
