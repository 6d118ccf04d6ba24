"""`preprocess.steps`: from typed rows to typed rows."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, located
from etabli.data.rows import Rows
from etabli.data.tables.columns.dtypes import type_of_dtype, with_dtype
from etabli.models.fitted_step import FittedStep
from etabli.settings.sections import ColumnType, Step

ROWS_TRIED_TOGETHER, ROWS_TRIED_ALONE = 200, 5


class Steps:
    """All of `preprocess.steps`, in order. The dtypes of what they return are believed."""

    def __init__(self, steps: list[Step], seed: int) -> None:
        self.steps = [FittedStep(step, seed) for step in steps]

    def fit_transform(
        self, rows: Rows, y: pd.Series | None, types: dict[str, ColumnType]
    ) -> pd.DataFrame:
        table = _with_unique_index(rows.features)
        y = None if y is None else y.set_axis(table.index)
        for step in self.steps:
            table = step.fit_transform(table, y, rows)
        if table.columns.empty:
            raise EtabliError("preprocess.steps: no column is left to learn from.")
        self.types = {name: type_of_dtype(table[name], types.get(name)) for name in table}
        return self._typed(table).set_axis(rows.features.index)

    def transform(self, features: pd.DataFrame) -> pd.DataFrame:
        table = _with_unique_index(features)
        for step in self.steps:
            table = step.transform(table)
        return self._typed(table).set_axis(features.index)

    def _typed(self, table: pd.DataFrame) -> pd.DataFrame:
        with located("preprocess.steps"):
            return pd.DataFrame({n: with_dtype(table[n], one) for n, one in self.types.items()})

    def require_row_by_row(self, features: pd.DataFrame) -> None:
        """A mean over the batch would leak between test rows, and change with each request."""
        table = _with_unique_index(features.iloc[:: max(len(features) // ROWS_TRIED_TOGETHER, 1)])
        # Rows with a gap come first, since filling one from the batch shows nowhere else.
        gaps = np.unique(table.isna().to_numpy().argmax(axis=0))
        tried = [
            *gaps[:ROWS_TRIED_ALONE],
            *np.linspace(0, len(table) - 1, ROWS_TRIED_ALONE, dtype=int),
        ]
        for step in self.steps:
            together = step.transform(table)
            for row in dict.fromkeys(tried):
                with located("for a single row"):
                    alone = step.transform(table.iloc[[row]])
                for name in (
                    n for n in together if not _agree(alone[n].iloc[0], together[n].iloc[row])
                ):
                    raise EtabliError(
                        f"preprocess.steps: {step.path} gives line {table.index[row]} another "
                        f"{name!r} alone than among other rows. Learn what it needs of them, "
                        "such as a mean, in a transformer's fit, and draw nothing at random."
                    )
            table = together


def _with_unique_index(table: pd.DataFrame) -> pd.DataFrame:
    return table if table.index.is_unique else table.reset_index(drop=True)


def _agree(first: Any, second: Any) -> bool:
    if np.ndim(first) or np.ndim(second):
        return bool(np.array_equal(first, second))
    if pd.isna(first) or pd.isna(second):
        return bool(pd.isna(first) and pd.isna(second))
    if isinstance(first, float | np.floating) and isinstance(second, float | np.floating):
        return bool(np.isclose(first, second, rtol=1e-4, atol=1e-6))  # a batch sways last digits
    return bool(first == second)
