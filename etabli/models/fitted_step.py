"""One of the user's functions or transformers, held to taking and giving a table."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from etabli.core.custom_code import described, imported
from etabli.core.errors import EtabliError, counted, listing, located
from etabli.data.matrices import dense
from etabli.data.rows import Rows
from etabli.data.schema import named_column
from etabli.data.tables.readers.table import unique_names
from etabli.models.capabilities import fit_params
from etabli.settings.sections import Step


class FunctionStep:
    """Pickled by its import path, so that a lambda or a decorated function travels too."""

    def __init__(self, path: str, params: dict[str, Any]) -> None:
        self.path, self.params, self.function = path, params, imported(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.params)

    def fit(self, X: Any, y: Any = None) -> None:
        pass

    def transform(self, X: Any) -> Any:
        return self.function(X, **self.params)


class FittedStep:
    def __init__(self, step: Step, seed: int) -> None:
        self.path, self.columns = step.kind, step.columns
        with located("preprocess.steps"):
            found = imported(step.kind)
        with self._blamed():
            if not hasattr(found, "transform") and callable(found) and not inspect.isclass(found):
                self.transformer: Any = FunctionStep(step.kind, step.params)
                return
            if not hasattr(found, "fit") or not hasattr(found, "transform"):
                raise EtabliError(
                    "this is neither a function nor something with fit and transform."
                )
            is_class = inspect.isclass(found)
            self.transformer = found(**step.params) if is_class else copy.deepcopy(found)
            if isinstance(self.transformer, BaseEstimator):
                open_ = (k for k, v in self.transformer.get_params().items() if v is None)
                seeds = {key: seed for key in open_ if key.split("__")[-1] == "random_state"}
                self.transformer.set_params(**seeds | ({} if is_class else step.params))

    @contextmanager
    def _blamed(self, rows: pd.DataFrame | None = None) -> Iterator[None]:
        with located(f"preprocess.steps: {self.path}"):
            try:
                yield
            except EtabliError:
                raise
            except (Exception, SystemExit) as error:  # it is anyone's, and may fail in any way
                raise EtabliError(described(error) + self._hint(error, rows)) from None

    def _hint(self, error: BaseException, rows: pd.DataFrame | None) -> str:
        if rows is None or self.columns is not None:
            return ""
        if isinstance(error, KeyError | AttributeError):
            return (
                f". A step gets the features: {listing(rows)}. An identifier is one only if "
                "data.types names it."
            )
        if self.path.startswith("sklearn."):
            return f". To give it some columns only, write {{kind: {self.path}, columns: […]}}."
        return ""

    def _given(self, rows: pd.DataFrame) -> Any:
        """A copy, which the step may change in place."""
        given = rows if self.columns is None else rows[self.columns]
        is_text = isinstance(given, pd.Series) and given.dtype == "str"
        return given.fillna("") if is_text else given.copy()  # a vectoriser takes no gap

    def fit_transform(self, table: pd.DataFrame, y: pd.Series | None, rows: Rows) -> pd.DataFrame:
        transformer = self.transformer
        with self._blamed(table):
            if isinstance(self.columns, list):
                self.columns = [named_column(name, list(table), "columns") for name in self.columns]
            elif self.columns is not None:
                self.columns = named_column(self.columns, list(table), "columns")
            y, known = None if y is None else y.copy(), fit_params(transformer, rows)
            if hasattr(transformer, "fit_transform"):
                made = transformer.fit_transform(self._given(table), y, **known)
            else:
                transformer.fit(self._given(table), y, **known)
                made = transformer.transform(self._given(table))
            result = self._as_table(made, table)
            self.names = list(result)
            return result

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        with self._blamed(table):
            result = self._as_table(self.transformer.transform(self._given(table)), table)
            if absent := [name for name in self.names if name not in result]:
                raise EtabliError(
                    f"it made the columns {listing(absent, 5)} in training, and not for these "
                    "rows. Learn which columns to make in a transformer's fit."
                )
            return result[self.names]

    def _as_table(self, made: Any, table: pd.DataFrame) -> pd.DataFrame:
        made = dense(made)
        if isinstance(made, pd.Series) and self.columns is not None:
            made = made.to_frame()
        elif isinstance(made, np.ndarray):
            made = pd.DataFrame(made)
            made.columns = self._names_for(made.shape[1], table)
        if not isinstance(made, pd.DataFrame):
            raise EtabliError(f"it must return the table, and returned {type(made).__name__}.")
        if len(made) != len(table):
            raise EtabliError(
                f"it got {counted(len(table), 'row')} and returned {len(made):,}. "
                "Every row needs an answer; data.where chooses the rows to study."
            )
        if made.index.is_unique and made.index.isin(table.index).all():  # it may have sorted them
            made = made.reindex(table.index)
        made = made.set_axis(table.index).infer_objects()
        if self.columns is not None:
            made = pd.concat([table.drop(columns=self.columns), made], axis=1)
        return made.set_axis(unique_names(map(str, made.columns)), axis=1)

    def _names_for(self, width: int, table: pd.DataFrame) -> list[str]:
        with suppress(AttributeError):  # it, or a step of its Pipeline, names no outputs
            return list(self.transformer.get_feature_names_out())
        given = list(pd.DataFrame(table if self.columns is None else table[self.columns]))
        stem = self.path.rpartition(".")[2]
        return given if len(given) == width else [f"{stem}_{n + 1}" for n in range(width)]
