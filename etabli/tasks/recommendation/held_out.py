"""What the users chose in rows that a model has not learned from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.interactions.catalogue import Catalogue, Roles, locate
from etabli.data.partition import Folds, sample_indices
from etabli.data.rows import Rows
from etabli.metrics.lists import Judged

MOST_VALIDATED_USERS = 10_000  # of all the folds together


def join_columns(rows: Rows) -> pd.DataFrame:
    """Return the rows of a study as one table of interactions."""
    return pd.concat([rows.features, rows.targets], axis=1)


def make_user_rows(users: pd.Index) -> Rows:
    """Return the rows that a scorer weighs: one for each list, and resampled by user."""
    nothing = pd.DataFrame(index=range(len(users)))
    return Rows(nothing, nothing, nothing, groups=pd.factorize(users)[0])


@dataclass
class HeldOut:
    """The users who chose an item that counts, with those items and the sizes of their history."""

    users: pd.Index
    relevant: Any  # a sparse matrix of users by the catalogue's items
    chosen: np.ndarray  # each user's number of such items, including those outside the catalogue
    history: np.ndarray  # each user's number of different items before

    @classmethod
    def of(
        cls, earlier: pd.DataFrame, later: pd.DataFrame, catalogue: Catalogue, reorders: bool
    ) -> Self:
        """Find what the users chose `later`. Unless `reorders`, only new items count."""
        roles: Roles = catalogue.roles
        later = later[later[roles.weight] != 0] if roles.weight in later else later
        (owners, users), (codes, items) = (pd.factorize(later[n]) for n in (roles.user, roles.item))
        known = locate(users, earlier[roles.user])
        own_codes, own_items = pd.factorize(earlier[roles.item][known >= 0])
        had = pd.unique(known[known >= 0] * len(own_items) + own_codes)
        had_by, had_items = np.divmod(had, max(len(own_items), 1))
        pairs = pd.unique(owners * len(items) + codes)
        if not reorders:
            places = items.get_indexer(own_items)[had_items]
            pairs = pairs[~pd.Index(pairs).isin((had_by * len(items) + places)[places >= 0])]
        owners, codes = np.divmod(pairs, max(len(items), 1))
        is_listed = (columns := catalogue.index.get_indexer(items)[codes]) >= 0
        relevant = sparse.csr_matrix(
            (np.ones(is_listed.sum(), np.int8), (owners[is_listed], columns[is_listed])),
            (len(users), len(catalogue.items)),
        )
        chosen, history = (np.bincount(part, minlength=len(users)) for part in (owners, had_by))
        return cls(users, relevant, chosen, history).select(np.flatnonzero(chosen))

    @classmethod
    def of_fold(
        cls, table: pd.DataFrame, folds: Folds, number: int, catalogue: Catalogue, reorders: bool
    ) -> Self:
        """Return a seeded sample of the known users of one fold of the training rows."""
        earlier, later = (table.iloc[side] for side in folds.rows(number))
        held_out = cls.of(earlier, later, catalogue, reorders)
        known = np.flatnonzero(held_out.is_known)
        most = max(MOST_VALIDATED_USERS // len(folds), 1)
        return held_out.select(known[sample_indices(len(known), most, number)])

    @property
    def is_known(self) -> np.ndarray:
        """A mask of the users who have a history."""
        return self.history > 0

    def select(self, users: np.ndarray) -> Self:
        """Return only the users at these positions."""
        parts = self.users[users], self.relevant[users], self.chosen[users], self.history[users]
        return type(self)(*parts)

    @classmethod
    def stack(cls, parts: list[Self]) -> Self:
        """Return the users of several folds, one fold after the other."""
        return cls(
            parts[0].users.append([part.users for part in parts[1:]]),
            sparse.vstack([part.relevant for part in parts], "csr"),
            np.concatenate([part.chosen for part in parts]),
            np.concatenate([part.history for part in parts]),
        )

    def judge(self, scores: Any) -> Judged:
        """Judge a model's scores, which have a row for each of these users."""
        return Judged.of(scores, self.relevant, self.chosen)
