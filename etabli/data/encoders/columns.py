"""The standard encoder, which turns typed rows into a matrix one column at a time."""

import copy
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.encoders.base import Encoder, Feature
from etabli.data.encoders.blocks import (
    Block,
    CategoryBlock,
    DateBlock,
    KnowsItsLabels,
    NumberBlock,
    TagBlock,
    TextBlock,
)
from etabli.data.encoders.meanings import MeaningBlock
from etabli.data.graphs.block import StructureBlock
from etabli.data.graphs.graph_rows import GraphRows
from etabli.data.graphs.structure import STRUCTURES, parse_graphs
from etabli.data.matrices import to_dense
from etabli.settings.sections import Case, ColumnType, Preprocess, Scale

USUAL = Preprocess()
# Past this many cells, single precision halves the memory and much of the time.
MOST_DOUBLE_PRECISION_CELLS = 1_000_000


class ColumnEncoder(Encoder):
    """An encoder that fits one block per column, chosen by its type, and joins their outputs.

    >>> people = pd.DataFrame({"height": [175.0, 185.0, 160.0]})
    >>> ColumnEncoder({"height": "number"}).fit_transform(people).ravel()
    array([0.6, 1. , 0. ])
    """

    case: Case = "merge"  # The default for models of format 1, which did not store it.
    text: str | None = None

    def __init__(
        self,
        types: dict[str, ColumnType],
        scale: Scale = USUAL.scale,
        max_categories: int = USUAL.max_categories,
        max_words: int = USUAL.max_words,
        case: Case = "merge",
        text: str | None = None,
    ) -> None:
        self.types = types
        self.scale = scale
        self.max_categories = max_categories
        self.max_words = max_words
        self.case = case
        self.text = text

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Fit a block on each column, and choose the precision of the matrix."""
        self.blocks_ = {name: self._block(X[name], type_) for name, type_ in self.types.items()}
        self.dtype_ = self.dtype_for(len(X))
        return self

    def dtype_for(self, rows: int) -> str:
        """Return the dtype for a matrix with this many rows: float32 if it is large."""
        return "float64" if rows * self.width <= MOST_DOUBLE_PRECISION_CELLS else "float32"

    def _block(self, column: pd.Series, type_: ColumnType) -> Block:
        """Fit and return the block that encodes a column of this type."""
        if type_ == "number":
            return NumberBlock(column, self.scale)
        if type_ == "date":
            return DateBlock(column, self.scale)
        if type_ == "text" and self.text:
            return MeaningBlock(column, self.max_words, self.text)
        if type_ == "text":
            return TextBlock(column, self.max_words)
        if type_ == "tags":
            return TagBlock(column, self.max_categories, self.case)
        if type_ in STRUCTURES:
            return StructureBlock(column, type_, self.scale, self.max_words)
        return CategoryBlock(column, self.max_categories, type_ == "boolean", self.case)

    def features(self) -> list[Feature]:
        """Return the name and the source column of each column of the matrix."""
        blocks = self.blocks_.items()
        return [(name + suffix, name) for name, block in blocks for suffix in block.suffixes]

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        """Return the likelihood and width of each run of like outputs within a block."""
        return [
            (kind, len(list(run)))
            for block in self.blocks_.values()
            for kind, run in groupby(block.likelihood)
        ]

    @property
    def is_sparse(self) -> bool:
        """Return whether the matrix is sparse, as it is with words or with substructures."""
        return any(
            isinstance(block, TextBlock)
            or (isinstance(block, StructureBlock) and bool(block.words))
            for block in self.blocks_.values()
        )

    @property
    def width(self) -> int:
        """Return the number of columns of the matrix."""
        return sum(len(block.likelihood) for block in self.blocks_.values())

    def transform(self, X: pd.DataFrame) -> Any:
        """Encode the rows as a dense matrix, or as a sparse one if `is_sparse`."""
        parts = (self.encoded(name, X) for name in self.blocks_)
        if self.is_sparse:
            blocks = [sparse.csr_matrix(part, dtype=self.dtype_) for part in parts]
            return sparse.hstack(blocks, format="csr")
        matrix, start = np.empty((len(X), self.width), self.dtype_), 0
        for part in parts:
            matrix[:, start : start + part.shape[1]] = part
            start += part.shape[1]
        return matrix

    def encoded(self, name: str, X: pd.DataFrame) -> Any:
        """Return the encoded features of one column of `X`."""
        return self.blocks_[name].transform(X[name])

    def raw(self, X: pd.DataFrame) -> Any:
        """Return a table of the encoded features, followed by the text columns left as text."""
        texts = [name for name, type_ in self.types.items() if type_ == "text"]
        others = [to_dense(self.encoded(name, X)) for name in self.blocks_ if name not in texts]
        encoded = pd.DataFrame(np.hstack([np.empty((len(X), 0)), *others]))
        return pd.concat([encoded, X[texts].reset_index(drop=True)], axis=1)

    def graph_rows(self, X: pd.DataFrame) -> GraphRows:
        """Return the graphs of the graph, tree and molecule columns, with the rest encoded."""
        structures = {name: type_ for name, type_ in self.types.items() if type_ in STRUCTURES}
        rest = copy.copy(self)
        rest.blocks_ = {
            name: block for name, block in self.blocks_.items() if name not in structures
        }
        graphs = [parse_graphs(X[name], type_) for name, type_ in structures.items()]
        return GraphRows(rest.transform(X), graphs)

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        """Return the categories that were not seen in training, for each column that has any."""
        unseen_values = {
            name: block.unseen(X[name])
            for name, block in self.blocks_.items()
            if isinstance(block, KnowsItsLabels)
        }
        return {name: values for name, values in unseen_values.items() if len(values)}
