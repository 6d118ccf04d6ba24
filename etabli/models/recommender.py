"""A fitted recommender with its catalogue. This class is pickled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.interactions.catalogue import Catalogue

MOST_REASONS, MOST_WEIGHED = 3, 200


@dataclass
class FittedRecommender:
    """A model that makes lists from interactions. It holds nothing about any one user."""

    catalogue: Catalogue
    estimator: Any
    reorders: bool

    def outputs(self, rows: pd.DataFrame) -> Any:
        """Return a sparse matrix of each user's best items. Users are in the order of the rows."""
        return self.estimator.rank(self.catalogue.encode(rows), self.reorders)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return the items that are not in the catalogue, under the name of their column."""
        items = rows[name := self.catalogue.roles.item].dropna()
        unknown = items[self.catalogue.index.get_indexer(items) < 0]
        return {name: unknown} if len(unknown) else {}

    def list_reasons(self, rows: pd.DataFrame, items: np.ndarray) -> list[list[str]]:
        """List, for each of these items, the user's own items that add the most to its score.

        `rows` are one user's. Each of the strongest items is scored as if it were the only one.
        """
        history = self.catalogue.encode(rows).fade(self.estimator.history_half_life, by_user=True)
        kept = np.argsort(-history.data, kind="stable")[:MOST_WEIGHED]
        own, shape = history.indices[kept], (len(kept), history.shape[1])
        singles = sparse.csr_matrix((history.data[kept], (np.arange(len(kept)), own)), shape)
        shares = self.estimator.score_items(singles)[:, items]
        if self.reorders and self.estimator.repeat_weight:
            shares = np.where(own[:, None] == items, np.inf, shares)
        order = np.argsort(-shares, axis=0, kind="stable")[:MOST_REASONS]
        return [
            [self.catalogue.items[own[n]] for n in order[:, place] if shares[n, place] > 0]
            for place in range(len(items))
        ]
