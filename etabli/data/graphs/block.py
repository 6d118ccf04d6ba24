"""The encoding of a column of graphs, trees or molecules as numeric features."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.encoders.blocks import NumberBlock, TextBlock
from etabli.data.encoders.spellings import SpellingBlock
from etabli.data.graphs.attributes import Attributes
from etabli.data.graphs.graph import Union
from etabli.data.graphs.refinement import colour_arcs, hash_attributes, refine_colours
from etabli.data.graphs.structure import get_structure, parse_graphs
from etabli.data.graphs.trees import WORD
from etabli.settings.sections import Scale

MOST_PATTERNS, MOST_LABELS = 1_000, 100
ROUNDS, ROUNDS_OF_SHAPE = 3, 2
# With word features there are so many columns that a model needs ten times the usual penalty.
# Multiplying the sparse features by this factor has the same effect.
AMONG_WORDS = 0.3

# Occurrences of patterns, as three parallel arrays: the row, the pattern's hash, and the count.
Found = tuple[np.ndarray, np.ndarray, np.ndarray]


class StructureBlock:
    """An encoder of one column of graphs, trees or molecules.

    It outputs measures of the whole structure, counts of the commonest patterns and, for trees
    whose leaves are words, text features.
    """

    def __init__(self, column: pd.Series, type_: str, scale: Scale, most: int) -> None:
        self.type, self.words = type_, list[Any]()
        union = self._join_graphs(column)
        nodes = union.nodes
        if get_structure(type_).is_wordy(column):
            sentences, nodes = _join_leaf_words(union), nodes.drop(columns=WORD)
            self.words = [TextBlock(sentences, most), SpellingBlock(sentences, most)]
        self.nodes = Attributes(nodes, MOST_LABELS)
        self.edges = Attributes(union.edges, MOST_LABELS)
        self.measures = {
            str(name): NumberBlock(values, scale)
            for name, values in self._compute_measures(column, union).items()
            if values.nunique(dropna=False) > 1
        }
        for block in list(self.measures.values())[1:]:  # one missing-value indicator is enough
            block.marks_gaps, block.likelihood = False, ["gaussian"]
        occurrences = self._find_patterns(column, union)
        patterns, graph_counts = np.unique(
            pd.DataFrame(np.c_[occurrences[:2]]).drop_duplicates()[1], return_counts=True
        )
        common = np.argsort(-graph_counts, kind="stable")[
            : min(MOST_PATTERNS, most, (graph_counts > 1).sum())
        ]
        self.patterns, self.unit = patterns[np.sort(common)], 1.0
        # One common divisor gives a typical row of counts a norm of 1, like a row of TF-IDF
        # weights. Rows are not normalised one by one, so a larger graph keeps larger counts.
        self.unit = float(
            np.sqrt(self._count_patterns(occurrences, len(column)).power(2).sum() / len(column))
        )
        self.likelihood = [
            likelihood for block in self.measures.values() for likelihood in block.likelihood
        ]
        self.likelihood += ["multinomial"] * len(self.patterns)
        self.likelihood += [likelihood for block in self.words for likelihood in block.likelihood]

    @property
    def suffixes(self) -> list[str]:
        """Return what follows the column's name in the name of each output."""
        blocks = self.measures.items()
        measures = [suffix or f"_{name}" for name, block in blocks for suffix in block.suffixes]
        patterns = [f"_pattern_{pattern:x}" for pattern in self.patterns.view(np.uint64).tolist()]
        return measures + patterns + [suffix for block in self.words for suffix in block.suffixes]

    def _join_graphs(self, column: pd.Series) -> Union:
        """Join the column's graphs into one, or return an empty union for molecules.

        Fingerprints and descriptors describe a molecule fully, and are computed without its graph.
        """
        is_needed = not get_structure(self.type).has_fragments
        return Union(parse_graphs(column, self.type) if is_needed else [])

    def _compute_measures(self, column: pd.Series, union: Union) -> pd.DataFrame:
        """Return each cell's measures, with summaries of its numeric node and edge attributes."""
        measures = get_structure(self.type).measures
        parts = [pd.DataFrame([measures(cell) if isinstance(cell, str) else {} for cell in column])]
        for part, numbers, owners in (
            ("nodes", self.nodes.numbers(union.nodes), union.owners),
            ("edges", self.edges.numbers(union.edges), union.edge_owners),
        ):
            for summary in ("mean", "std", "min", "max", "sum") if numbers.shape[1] else ():
                summaries = numbers.groupby(owners).agg(summary).reindex(range(len(column)))
                parts.append(summaries.add_prefix(f"{summary} of its {part}' "))
        table = pd.concat(parts, axis=1).reindex(range(len(column))).astype(float)
        return table.where(np.isfinite(table))

    def _find_patterns(self, column: pd.Series, union: Union) -> Found:
        """Find the patterns in each cell: Morgan fragments or Weisfeiler-Lehman subtrees."""
        if (structure := get_structure(self.type)).has_fragments:
            fragments_by_row = (
                structure.fragments(cell) if isinstance(cell, str) else {} for cell in column
            )
            triples = [
                (row, *pair)
                for row, fragments in enumerate(fragments_by_row)
                for pair in fragments.items()
            ]
            rows, patterns, counts = np.array(triples, np.int64).reshape(-1, 3).T
            return rows, patterns, counts
        # Weisfeiler-Lehman subtrees are counted for the shape alone, and again with the
        # categorical attributes if there are any.
        labels, arcs = self.nodes.codes(union.nodes), self.edges.codes(union.edges)
        variants = [(labels[[]], arcs[[]], ROUNDS_OF_SHAPE), (labels, arcs, ROUNDS)]
        rounds = []
        for nodes, edges, count in variants if labels.shape[1] or arcs.shape[1] else variants[1:]:
            colours, arc_hashes = hash_attributes(nodes), colour_arcs(union, edges)
            rounds += [colours] if nodes.shape[1] else []
            rounds += [colours := refine_colours(colours, union, arc_hashes) for _ in range(count)]
        rows = np.tile(union.owners, len(rounds))
        return rows, np.concatenate(rounds).view(np.int64), np.ones(len(rows))

    def _count_patterns(self, occurrences: Found, size: int) -> Any:
        """Return a sparse matrix of the scaled log counts of the patterns kept in training."""
        rows, patterns, counts = occurrences
        indices = pd.Index(self.patterns).get_indexer(patterns)
        is_known = indices >= 0
        entries = counts[is_known].astype(float), (rows[is_known], indices[is_known])
        return sparse.csr_matrix(entries, (size, len(self.patterns))).log1p() / (self.unit or 1)

    def transform(self, column: pd.Series) -> Any:
        """Encode the column. The matrix is sparse if it has text features, and dense otherwise."""
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        union = self._join_graphs(column := pd.Series(distinct))
        measures = self._compute_measures(column, union).reindex(columns=list(self.measures))
        parts = [block.transform(measures[name]) for name, block in self.measures.items()]
        counts, sentences = (
            self._count_patterns(self._find_patterns(column, union), len(column)),
            _join_leaf_words(union),
        )
        sparse_parts = [counts, *(block.transform(sentences) for block in self.words)]
        parts += [part * (AMONG_WORDS if self.words else 1) for part in sparse_parts]
        matrix = sparse.hstack(list(map(sparse.csr_matrix, parts)), format="csr")[codes]
        return matrix if self.words else matrix.toarray()


def _join_leaf_words(union: Union) -> pd.Series:
    """Join the words at each tree's leaves into one text."""
    words = union.nodes.reindex(columns=[WORD])[WORD].to_numpy(object)
    words_by_tree = np.split(words, union.sizes.cumsum())[:-1]
    return pd.Series(
        [
            " ".join(word for word in tree_words if isinstance(word, str))
            for tree_words in words_by_tree
        ],
        dtype="str",
    )
