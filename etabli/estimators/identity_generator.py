"""The baseline that generators are compared with, which returns real rows."""

import io
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator


class IdentityGenerator(BaseEstimator):
    """A baseline generator that returns real training rows.

    No generator can be more useful, or less private.

    Parameters
    ----------
    None

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> model = IdentityGenerator().fit(pd.DataFrame({"age": [20, 30, 40]}))
    >>> sorted(model.sample(3, np.random.default_rng(0)).age)
    [20, 30, 40]
    """

    takes_raw = True

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Store a copy of the training rows.

        Parameters
        ----------
        X : DataFrame
        y : ignored

        Returns
        -------
        self
        """
        self.rows_ = X.reset_index(drop=True).to_parquet()
        return self

    def sample(self, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Return training rows in random order. No row is repeated until all have been used.

        Parameters
        ----------
        count : int
            The number of rows to return.
        rng : numpy.random.Generator

        Returns
        -------
        DataFrame
        """
        rows = pd.read_parquet(io.BytesIO(self.rows_))
        return rows.iloc[np.resize(rng.permutation(len(rows)), count)].reset_index(drop=True)
