"""A column of graphs, trees or molecules as numbers: measures, counts of patterns, and words."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.encoders.blocks import NumberBlock, TextBlock
from etabli.data.encoders.spellings import SpellingBlock
from etabli.data.graphs.attributes import Attributes
from etabli.data.graphs.graph import Union
from etabli.data.graphs.refinement import arc_colours, colours_of, refined
from etabli.data.graphs.structure import graphs_in, structure_of
from etabli.data.graphs.trees import WORD
from etabli.settings.sections import Scale

MOST_PATTERNS, MOST_LABELS = 1_000, 100
ROUNDS, ROUNDS_OF_SHAPE = 3, 2
AMONG_WORDS = 0.3  # so many features need ten times the usual penalty, which this amounts to

Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # the row, the pattern, and how often


class StructureBlock:
    def __init__(self, column: pd.Series, type_: str, scale: Scale, most: int) -> None:
        self.type, self.words = type_, list[Any]()
        union = self._union(column)
        nodes = union.nodes
        if structure_of(type_).is_wordy(column):
            sentences, nodes = _sentences(union), nodes.drop(columns=WORD)
            self.words = [TextBlock(sentences, most), SpellingBlock(sentences, most)]
        self.nodes = Attributes(nodes, MOST_LABELS)
        self.edges = Attributes(union.edges, MOST_LABELS)
        self.measures = {
            str(name): NumberBlock(values, scale)
            for name, values in self._measures(column, union).items()
            if values.nunique(dropna=False) > 1
        }
        for block in list(self.measures.values())[1:]:  # one mark of a gap is enough
            block.marks_gaps, block.likelihood = False, ["gaussian"]
        found = self._found(column, union)
        patterns, graphs = np.unique(
            pd.DataFrame(np.c_[found[:2]]).drop_duplicates()[1], return_counts=True
        )
        common = np.argsort(-graphs, kind="stable")[: min(MOST_PATTERNS, most, (graphs > 1).sum())]
        self.patterns, self.unit = patterns[np.sort(common)], 1.0
        # A row of counts weighs about as much as one of words does, and keeps its size.
        self.unit = float(np.sqrt(self._counts(found, len(column)).power(2).sum() / len(column)))
        self.likelihood = [one for block in self.measures.values() for one in block.likelihood]
        self.likelihood += ["multinomial"] * len(self.patterns)
        self.likelihood += [one for block in self.words for one in block.likelihood]

    @property
    def suffixes(self) -> list[str]:
        blocks = self.measures.items()
        measures = [mark or f"_{name}" for name, block in blocks for mark in block.suffixes]
        patterns = [f"_pattern_{one:x}" for one in self.patterns.view(np.uint64).tolist()]
        return measures + patterns + [one for block in self.words for one in block.suffixes]

    def _union(self, column: pd.Series) -> Union:
        """Fingerprints and descriptors say all of a molecule, and are had without its graph."""
        is_needed = not structure_of(self.type).has_fragments
        return Union(graphs_in(column, self.type) if is_needed else [])

    def _measures(self, column: pd.Series, union: Union) -> pd.DataFrame:
        measures = structure_of(self.type).measures
        parts = [pd.DataFrame([measures(one) if isinstance(one, str) else {} for one in column])]
        for part, numbers, owners in (
            ("nodes", self.nodes.numbers(union.nodes), union.owners),
            ("edges", self.edges.numbers(union.edges), union.edge_owners),
        ):
            for summary in ("mean", "std", "min", "max", "sum") if numbers.shape[1] else ():
                own = numbers.groupby(owners).agg(summary).reindex(range(len(column)))
                parts.append(own.add_prefix(f"{summary} of its {part}' "))
        table = pd.concat(parts, axis=1).reindex(range(len(column))).astype(float)
        return table.where(np.isfinite(table))

    def _found(self, column: pd.Series, union: Union) -> Found:
        if (structure := structure_of(self.type)).has_fragments:
            each = (structure.fragments(one) if isinstance(one, str) else {} for one in column)
            triples = [(row, *pair) for row, own in enumerate(each) for pair in own.items()]
            rows, patterns, counts = np.array(triples, np.int64).reshape(-1, 3).T
            return rows, patterns, counts
        # Weisfeiler and Lehman's subtrees: of the shape alone, and with any labels.
        labels, arcs = self.nodes.codes(union.nodes), self.edges.codes(union.edges)
        ways = [(labels[[]], arcs[[]], ROUNDS_OF_SHAPE), (labels, arcs, ROUNDS)]
        rounds = []
        for nodes, edges, count in ways if labels.shape[1] or arcs.shape[1] else ways[1:]:
            colours, along = colours_of(nodes), arc_colours(union, edges)
            rounds += [colours] if nodes.shape[1] else []
            rounds += [colours := refined(colours, union, along) for _ in range(count)]
        rows = np.tile(union.owners, len(rounds))
        return rows, np.concatenate(rounds).view(np.int64), np.ones(len(rows))

    def _counts(self, found: Found, size: int) -> Any:
        rows, patterns, counts = found
        places = pd.Index(self.patterns).get_indexer(patterns)
        known = places >= 0
        entries = counts[known].astype(float), (rows[known], places[known])
        return sparse.csr_matrix(entries, (size, len(self.patterns))).log1p() / (self.unit or 1)

    def transform(self, column: pd.Series) -> Any:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        union = self._union(column := pd.Series(distinct))
        measures = self._measures(column, union).reindex(columns=list(self.measures))
        parts = [block.transform(measures[name]) for name, block in self.measures.items()]
        counts, sentences = self._counts(self._found(column, union), len(column)), _sentences(union)
        sparse_parts = [counts, *(block.transform(sentences) for block in self.words)]
        parts += [one * (AMONG_WORDS if self.words else 1) for one in sparse_parts]
        matrix = sparse.hstack(list(map(sparse.csr_matrix, parts)), format="csr")[codes]
        return matrix if self.words else matrix.toarray()


def _sentences(union: Union) -> pd.Series:
    words = union.nodes.reindex(columns=[WORD])[WORD].to_numpy(object)
    each = np.split(words, union.sizes.cumsum())[:-1]
    return pd.Series([" ".join(w for w in own if isinstance(w, str)) for own in each], dtype="str")
