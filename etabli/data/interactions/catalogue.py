"""The catalogue of items, which turns rows of interactions into a matrix of users by items."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.plan import Plan


class Roles(NamedTuple):
    """The names of the columns of a table of interactions."""

    user: str
    item: str
    time: str | None
    weight: str | None

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """Return the roles in a study's plan."""
        return cls(plan.features[0], plan.table.targets[0], plan.time, plan.weight)

    @property
    def list_columns(self) -> list[str]:
        """The names of a list's columns. The user's and the item's are changed if they clash."""
        own = ("rank", "score", "method", "warnings")
        user, item = ("input_" * (name in own) + name for name in (self.user, self.item))
        return [user, "rank", item, "score", "method"]


class Interactions(NamedTuple):
    """A matrix with a row for each user and a column for each item."""

    strengths: Any  # sparse; 1 for each pair, unless the rows have weights
    # For each stored pair, how long before the latest row it last occurred, as a share of the
    # training period. Without times, all ages are 0.
    ages: np.ndarray

    @classmethod
    def from_matrix(cls, strengths: Any) -> Self:
        """Return interactions without times, from a dense or sparse matrix of users by items."""
        matrix = sparse.csr_matrix(strengths, dtype=np.float32, copy=True)
        matrix.sum_duplicates()
        return cls(matrix, np.zeros(matrix.nnz, np.float32))

    def fade(self, half_life: float | None, by_user: bool = False) -> Any:
        """Return the strengths, halved for each `half_life` of age.

        With `by_user`, ages count from each user's own latest interaction.
        """
        matrix, ages = self.strengths.copy(), self.ages
        if half_life and len(ages):
            if by_user:
                sizes = np.diff(matrix.indptr)
                latest = np.minimum.reduceat(ages, matrix.indptr[:-1][sizes > 0])
                ages = ages - np.repeat(latest, sizes[sizes > 0])
            matrix.data *= np.exp2(-(ages / half_life).clip(max=60)).astype(np.float32)
        return matrix


def to_seconds(times: pd.Series) -> np.ndarray:
    """Return dates as seconds since 1970, or numbers as they are. A missing time is NaN."""
    if times.dtype.kind == "M":
        times = (times - pd.Timestamp(0)).dt.total_seconds()
    return np.asarray(times.to_numpy(float))


def locate(known: pd.Index, ids: pd.Series) -> np.ndarray:
    """Return each id's position among the known ones, or -1. It is quick for ids that repeat."""
    codes, distinct = pd.factorize(ids)
    return np.asarray(np.append(known.get_indexer(distinct), -1)[codes])


@dataclass
class Catalogue:
    """The items of the training rows, with the scales of those rows' times and weights."""

    roles: Roles
    items: list[str]
    period: float = 1.0
    usual_weight: float = 1.0

    @classmethod
    def of(cls, rows: pd.DataFrame, roles: Roles) -> Self:
        """Return the catalogue of these rows."""
        catalogue = cls(roles, sorted(rows[roles.item].unique()))
        if roles.time:
            catalogue.period = float(np.ptp(to_seconds(rows[roles.time]))) or 1.0
        if roles.weight and len(positive := rows[roles.weight][rows[roles.weight] > 0]):
            catalogue.usual_weight = float(positive.median())
        return catalogue

    @cached_property
    def index(self) -> pd.Index:
        """The items, for looking up their positions."""
        return pd.Index(self.items, dtype="str")

    def encode(self, rows: pd.DataFrame) -> Interactions:
        """Return the matrix of the rows' users, in the order in which they first appear.

        Unknown items are left out. A missing time is the user's latest, and a missing weight is
        the usual one.
        """
        roles = self.roles
        users, distinct = pd.factorize(rows[roles.user])
        is_known = (items := locate(self.index, rows[roles.item])) >= 0
        pairs = users[is_known].astype(np.int64) * len(self.items) + items[is_known]
        order = np.argsort(pairs, kind="stable")
        starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        strengths, ages = np.ones(len(starts), np.float32), np.zeros(len(starts))
        if roles.weight in rows and len(starts):
            weights = rows[roles.weight].fillna(self.usual_weight).to_numpy()[is_known].clip(0)
            # The logarithm keeps one huge order from outweighing all the others.
            strengths = np.log2(1 + np.add.reduceat(weights[order], starts) / self.usual_weight)
        if roles.time in rows and len(starts):
            seconds = to_seconds(rows[roles.time])[is_known]
            if (is_missing := np.isnan(seconds)).any():
                np.fmax.at(latest := np.full(len(distinct), np.nan), users[is_known], seconds)
                seconds = np.where(is_missing, latest[users[is_known]], seconds)
            elapsed = np.nan_to_num(np.fmax.reduce(seconds) - seconds) / self.period
            ages = np.minimum.reduceat(elapsed[order], starts)
        owners, columns = np.divmod(pairs[order][starts], len(self.items))
        bounds = np.searchsorted(owners, np.arange(len(distinct) + 1))
        parts = strengths.astype(np.float32), columns.astype(np.int32), bounds.astype(np.int32)
        return Interactions(sparse.csr_matrix(parts, (len(distinct), len(self.items))), ages)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


def gather_histories(users: pd.Index, rows: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Return the rows from which a model makes a list for each of these users, in their order."""
    placeholders = pd.DataFrame({roles.user: users.array})
    return pd.concat([placeholders, rows[locate(users, rows[roles.user]) >= 0]], ignore_index=True)
