"""A container that keeps the features, targets, weights, groups and times of rows together."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.graphs.structure import STRUCTURES, get_structure
from etabli.data.schema import Schema
from etabli.data.stored_table import AnyRows, StoredTable


@dataclass(frozen=True)
class Rows:
    """Rows with their columns sorted by role. Indexing selects the same rows of every field.

    In a streamed study, `features` and `others` may stay on disk.
    """

    features: AnyRows
    targets: pd.DataFrame  # One column per target. It has no columns if there is no target.
    others: AnyRows  # Columns that no model sees, but that scores may be broken down by.
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # Rows of one group stay on the same side of any split.
    times: np.ndarray | None = None  # Later rows are never used to predict earlier ones.

    @property
    def ids(self) -> pd.Index:
        """Return each row's line number in its file, by which a person can find it."""
        return self.features.index

    @property
    def have_weight(self) -> np.ndarray:
        """Return a mask of the rows with a weight above 0. With no weights, all rows count."""
        return np.ones(len(self), bool) if self.weights is None else self.weights > 0

    @property
    def are_snapshots(self) -> bool:
        """Return whether the rows are of entities that each appear at several times."""
        if self.groups is None or self.times is None:
            return False
        return bool(pd.Series(self.times).groupby(self.groups).nunique().max() > 1)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, indices: np.ndarray | slice) -> Self:
        def select(part: Any) -> Any:
            """Return the selected rows of one field, or None if the field is None."""
            if isinstance(part, pd.DataFrame | StoredTable):
                return part.iloc[indices]
            return None if part is None else part[indices]

        return type(self)(*(select(getattr(self, field.name)) for field in fields(self)))

    def read(self) -> Self:
        """Return the rows with all their columns in memory, where some may have been on disk."""
        if not isinstance(self.features, StoredTable):
            return self
        features, others = self.features.read(), self.others.read()
        labels = dict.fromkeys(self.targets.select_dtypes("category"), "str")
        targets = self.targets.astype(labels).set_axis(features.index)
        return replace(self, features=features, targets=targets, others=others)

    def with_features(self, names: list[str]) -> Self:
        """Return these rows with the named columns added to the features, if they are not there."""
        added = {name: self.column(name).array for name in names if name not in self.features}
        return replace(self, features=self.features.assign(**added)) if added else self

    def column(self, name: str) -> pd.Series:
        """Return the named column, whether it is a feature, a target or neither."""
        parts = (self.features, self.targets, self.others)
        return next(part[name] for part in parts if name in part)

    def columns(self, names: list[str]) -> pd.DataFrame:
        """Return the named columns as a table, whatever their roles."""
        return pd.DataFrame({name: self.column(name).array for name in names}, self.ids)


def encode_groups(column: pd.Series) -> np.ndarray:
    """Return an integer code for each row's group. A missing value gets a code of its own."""
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, len(column) + np.arange(len(column)), codes)


def compute_group_keys(table: pd.DataFrame, schema: Schema, name: str) -> pd.Series:
    """Return the values that `split.group` groups rows by.

    These are the column's own values or, for graphs, trees and molecules, their scaffolds.
    """
    if (type_ := schema.columns[name].type) in STRUCTURES:
        return table[name].map(get_structure(type_).scaffold, "ignore").astype("str")
    return table[name]


def encode_group_column(table: pd.DataFrame, schema: Schema, name: str) -> np.ndarray:
    """Return an integer code for each row's group, when `split.group` names this column."""
    return encode_groups(compute_group_keys(table, schema, name))
