"""The yardstick of generators: it hands back real rows."""

import io
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator


class IdentityGenerator(BaseEstimator):
    """Hands back real rows. No generator can be more useful, or less private.

    Parameters
    ----------
    (It has none.)

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> model = IdentityGenerator().fit(pd.DataFrame({"age": [20, 30, 40]}))
    >>> sorted(model.sample(3, np.random.default_rng(0)).age)
    [20, 30, 40]
    """

    takes_raw = True

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Keep the rows.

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
        """Draw rows, each once before any is drawn again.

        Parameters
        ----------
        count : int
        rng : numpy.random.Generator

        Returns
        -------
        DataFrame
        """
        rows = pd.read_parquet(io.BytesIO(self.rows_))
        return rows.iloc[np.resize(rng.permutation(len(rows)), count)].reset_index(drop=True)
