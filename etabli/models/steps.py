"""`preprocess.steps`: from typed rows to typed rows."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, located
from etabli.data.rows import Rows
from etabli.data.tables.columns.dtypes import type_of_dtype, with_dtype
from etabli.data.tables.columns.labels import later_spellings, respell, usual_spellings
from etabli.data.tables.readers.table import text_column
from etabli.models.fitted_step import FittedStep
from etabli.settings.sections import Case, ColumnType, Step

ROWS_TRIED, BATCHES_TRIED, ROWS_TRIED_ALONE = 2_000, 10, 3


class Steps:
    """All of `preprocess.steps`, in order. The dtypes of what they return are believed."""

    def __init__(self, steps: list[Step], seed: int, case: Case) -> None:
        self.case = case
        self.steps = [FittedStep(step, seed) for step in steps]

    def fit_transform(
        self, rows: Rows, y: pd.Series | pd.DataFrame | None, types: dict[str, ColumnType]
    ) -> pd.DataFrame:
        table = _with_unique_index(rows.features)
        labelled = (name for name, type_ in types.items() if type_ in ("category", "boolean"))
        self.labels = {n: later_spellings(usual_spellings(table[n], self.case)) for n in labelled}
        y = None if y is None else y.set_axis(table.index)
        for step in self.steps:
            table = step.fit_transform(table, y, rows)
        if table.columns.empty:
            raise EtabliError("preprocess.steps: no column is left to learn from.")
        self.types = {name: type_of_dtype(table[name], types.get(name)) for name in table}
        return self._typed(table).set_axis(rows.features.index)

    def transform(self, features: pd.DataFrame) -> pd.DataFrame:
        table = self._as_in_training(_with_unique_index(features))
        for step in self.steps:
            table = step.transform(table)
        return self._typed(table).set_axis(features.index)

    def _as_in_training(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The encoder knows SOUTH for South by itself, and a step does not."""
        respelt = {
            n: respell(rows[n], usual, self.case)[0].array for n, usual in self.labels.items()
        }
        return rows.assign(**respelt)

    def unseen(self, features: pd.DataFrame) -> dict[str, pd.Series]:
        rows = self._as_in_training(features)
        new = {
            n: rows[n][~rows[n].isin(list(usual.values()))].dropna()
            for n, usual in self.labels.items()
        }
        return {name: cells for name, cells in new.items() if len(cells)}

    def _typed(self, table: pd.DataFrame) -> pd.DataFrame:
        with located("preprocess.steps"):
            return pd.DataFrame({n: with_dtype(table[n], one) for n, one in self.types.items()})

    def require_row_by_row(self, features: pd.DataFrame) -> None:
        """A mean over the batch would leak between test rows, and change with each request."""
        table = _with_unique_index(features.iloc[:: max(len(features) // ROWS_TRIED, 1)])
        # A quantile or a count differs between small batches, in whichever rows it touches.
        batches = np.array_split(np.arange(len(table)), min(BATCHES_TRIED, len(table)))
        batches += [batch[:1] for batch in batches[:ROWS_TRIED_ALONE]]
        for step in self.steps:
            together = step.transform(table)
            for batch in batches:
                with located(f"in a batch of {counted(len(batch), 'row')}"):
                    apart = step.transform(table.iloc[batch])
                for name in together:
                    if len(lines := apart.index[_differ(apart[name], together[name].iloc[batch])]):
                        raise EtabliError(
                            f"preprocess.steps: {step.path} gives line {lines[0]} another {name!r} "
                            "among other rows. Learn what it needs of them, such as a mean, in a "
                            "transformer's fit, and draw nothing at random."
                        )
            table = together


def _with_unique_index(table: pd.DataFrame) -> pd.DataFrame:
    return table if table.index.is_unique else table.reset_index(drop=True)


def _differ(first: pd.Series, second: pd.Series) -> np.ndarray:
    if first.dtype.kind in "iufb" and second.dtype.kind in "iufb":  # a batch sways last digits
        a, b = (one.to_numpy(float, na_value=np.nan) for one in (first, second))
        return ~np.isclose(a, b, rtol=1e-4, atol=1e-6, equal_nan=True)
    return np.asarray(text_column(first) != text_column(second))
