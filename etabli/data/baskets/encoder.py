"""Typed rows to a matrix of baskets by items, for association rules."""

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
from etabli.data.value_bands import bands
from etabli.settings.sections import Case, ColumnType


class ItemEncoder(RenamedAttributes, Encoder):
    """A basket gives its items, a ticked column its name, and any other column `name=value`."""

    case: Case = "merge"  # in a model of format 1

    def __init__(
        self, types: dict[str, ColumnType], holds_baskets: bool, case: Case = "merge"
    ) -> None:
        self.types = types
        self.case = case
        self.holds_baskets = holds_baskets

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.bands_ = {name: bands(X[name]) for name in self.types}
        keys = {
            name: set(self.bands_[name](X[name]).dropna().map(label_key)) for name in self.types
        }
        # Where all columns are ticks, as in a one-hot table of purchases, an absence is no item.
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
        if self.ticked_:
            return name if TRUTH.get(label_key(value)) == "true" else None
        return f"{name}={value}"

    @property
    def is_sparse(self) -> bool:
        return True

    def features(self) -> list[Feature]:
        def source(item: str) -> str:
            """Of the columns a and a=b, the item a=b=c comes from the second."""
            return max((one for one in self.types if f"{item}=".startswith(f"{one}=")), key=len)

        return [(item, ITEMS if self.holds_baskets else source(item)) for item in self.items_]

    @property
    def width(self) -> int:
        return len(self.items_)

    def transform(self, X: pd.DataFrame) -> Any:
        from scipy import sparse

        baskets = self._baskets(X)
        index = {
            item: self.indices_.get(label_key(item, self.case)) for item in set().union(*baskets)
        }
        cells = {(row, index[item]) for row, basket in enumerate(baskets) for item in basket}
        known = np.array([cell for cell in cells if cell[1] is not None], int).reshape(-1, 2)
        return sparse.csr_matrix((np.ones(len(known)), known.T), (len(baskets), self.width))

    def unseen(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        items = (item for basket in self._baskets(X) for item in basket)
        unknown = [item for item in items if label_key(item, self.case) not in self.indices_]
        return {ITEMS: pd.Series(unknown)} if unknown else {}
