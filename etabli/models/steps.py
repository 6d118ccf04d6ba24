"""The user's `preprocess.steps`, which transform typed rows into typed rows."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, prefix_errors
from etabli.data.rows import Rows
from etabli.data.tables.columns.dtypes import cast_to_type, infer_type_from_dtype
from etabli.data.tables.columns.labels import map_later_spellings, respell, usual_spellings
from etabli.data.tables.readers.table import text_column
from etabli.models.fitted_step import FittedStep
from etabli.settings.sections import Case, ColumnType, Step

ROWS_TRIED, BATCHES_TRIED, ROWS_TRIED_ALONE = 2_000, 10, 3


class Steps:
    """All of `preprocess.steps`, in order.

    The types of the output columns are taken from their dtypes, not inferred from their values.
    """

    def __init__(self, steps: list[Step], seed: int, case: Case) -> None:
        self.case = case
        self.steps = [FittedStep(step, seed) for step in steps]

    def fit_transform(
        self, rows: Rows, y: pd.Series | pd.DataFrame | None, types: dict[str, ColumnType]
    ) -> pd.DataFrame:
        """Fit the steps in order and return their output.

        This also records the training spellings of the categories, and the types of the output
        columns.
        """
        table = _with_unique_index(rows.features)
        categorical = (name for name, type_ in types.items() if type_ in ("category", "boolean"))
        self.labels = {
            n: map_later_spellings(usual_spellings(table[n], self.case)) for n in categorical
        }
        y = None if y is None else y.set_axis(table.index)
        for step in self.steps:
            table = step.fit_transform(table, y, rows)
        if table.columns.empty:
            raise EtabliError("preprocess.steps: no column is left to learn from.")
        self.types = {name: infer_type_from_dtype(table[name], types.get(name)) for name in table}
        return self._convert_types(table).set_axis(rows.features.index)

    def transform(self, features: pd.DataFrame) -> pd.DataFrame:
        """Apply the fitted steps, and return columns with the same types as in training."""
        table = self._respell_categories(_with_unique_index(features))
        for step in self.steps:
            table = step.transform(table)
        return self._convert_types(table).set_axis(features.index)

    def _respell_categories(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows with each category spelt as it was in training.

        The encoder treats SOUTH and South as one category by itself, but a user's step does not.
        """
        respelt = {
            name: respell(rows[name], spellings, self.case)[0].array
            for name, spellings in self.labels.items()
        }
        return rows.assign(**respelt)

    def unseen(self, features: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by input column, the cells whose category was not seen in training."""
        rows = self._respell_categories(features)
        new_cells = {
            name: rows[name][~rows[name].isin(list(spellings.values()))].dropna()
            for name, spellings in self.labels.items()
        }
        return {name: cells for name, cells in new_cells.items() if len(cells)}

    def _convert_types(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the output columns, converted to the types that they had in training."""
        with prefix_errors("preprocess.steps"):
            return pd.DataFrame(
                {name: cast_to_type(table[name], type_) for name, type_ in self.types.items()}
            )

    def require_row_by_row(self, features: pd.DataFrame) -> None:
        """Refuse a step whose result for a row depends on the other rows in the batch.

        A mean over the batch would cause leakage between test rows, and would change with each
        request. The check uses a sample of the rows.
        """
        table = _with_unique_index(features.iloc[:: max(len(features) // ROWS_TRIED, 1)])
        # The batches cover all the rows, since a quantile or a count may affect only a few of them.
        batches = np.array_split(np.arange(len(table)), min(BATCHES_TRIED, len(table)))
        batches += [batch[:1] for batch in batches[:ROWS_TRIED_ALONE]]
        for step in self.steps:
            together = step.transform(table)
            for batch in batches:
                with prefix_errors(f"in a batch of {counted(len(batch), 'row')}"):
                    apart = step.transform(table.iloc[batch])
                for name in together:
                    if len(
                        lines := apart.index[
                            _mask_differences(apart[name], together[name].iloc[batch])
                        ]
                    ):
                        raise EtabliError(
                            f"preprocess.steps: {step.path} gives line {lines[0]} another {name!r} "
                            "among other rows. A row's result must not depend on its batch, or "
                            "information would leak between test rows. Compute statistics such as "
                            "a mean in a transformer's fit, and use no random numbers."
                        )
            table = together


def _with_unique_index(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table, with its index reset if it has duplicates."""
    return table if table.index.is_unique else table.reset_index(drop=True)


def _mask_differences(first: pd.Series, second: pd.Series) -> np.ndarray:
    """Mask the positions where two columns differ. Numbers are compared with a tolerance."""
    # The size of a batch can change the last digits of a number.
    if first.dtype.kind in "iufb" and second.dtype.kind in "iufb":
        a, b = (column.to_numpy(float, na_value=np.nan) for column in (first, second))
        return ~np.isclose(a, b, rtol=1e-4, atol=1e-6, equal_nan=True)
    return np.asarray(text_column(first) != text_column(second))
