"""Columns of trees, such as parse trees, phylogenies or syntax trees of programs."""

import re
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.graphs.graph import Attributes, Graph
from etabli.data.graphs.structure import (
    BrokenError,
    Structure,
    cache_by_cell,
    check_size,
    make_drawing,
)
from etabli.data.graphs.tree_text import Tree, parse, serialise_tree
from etabli.data.schema import Column
from etabli.settings.sections import Limits

WORD = "word"  # the node attribute that holds a leaf's label
NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]*)?")
LEAST_SHARE = 0.8
TUPLE_OF_NUMBERS = r"[-+\d.,()\se]*\d[-+\d.,()\se]*"
MOST_NAMED_LEAVES = 45
# Leaves are encoded as words if a sample of this many trees has more distinct labels than this.
MOST_LEAF_LABELS, SAMPLE = 100, 500


class Trees(Structure):
    """The column type `tree`, whose cells are in bracket notation or in Newick."""

    noun = "tree"

    def resembles(self, cells: pd.Index) -> bool:
        """Return whether most cells are trees, not remarks in brackets or tuples of numbers."""
        is_tree = cells.str.match(r"(\[&[^\]]*\]\s*)?\(") & ~(
            cells.str.fullmatch(TUPLE_OF_NUMBERS) & cells.str.contains(",")
        )
        is_nested = (cells.str.count(r"\(") > 1) | cells.str.endswith(";")
        if is_tree.mean() < LEAST_SHARE or is_nested.mean() < 0.5:
            return False
        return bool(np.mean([_is_valid_tree(cell) for cell in cells]) >= LEAST_SHARE)

    def canonical(self, cell: str, column: Column, limits: Limits) -> str:
        """Return the tree's canonical text, after checking the limits on its size and depth."""
        tree = parse(cell)
        check_size(len(tree.parents), "nodes", "nodes", limits)
        check_size(max(tree.depths), "levels", "depth", limits)
        return serialise_tree(tree)

    @cache_by_cell
    def graph(self, cell: str) -> Graph:
        """Return the tree as a directed graph, with an edge from each parent to each child."""
        tree = parse(cell)
        named = list(zip(tree.labels, tree.children, strict=True))
        nodes: Attributes = {
            "label": [label if label and children else None for label, children in named],
            WORD: [label if label and not children else None for label, children in named],
        }
        edges: Attributes = {"length": tree.lengths[1:]}
        if not tree.is_ordered:  # in Newick, an internal node's numeric label is its support
            nodes["support"] = [
                float(n) if NUMBER.fullmatch(n or "") else None for n in nodes["label"]
            ]
            nodes["label"] = [None if NUMBER.fullmatch(n or "") else n for n in nodes["label"]]
        else:
            edges = {"place": [_describe_position(tree, node) for node in range(1, len(named))]}
        ends = np.column_stack([tree.parents[1:], range(1, len(named))])
        return Graph.of(len(named), ends, nodes, edges, is_directed=True)

    def traits(self, cell: str) -> set[str]:
        """Return a phrase that names the cell's notation: Newick or brackets."""
        return {"the form of Newick" if cell.endswith(";") else "the form of brackets"}

    def is_wordy(self, cells: pd.Series) -> bool:
        """Return whether the trees have so many distinct leaf labels that these are words."""
        sample = np.sort(cells.dropna().unique())
        sample = sample[:: len(sample) // SAMPLE + 1]
        words = {word for cell in sample for word in self.graph(cell).nodes[WORD]}
        return len(words) > MOST_LEAF_LABELS

    @cache_by_cell
    def measures(self, cell: str) -> dict[str, float]:
        """Return the tree's size, depth, branching, balance and, with branch lengths, height."""
        tree = parse(cell)
        leaves, heights = np.array([not children for children in tree.children], int), [0.0]
        is_leaf, depths = leaves > 0, np.array(tree.depths)
        for node in range(len(leaves) - 1, 0, -1):
            leaves[tree.parents[node]] += leaves[node]
        for parent, length in zip(tree.parents[1:], tree.lengths[1:], strict=True):
            heights.append(heights[parent] + (length or 0))
        forks = [leaves[children].tolist() for children in tree.children if len(children) > 1] or [
            [1, 1]
        ]
        count, balanced = leaves[0], np.log2(leaves[0] + 1)
        measures = {
            "nodes (log)": np.log(len(leaves)),
            "leaves (log)": np.log(count),
            "depth (log)": np.log1p(depths.max()),
            "depth for its leaves": depths.max() / count,
            "mean depth of a leaf, against a balanced tree's": depths[is_leaf].mean() / balanced,
            "spread of its leaves' depths": depths[is_leaf].std() / balanced,
            "most children (log)": np.log1p(max(map(len, tree.children))),
            "children of a fork": np.mean([len(fork) for fork in forks]),
            "imbalance of a fork": np.mean([(max(fork) - min(fork)) / sum(fork) for fork in forks]),
            "Colless's imbalance": sum(max(fork) - min(fork) for fork in forks) / count / balanced,
            "cherries for its leaves": sum(max(fork) == 1 for fork in forks) / count,
        }
        if tree.is_ordered:
            measures["lean to the right"] = np.mean(
                [(fork[-1] - fork[0]) / sum(fork) for fork in forks]
            )
        elif tallest := max(heights):
            measures["height"] = tallest
            measures["mean height of a fork"] = np.array(heights)[~is_leaf].mean() / tallest
        return measures

    def drawing(self, cell: str) -> dict[str, Any]:
        """Lay out the tree with its root on the left and its leaves in order down the right."""
        tree = parse(cell)
        leaves = [node for node, children in enumerate(tree.children) if not children]
        across, down = np.array(tree.depths, float), np.zeros(len(tree.parents))
        across[leaves], down[leaves] = across.max(), -np.arange(len(leaves))
        for node in reversed(range(len(down))):
            down[node] = down[tree.children[node]].mean() if tree.children[node] else down[node]
        named = set(leaves) if len(leaves) <= MOST_NAMED_LEAVES else set()
        texts = [label if node in named else "" for node, label in enumerate(tree.labels)]
        return make_drawing(np.column_stack([across, down]), self.graph(cell).ends, leaves=texts)


def _is_valid_tree(cell: str) -> bool:
    """Return whether the cell can be parsed as a tree."""
    try:
        parse(cell)
    except BrokenError:
        return False
    return True


def _describe_position(tree: Tree, node: int) -> str:
    """Return a node's position among its siblings: only, first, middle or last."""
    siblings = tree.children[tree.parents[node]]
    if len(siblings) == 1:
        return "only"
    return "first" if node == siblings[0] else "last" if node == siblings[-1] else "middle"
