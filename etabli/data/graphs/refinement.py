"""Weisfeiler and Lehman's colour refinement, and an order of the nodes that follows from it."""

from contextlib import suppress

import numpy as np
import pandas as pd

from etabli.data.graphs.graph import Attributes, Graph, Union

ODD = np.uint64(0x9E3779B97F4A7C15)  # so that no colour stays 0, and sums tell their order
MOST_ROUNDS, MOST_VISITS = 3_000, 30_000_000  # for one graph's order: in all, and of arcs
MOST_TRIED = 32


def mixed(words: np.ndarray) -> np.ndarray:
    """SplitMix64's last step. Stored models hold its results, so it never changes."""
    words = words.astype(np.uint64) + ODD
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def colours_of(attributes: pd.DataFrame) -> np.ndarray:
    """Equal for nodes, or edges, whose attributes are."""
    colours = np.ones(len(attributes), np.uint64)
    for name, column in attributes.items():
        codes, distinct = pd.factorize(column.to_numpy())
        texts = np.array([f"{name}={one}" for one in distinct], object)
        colours += np.append(pd.util.hash_array(texts, categorize=False), np.uint64(0))[codes]
    return colours


def arc_colours(union: Union, attributes: pd.DataFrame) -> np.ndarray:
    return mixed(np.tile(colours_of(attributes), 2) + union.is_backward)


def refined(colours: np.ndarray, union: Union, arcs: np.ndarray) -> np.ndarray:
    """One round: a node's new colour stands for its own and for the multiset of its neighbours'."""
    heard = colours * ODD
    np.add.at(heard, union.receivers, mixed(colours[union.senders] ^ arcs))
    return mixed(heard)


class _Spent(Exception):
    pass


class _Ordering:
    """Refine, single out one of the nodes that are still alike, and refine again."""

    def __init__(self, graph: Graph) -> None:
        self.union = union = Union([graph])
        self.arcs, self.colours = arc_colours(union, union.edges), colours_of(union.nodes)
        self.rounds = min(MOST_ROUNDS, MOST_VISITS // (graph.size + len(self.arcs)))
        own, around = mixed(np.arange(graph.size)), np.zeros(graph.size, np.uint64)
        np.add.at(around, union.receivers, own[union.senders])
        self.neighbourhoods = around, around + own
        with suppress(_Spent):
            self.colours = self._stable(self.colours)
            while len(alike := self._still_alike()):
                tried = (self._singled_out(node) for node in alike[:MOST_TRIED])
                self.colours = min(tried, key=lambda one: int(one.sum()))

    def _stable(self, colours: np.ndarray) -> np.ndarray:
        before = 0
        while before < (count := len(np.unique(colours))) and self.rounds > 0:
            colours, before = refined(colours, self.union, self.arcs), count
            self.rounds -= 1
        return colours

    def _singled_out(self, node: int) -> np.ndarray:
        if self.rounds <= 0:
            raise _Spent
        return self._stable(self.colours + (np.arange(len(self.colours)) == node))

    def _still_alike(self) -> np.ndarray:
        """The smallest class, but for twins: with the same neighbours, their order is nothing."""
        _, first, cell, sizes = np.unique(self.colours, True, True, True)
        is_open = np.ones(len(sizes), bool)
        for hashes in self.neighbourhoods:
            is_open &= np.bincount(cell, hashes != hashes[first][cell]) > 0
        smallest = np.where(is_open, sizes, np.inf).argmin()
        return np.flatnonzero((cell == smallest) & is_open[cell])


def in_canonical_order(graph: Graph) -> Graph:
    """The same however its nodes were numbered, unless it is both large and very symmetric."""
    ordering = _Ordering(graph)
    order = np.argsort(ordering.colours, kind="stable")
    ends = np.argsort(order)[graph.ends]
    if not graph.is_directed:
        ends.sort(axis=1)
    by_ends = np.lexsort((ordering.arcs[: len(ends)], ends[:, 1], ends[:, 0]))
    nodes, edges = _taken(graph.nodes, order), _taken(graph.edges, by_ends)
    return Graph(graph.size, ends[by_ends], nodes, edges, graph.is_directed)


def _taken(attributes: Attributes, order: np.ndarray) -> Attributes:
    return {name: [attributes[name][at] for at in order.tolist()] for name in sorted(attributes)}
