"""The yardstick of generators: it hands back real rows."""

import io
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator


class IdentityGenerator(BaseEstimator):
    """No generator can be more useful, or less private."""

    takes_raw = True

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.rows_ = X.reset_index(drop=True).to_parquet()
        return self

    def sample(self, count: int, rng: np.random.Generator) -> pd.DataFrame:
        rows = pd.read_parquet(io.BytesIO(self.rows_))
        return rows.iloc[np.resize(rng.permutation(len(rows)), count)].reset_index(drop=True)
