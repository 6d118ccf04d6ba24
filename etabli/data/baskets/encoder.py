"""The encoder that turns typed rows into a basket-by-item matrix, for association rules."""

import json
from collections import Counter
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.compatibility.names import RenamedAttributes
from etabli.data.baskets.layouts import ITEMS
from etabli.data.encoders.base import Encoder, Feature
from etabli.data.tables.columns.labels import TRUTH, label_key
from etabli.data.tables.columns.tags import JOINER
from etabli.data.value_bands import fit_value_bands
from etabli.settings.sections import Case, ColumnType


class ItemEncoder(RenamedAttributes, Encoder):
    """An encoder of rows as a sparse 0/1 matrix with one column for each item.

    A basket gives its items. In a table of only yes/no columns, each yes gives its column's name.
    In any other table, each cell gives the item `name=value`.
    """

    case: Case = "merge"  # A model of format 1 lacks this attribute.

    def __init__(
        self, types: dict[str, ColumnType], holds_baskets: bool, case: Case = "merge"
    ) -> None:
        self.types = types
        self.case = case
        self.holds_baskets = holds_baskets

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Learn each column's bins, and the items with their most frequent spellings."""
        self.bands_ = {name: fit_value_bands(X[name]) for name in self.types}
        keys = {
            name: set(self.bands_[name](X[name]).dropna().map(label_key)) for name in self.types
        }
        # If all columns are yes/no, as in a one-hot table of purchases, a "no" is not an item.
        self.ticked_ = not self.holds_baskets and all(
            values <= set(TRUTH) for values in keys.values()
        )
        counts = Counter(item for basket in self._baskets(X) for item in basket)
        usual: dict[str, str] = {}
        for item, _ in counts.most_common():
            usual.setdefault(label_key(item, self.case), item)
        self.indices_ = {key: index for index, key in enumerate(sorted(usual))}
        self.items_ = [usual[key] for key in self.indices_]
        return self

    def _baskets(self, X: pd.DataFrame) -> list[list[str]]:
        """Return the list of items of each row."""
        if self.holds_baskets:
            return [json.loads(cell) for cell in X[ITEMS]]
        baskets: list[list[str]] = [[] for _ in range(len(X))]
        for name, type_ in self.types.items():
            if type_ == "tags":
                for basket, cell in zip(baskets, X[name].fillna(""), strict=True):
                    basket += [f"{name}={choice}" for choice in cell.split(JOINER) if choice]
                continue
            codes, values = pd.factorize(self.bands_[name](X[name]))
            items = [self._item(name, value) for value in values] + [None]
            for basket, code in zip(baskets, codes, strict=True):
                if item := items[code]:
                    basket.append(item)
        return baskets

    def _item(self, name: str, value: str) -> str | None:
        """Return the item for a column's value, or None for a "no" in a yes/no table."""
        if self.ticked_:
            return name if TRUTH.get(label_key(value)) == "true" else None
        return f"{name}={value}"

    @property
    def is_sparse(self) -> bool:
        """Return True, since the matrix is always sparse."""
        return True

    def features(self) -> list[Feature]:
        """Return each item with the column that it comes from."""

        def source(item: str) -> str:
            """Return an item's column. The longest name wins: a=b=c comes from a=b, not from a."""
            return max((name for name in self.types if f"{item}=".startswith(f"{name}=")), key=len)

        return [(item, ITEMS if self.holds_baskets else source(item)) for item in self.items_]

    @property
    def width(self) -> int:
        """Return the number of items."""
        return len(self.items_)

    def transform(self, X: pd.DataFrame) -> Any:
        """Return the sparse basket-by-item matrix. Items not seen in training are left out."""
        from scipy import sparse

        baskets = self._baskets(X)
        index = {
            item: self.indices_.get(label_key(item, self.case)) for item in set().union(*baskets)
        }
        cells = {(row, index[item]) for row, basket in enumerate(baskets) for item in basket}
        known = np.array([cell for cell in cells if cell[1] is not None], int).reshape(-1, 2)
        return sparse.csr_matrix((np.ones(len(known)), known.T), (len(baskets), self.width))

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        """Return each occurrence of an item not seen in training, or {} if there is none."""
        unknown = [
            (row, item)
            for row, basket in zip(X.index, self._baskets(X), strict=True)
            for item in basket
            if label_key(item, self.case) not in self.indices_
        ]
        cells = pd.Series([item for _, item in unknown], [row for row, _ in unknown])
        return {ITEMS: cells} if unknown else {}
