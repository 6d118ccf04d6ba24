"""Weisfeiler-Lehman colour refinement, and the canonical order of nodes that it gives.

A colour is a 64-bit hash that stands for a node's attributes and neighbourhood.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from etabli.data.graphs.graph import Attributes, Graph, Union

# Adding this keeps a colour from staying 0. Multiplying by it sets a node's own colour apart from
# its neighbours' colours in a sum.
ODD = np.uint64(0x9E3779B97F4A7C15)
# The work allowed for ordering one graph: rounds of refinement, and visits to nodes and arcs.
MOST_ROUNDS, MOST_VISITS = 3_000, 30_000_000
MOST_TRIED = 32


def mix_bits(words: np.ndarray) -> np.ndarray:
    """Hash 64-bit integers with SplitMix64. Never change this: stored models hold its results."""
    words = words.astype(np.uint64) + ODD
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def hash_attributes(attributes: pd.DataFrame) -> np.ndarray:
    """Hash each row of attributes, so that equal nodes or edges get the same colour."""
    colours = np.ones(len(attributes), np.uint64)
    for name, column in attributes.items():
        codes, distinct = pd.factorize(column.to_numpy())
        texts = np.array([f"{name}={value}" for value in distinct], object)
        colours += np.append(pd.util.hash_array(texts, categorize=False), np.uint64(0))[codes]
    return colours


def colour_arcs(union: Union, attributes: pd.DataFrame) -> np.ndarray:
    """Return a colour for both arcs of each edge, from its attributes and its direction."""
    return mix_bits(np.tile(hash_attributes(attributes), 2) + union.is_backward)


def refine_colours(colours: np.ndarray, union: Union, arcs: np.ndarray) -> np.ndarray:
    """Run one round: hash each node's colour with the multiset of its neighbours' colours."""
    sums = colours * ODD
    np.add.at(sums, union.receivers, mix_bits(colours[union.senders] ^ arcs))
    return mix_bits(sums)


class _Spent(Exception):
    """The signal that the rounds allowed for ordering one graph are used up."""


class _Ordering:
    """Colours that tell a graph's nodes apart, as far as the allowed work permits.

    It refines the colours, singles out one of the nodes that are still tied, and refines again.
    """

    def __init__(self, graph: Graph) -> None:
        self.union = union = Union([graph])
        self.arcs, self.colours = colour_arcs(union, union.edges), hash_attributes(union.nodes)
        self.rounds = min(MOST_ROUNDS, MOST_VISITS // (graph.size + len(self.arcs)))
        node_hashes, neighbour_hashes = (
            mix_bits(np.arange(graph.size)),
            np.zeros(graph.size, np.uint64),
        )
        np.add.at(neighbour_hashes, union.receivers, node_hashes[union.senders])
        self.neighbourhoods = neighbour_hashes, neighbour_hashes + node_hashes
        with suppress(_Spent):
            self.colours = self._refine_until_stable(self.colours)
            while len(tied := self._find_tied_nodes()):
                candidates = (self._single_out_node(node) for node in tied[:MOST_TRIED])
                self.colours = min(candidates, key=lambda colours: int(colours.sum()))

    def _refine_until_stable(self, colours: np.ndarray) -> np.ndarray:
        """Refine until a round adds no new colour, or no rounds are left."""
        before = 0
        while before < (count := len(np.unique(colours))) and self.rounds > 0:
            colours, before = refine_colours(colours, self.union, self.arcs), count
            self.rounds -= 1
        return colours

    def _single_out_node(self, node: int) -> np.ndarray:
        """Give one node a colour of its own and refine. Raise _Spent if no rounds are left."""
        if self.rounds <= 0:
            raise _Spent
        return self._refine_until_stable(self.colours + (np.arange(len(self.colours)) == node))

    def _find_tied_nodes(self) -> np.ndarray:
        """Return the smallest set of nodes that still share a colour, or none.

        Sets of twins are skipped: twins have the same neighbours, so their order does not matter.
        """
        _, first, colour_class, sizes = np.unique(self.colours, True, True, True)
        needs_ordering = np.ones(len(sizes), bool)
        for hashes in self.neighbourhoods:
            needs_ordering &= np.bincount(colour_class, hashes != hashes[first][colour_class]) > 0
        smallest = np.where(needs_ordering, sizes, np.inf).argmin()
        return np.flatnonzero((colour_class == smallest) & needs_ordering[colour_class])


def order_canonically(graph: Graph) -> Graph:
    """Renumber the nodes and sort the edges in an order that does not depend on their numbering.

    The order may still depend on it if the graph is both large and very symmetric.
    """
    ordering = _Ordering(graph)
    order = np.argsort(ordering.colours, kind="stable")
    ends = np.argsort(order)[graph.ends]
    if not graph.is_directed:
        ends.sort(axis=1)
    by_ends = np.lexsort((ordering.arcs[: len(ends)], ends[:, 1], ends[:, 0]))
    nodes, edges = (
        _reorder_attributes(graph.nodes, order),
        _reorder_attributes(graph.edges, by_ends),
    )
    return Graph(graph.size, ends[by_ends], nodes, edges, graph.is_directed)


def _reorder_attributes(attributes: Attributes, order: np.ndarray) -> Attributes:
    """Return the attributes sorted by name, with their values in the given order."""
    return {
        name: [attributes[name][index] for index in order.tolist()] for name in sorted(attributes)
    }
