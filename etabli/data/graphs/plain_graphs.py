"""A column of graphs, with whatever attributes their nodes and edges have."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import listing
from etabli.data.graphs import graph_text
from etabli.data.graphs.graph import Graph
from etabli.data.graphs.refinement import in_canonical_order
from etabli.data.graphs.structure import BrokenError, Structure, check_size, drawn, remembered
from etabli.data.schema import Column
from etabli.settings.sections import Limits

LEAST_SHARE = 0.8
FEWEST_TO_NAME = 4  # nodes, among which labels would seldom all differ by chance
MOST_STARTS = 64  # of the walks that measure distances
MOST_DRAWN, MOST_SHADES = 300, 20


class PlainGraphs(Structure):
    noun = "graph"
    libraries = ("networkx",)

    def resembles(self, cells: pd.Index) -> bool:
        is_named = cells.str.lower().str.endswith(graph_text.SUFFIXES)
        return bool((is_named | cells.str.match(graph_text.START)).mean() >= LEAST_SHARE)

    def settle(self, cells: pd.Index, column: Column) -> list[str]:
        """Many programs write a node's name as its label. To learn from it would be to count."""
        naming: dict[str, bool] = {}
        for cell in cells:
            with suppress(BrokenError):
                graph = graph_text.parse(cell)
                for name, values in graph.nodes.items() if graph.size >= FEWEST_TO_NAME else ():
                    is_name = not any(one is None or isinstance(one, float) for one in values)
                    is_name = is_name and len(set(values)) == len(values)
                    naming[name] = naming.get(name, True) and is_name
        column.node_names = sorted(name for name, is_name in naming.items() if is_name)
        if not column.node_names:
            return []
        return [
            f"Left out as names, since they differ for every node: {listing(column.node_names)}."
        ]

    def canonical(self, cell: str, column: Column, limits: Limits) -> str:
        graph = graph_text.parse(cell)
        check_size(graph.size, "nodes", "nodes", limits)
        nodes = {name: own for name, own in graph.nodes.items() if name not in column.node_names}
        return graph_text.written(in_canonical_order(replace(graph, nodes=nodes)))

    @remembered
    def graph(self, cell: str) -> Graph:
        return graph_text.parse(cell)

    def traits(self, cell: str) -> set[str]:
        graph = self.graph(cell)
        return {"directed edges" if graph.is_directed else "edges with no direction"} | {
            f"the node attribute {name!r}" for name in graph.nodes
        }

    @remembered
    def measures(self, cell: str) -> dict[str, float]:
        from scipy import sparse
        from scipy.sparse import csgraph

        graph = self.graph(cell)
        size, ends = graph.size, graph.ends
        degrees = np.bincount(ends.ravel(), minlength=size)
        # Each edge leads to its busier end, so that a hub does not make the square dense.
        pairs = np.sort(np.argsort(np.argsort(degrees, kind="stable"))[ends], axis=1)
        pairs = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)
        upward = sparse.csr_array((np.ones(len(pairs)), pairs.T), (size, size))
        parts = csgraph.connected_components(upward, directed=False)[0]
        starts = np.unique(np.linspace(0, size - 1, MOST_STARTS).astype(int))
        steps = csgraph.dijkstra(upward, directed=False, indices=starts, unweighted=True)
        steps, cycles = steps[np.isfinite(steps)], len(ends) - size + parts
        return {
            "nodes (log)": np.log(size),
            "edges (log)": np.log1p(len(ends)),
            "cycles (log)": np.log1p(cycles),
            "cycles for its nodes": cycles / size,
            "components (log)": np.log(parts),
            "density": 2 * len(ends) / size**2,
            "mean degree": degrees.mean(),
            "spread of its degrees": degrees.std(),
            "highest degree (log)": np.log1p(degrees.max()),
            "share of leaves": (degrees == 1).mean(),
            "closed triangles": 6
            * (upward @ upward * upward).sum()
            / (degrees @ (degrees - 1) + 1),
            "mean distance": steps.mean(),
            "longest distance": steps.max(),
        }

    def drawing(self, cell: str) -> dict[str, Any]:
        graph = self.graph(cell)
        for name, values in graph.nodes.items():
            if len(set(values)) <= MOST_SHADES and not any(isinstance(v, float) for v in values):
                return spring_drawing(graph, ["" if v is None else f"{name} {v}" for v in values])
        return spring_drawing(graph, [""] * graph.size)


def spring_drawing(graph: Graph, shades: list[str]) -> dict[str, Any]:
    """Of a large one, the part around its busiest node."""
    import networkx

    whole = networkx.empty_graph(graph.size)
    whole.add_edges_from(graph.ends.tolist())
    kept = list(whole)
    if graph.size > MOST_DRAWN:
        kept = list(networkx.bfs_tree(whole, max(whole, key=whole.degree)))[:MOST_DRAWN]
    part = networkx.convert_node_labels_to_integers(whole.subgraph(kept), ordering="sorted")
    start = networkx.kamada_kawai_layout(part) if networkx.is_connected(part) else None
    points = start or networkx.spring_layout(part, seed=0)
    shades = [shades[node] for node in sorted(kept)]
    return drawn([points[node] for node in range(len(kept))], list(part.edges), shades=shades)
