"""Rows with all that is known of them, as one value."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.graphs.structure import STRUCTURES, structure_of
from etabli.data.schema import Schema


@dataclass(frozen=True)
class Rows:
    """Indexing takes the same rows of every part, so that no part can be left behind."""

    features: pd.DataFrame
    targets: pd.DataFrame  # a column for each target, and none where there is no target
    others: pd.DataFrame  # what no model sees, though scores may be compared across it
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # rows of one group stay on one side of any split
    times: np.ndarray | None = None  # later rows are never used to predict earlier ones

    @property
    def ids(self) -> pd.Index:
        """What names each row for a person: its line in its file."""
        return self.features.index

    @property
    def have_weight(self) -> np.ndarray:
        """A mask of the rows that count."""
        return np.ones(len(self), bool) if self.weights is None else self.weights > 0

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, indices: np.ndarray | slice) -> Self:
        def taken(part: Any) -> Any:
            if isinstance(part, pd.DataFrame):
                return part.iloc[indices]
            return None if part is None else part[indices]

        return type(self)(*(taken(getattr(self, field.name)) for field in fields(self)))

    def with_features(self, names: list[str]) -> Self:
        """Those that were no features become so."""
        more = {name: self.column(name).array for name in names if name not in self.features}
        return replace(self, features=self.features.assign(**more)) if more else self

    def column(self, name: str) -> pd.Series:
        """Whatever its role."""
        parts = (self.features, self.targets, self.others)
        return next(part[name] for part in parts if name in part)

    def columns(self, names: list[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(name).array for name in names}, self.ids)


def group_codes(column: pd.Series) -> np.ndarray:
    """A row with no group is a group of its own."""
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, len(column) + np.arange(len(column)), codes)


def group_keys(table: pd.DataFrame, schema: Schema, name: str) -> pd.Series:
    """What the rows share that `split.group` keeps together: a value, or a scaffold."""
    if (type_ := schema.columns[name].type) in STRUCTURES:
        return table[name].map(structure_of(type_).scaffold, "ignore").astype("str")
    return table[name]


def groups_in(table: pd.DataFrame, schema: Schema, name: str) -> np.ndarray:
    return group_codes(group_keys(table, schema, name))
