"""One preprocessing step: a user's function or transformer, from a table to a table."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from etabli.core.custom_code import describe_error, import_object
from etabli.core.errors import EtabliError, counted, listing, prefix_errors
from etabli.data.matrices import to_dense
from etabli.data.rows import Rows
from etabli.data.schema import require_column
from etabli.data.tables.readers.table import unique_names
from etabli.models.capabilities import select_fit_params
from etabli.settings.sections import Step


class FunctionStep:
    """A function with the interface of a transformer.

    It is pickled by its import path, so that a lambda or a decorated function can be pickled too.
    """

    def __init__(self, path: str, params: dict[str, Any]) -> None:
        self.path, self.params, self.function = path, params, import_object(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.params)

    def fit(self, X: Any, y: Any = None) -> None:
        """Do nothing, since a function learns nothing."""
        pass

    def transform(self, X: Any) -> Any:
        """Call the function on `X` with the step's parameters."""
        return self.function(X, **self.params)


class FittedStep:
    """One entry of `preprocess.steps`, with checks on what it returns."""

    def __init__(self, step: Step, seed: int) -> None:
        self.path, self.columns = step.kind, step.columns
        with prefix_errors("preprocess.steps"):
            step_code = import_object(step.kind)
        with self._naming_step_in_errors():
            if (
                not hasattr(step_code, "transform")
                and callable(step_code)
                and not inspect.isclass(step_code)
            ):
                self.transformer: Any = FunctionStep(step.kind, step.params)
                return
            if not hasattr(step_code, "fit") or not hasattr(step_code, "transform"):
                raise EtabliError(
                    "this is neither a function nor something with fit and transform."
                )
            is_class = inspect.isclass(step_code)
            self.transformer = step_code(**step.params) if is_class else copy.deepcopy(step_code)
            if isinstance(self.transformer, BaseEstimator):
                unset_params = (k for k, v in self.transformer.get_params().items() if v is None)
                seeds = {key: seed for key in unset_params if key.split("__")[-1] == "random_state"}
                self.transformer.set_params(**seeds | ({} if is_class else step.params))

    @contextmanager
    def _naming_step_in_errors(self, rows: pd.DataFrame | None = None) -> Iterator[None]:
        """Turn any failure in the block into an `EtabliError` that names this step."""
        with prefix_errors(f"preprocess.steps: {self.path}"):
            try:
                yield
            except EtabliError:
                raise
            except (Exception, SystemExit) as error:  # a user's code can fail in any way
                raise EtabliError(
                    describe_error(error) + self._suggest_remedy(error, rows)
                ) from None

    def _suggest_remedy(self, error: BaseException, rows: pd.DataFrame | None) -> str:
        """Return advice to append to the message of the step's error, or "" if none applies."""
        if rows is None or self.columns is not None:
            return ""
        if isinstance(error, KeyError | AttributeError):
            return (
                f". A step gets the features: {listing(rows)}. To make an identifier column a "
                "feature too, give it a type in data.types."
            )
        if self.path.startswith("sklearn."):
            return f". To give it some columns only, write {{kind: {self.path}, columns: […]}}."
        return ""

    def _copy_inputs(self, rows: pd.DataFrame) -> Any:
        """Return a copy of the step's input columns, which the step may modify in place."""
        inputs = rows if self.columns is None else rows[self.columns]
        is_text = isinstance(inputs, pd.Series) and inputs.dtype == "str"
        # A text vectoriser does not accept missing values.
        return inputs.fillna("") if is_text else inputs.copy()

    def fit_transform(self, table: pd.DataFrame, y: pd.Series | None, rows: Rows) -> pd.DataFrame:
        """Fit the step on `table`, record the names of its output columns, and return its output.

        `rows` supplies the weights, groups and times, if the transformer's `fit` takes them.
        """
        transformer = self.transformer
        with self._naming_step_in_errors(table):
            if isinstance(self.columns, list):
                self.columns = [
                    require_column(name, list(table), "columns") for name in self.columns
                ]
            elif self.columns is not None:
                self.columns = require_column(self.columns, list(table), "columns")
            y, fit_arguments = None if y is None else y.copy(), select_fit_params(transformer, rows)
            if hasattr(transformer, "fit_transform"):
                output = transformer.fit_transform(self._copy_inputs(table), y, **fit_arguments)
            else:
                transformer.fit(self._copy_inputs(table), y, **fit_arguments)
                output = transformer.transform(self._copy_inputs(table))
            result = self._as_table(output, table)
            self.names = list(result)
            return result

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Apply the fitted step, and return the same columns as in training or raise an error."""
        with self._naming_step_in_errors(table):
            result = self._as_table(self.transformer.transform(self._copy_inputs(table)), table)
            if absent := [name for name in self.names if name not in result]:
                raise EtabliError(
                    f"it made the columns {listing(absent, 5)} in training, and not for these "
                    "rows. The model always needs the same columns. Write the step as a "
                    "transformer that chooses its columns in fit."
                )
            return result[self.names]

    def _as_table(self, output: Any, table: pd.DataFrame) -> pd.DataFrame:
        """Turn the step's output into a table with the rows of `table`, in their order.

        If the step was given only some columns, its output replaces those. An output that is not a
        table, or that has another number of rows, is refused.
        """
        output = to_dense(output)
        if isinstance(output, pd.Series) and self.columns is not None:
            output = output.to_frame()
        elif isinstance(output, np.ndarray):
            output = pd.DataFrame(output)
            output.columns = self._name_outputs(output.shape[1], table)
        if not isinstance(output, pd.DataFrame):
            raise EtabliError(f"it must return the table, and returned {type(output).__name__}.")
        if len(output) != len(table):
            raise EtabliError(
                f"it got {counted(len(table), 'row')} and returned {len(output):,}. "
                "Every row needs a prediction, so a step must not add or drop rows. To choose "
                "the rows of the study, use data.where."
            )
        if (
            output.index.is_unique and output.index.isin(table.index).all()
        ):  # the step may sort rows
            output = output.reindex(table.index)
        output = output.set_axis(table.index).infer_objects()
        if self.columns is not None:
            output = pd.concat([table.drop(columns=self.columns), output], axis=1)
        return output.set_axis(unique_names(map(str, output.columns)), axis=1)

    def _name_outputs(self, width: int, table: pd.DataFrame) -> list[str]:
        """Return column names for an array that the step returned.

        They are the transformer's own output names, or else the input names if the width is the
        same, or else numbered names.
        """
        with suppress(AttributeError):  # it, or a step of its Pipeline, has no output names
            return list(self.transformer.get_feature_names_out())
        input_names = list(pd.DataFrame(table if self.columns is None else table[self.columns]))
        stem = self.path.rpartition(".")[2]
        return (
            input_names if len(input_names) == width else [f"{stem}_{n + 1}" for n in range(width)]
        )
