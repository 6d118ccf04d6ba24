"""Columns of graphs, whose nodes and edges may have any attributes."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import listing
from etabli.data.graphs import graph_text
from etabli.data.graphs.graph import Graph
from etabli.data.graphs.refinement import order_canonically
from etabli.data.graphs.structure import (
    BrokenError,
    Structure,
    cache_by_cell,
    check_size,
    make_drawing,
)
from etabli.data.schema import Column
from etabli.settings.sections import Limits

LEAST_SHARE = 0.8
FEWEST_TO_NAME = 4  # with this many nodes, values seldom all differ by chance
MOST_STARTS = 64  # the number of nodes from which distances are measured
MOST_DRAWN, MOST_SHADES = 300, 20


class PlainGraphs(Structure):
    """The column type `graph`, whose cells hold GraphML, GML or node-link JSON."""

    noun = "graph"
    libraries = ("networkx",)

    def resembles(self, cells: pd.Index) -> bool:
        """Return whether most cells start like a graph's text, or name a graph file."""
        is_named = cells.str.lower().str.endswith(graph_text.SUFFIXES)
        return bool((is_named | cells.str.match(graph_text.START)).mean() >= LEAST_SHARE)

    def settle(self, cells: pd.Index, column: Column) -> list[str]:
        """Record in `column` the node attributes that are only names, and return a note on them.

        Many programs write a node's name as its label. Such an attribute differs for every node, so
        a model could learn nothing from it but the number of nodes.
        """
        is_always_name: dict[str, bool] = {}
        for cell in cells:
            with suppress(BrokenError):
                graph = graph_text.parse(cell)
                for name, values in graph.nodes.items() if graph.size >= FEWEST_TO_NAME else ():
                    is_name = not any(value is None or isinstance(value, float) for value in values)
                    is_name = is_name and len(set(values)) == len(values)
                    is_always_name[name] = is_always_name.get(name, True) and is_name
        column.node_names = sorted(name for name, is_name in is_always_name.items() if is_name)
        if not column.node_names:
            return []
        return [
            "These node attributes are left out, because they are names that differ for every "
            f"node: {listing(column.node_names)}."
        ]

    def canonical(self, cell: str, column: Column, limits: Limits) -> str:
        """Return the graph as node-link JSON, in canonical order and without its nodes' names."""
        graph = graph_text.parse(cell)
        check_size(graph.size, "nodes", "nodes", limits)
        nodes = {
            name: values for name, values in graph.nodes.items() if name not in column.node_names
        }
        return graph_text.serialise_graph(order_canonically(replace(graph, nodes=nodes)))

    @cache_by_cell
    def graph(self, cell: str) -> Graph:
        """Parse a typed cell into a graph."""
        return graph_text.parse(cell)

    def traits(self, cell: str) -> set[str]:
        """Return phrases that say whether the graph is directed, and name its node attributes."""
        graph = self.graph(cell)
        return {"directed edges" if graph.is_directed else "edges with no direction"} | {
            f"the node attribute {name!r}" for name in graph.nodes
        }

    @cache_by_cell
    def measures(self, cell: str) -> dict[str, float]:
        """Return the graph's size, density, cycles, degrees, triangles and distances."""
        from scipy import sparse
        from scipy.sparse import csgraph

        graph = self.graph(cell)
        size, ends = graph.size, graph.ends
        degrees = np.bincount(ends.ravel(), minlength=size)
        # Each edge is directed to its end of higher degree. Otherwise a hub would make the square
        # of the adjacency matrix, which counts the triangles, dense.
        pairs = np.sort(np.argsort(np.argsort(degrees, kind="stable"))[ends], axis=1)
        pairs = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)
        upward = sparse.csr_array((np.ones(len(pairs)), pairs.T), (size, size))
        components = csgraph.connected_components(upward, directed=False)[0]
        starts = np.unique(np.linspace(0, size - 1, MOST_STARTS).astype(int))
        distances = csgraph.dijkstra(upward, directed=False, indices=starts, unweighted=True)
        distances, cycles = distances[np.isfinite(distances)], len(ends) - size + components
        return {
            "nodes (log)": np.log(size),
            "edges (log)": np.log1p(len(ends)),
            "cycles (log)": np.log1p(cycles),
            "cycles for its nodes": cycles / size,
            "components (log)": np.log(components),
            "density": 2 * len(ends) / size**2,
            "mean degree": degrees.mean(),
            "spread of its degrees": degrees.std(),
            "highest degree (log)": np.log1p(degrees.max()),
            "share of leaves": (degrees == 1).mean(),
            "closed triangles": 6
            * (upward @ upward * upward).sum()
            / (degrees @ (degrees - 1) + 1),
            "mean distance": distances.mean(),
            "longest distance": distances.max(),
        }

    def drawing(self, cell: str) -> dict[str, Any]:
        """Lay out the graph, colouring nodes by their first attribute with few categories."""
        graph = self.graph(cell)
        for name, values in graph.nodes.items():
            if len(set(values)) <= MOST_SHADES and not any(isinstance(v, float) for v in values):
                return lay_out_graph(graph, ["" if v is None else f"{name} {v}" for v in values])
        return lay_out_graph(graph, [""] * graph.size)


def lay_out_graph(graph: Graph, shades: list[str]) -> dict[str, Any]:
    """Lay out a graph by a force-directed method. `shades` gives each node's colour group.

    Of a large graph, only the part around the node of highest degree is drawn.
    """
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
    return make_drawing(
        [points[node] for node in range(len(kept))], list(part.edges), shades=shades
    )
