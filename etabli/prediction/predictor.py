"""A trained model with its schema, encoder and threshold: raw rows in, answers out."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import EtabliError, choices, counted, listing, located
from etabli.data.schema import CONTENT
from etabli.data.tables.columns.labels import native_labels
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.cells import Table, joined
from etabli.engine.artifacts import Selection
from etabli.models.fitted import FittedGenerator
from etabli.settings.sections import ReadOptions
from etabli.tasks import task_named

RawRows: TypeAlias = pd.DataFrame | np.ndarray | str | PathLike[str]

FEWEST_TO_CALL_EMPTY = 10  # in fewer rows, a column may well be blank by chance


class Predictor:
    """What `etabli.load` returns. Its methods take a raw DataFrame, or the path of a file."""

    def __init__(self, study: str | PathLike[str], model: str | None = None) -> None:
        selection = Selection.load(Path(study))
        self.name = model or selection.best
        if self.name not in selection.models:
            raise EtabliError(f"there is no model {model!r}. {choices(model, selection.models)}")
        self.plan = selection.plan
        self.features = list(self.plan.features)
        self.classes_ = native_labels(self.plan.classes)
        self.threshold = selection.models[self.name].threshold
        self._choice = selection.models[self.name]
        self._study = Path(study).resolve()
        self._model = selection.model(self.name, self._study)
        self.is_generator = isinstance(self._model, FittedGenerator)

    def predict(self, rows: RawRows) -> np.ndarray:
        """One answer for each row."""
        answers = self.predict_table(rows)
        return np.asarray(answers.get("prediction", answers))

    def predict_proba(self, rows: RawRows) -> np.ndarray:
        """One column for each class, in the order of `classes_`."""
        probabilities = self.predict_table(rows).filter(regex="^probability_")
        if not probabilities.shape[1]:
            raise EtabliError(f"a {self.plan.task} model gives no probabilities. Use predict.")
        return np.asarray(probabilities)

    def predict_table(self, rows: RawRows) -> pd.DataFrame:
        """The columns that `etabli predict` writes."""
        if isinstance(rows, np.ndarray):
            rows = pd.DataFrame({CONTENT: list(rows)} if self.plan.table.media else rows)
        if isinstance(rows, pd.DataFrame):
            answers, notes = self.answer(joined(self.read(rows, ReadOptions())), ReadOptions())
            if len(answers) == len(rows):  # several rows may make one basket
                answers.index = rows.index
        else:
            with located(Path(rows).name):
                answers, notes = self.answer(
                    joined(self.read(Path(rows), ReadOptions())), ReadOptions()
                )
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return answers

    def act(self, observation: Any) -> Any:
        """An agent's action, as the environment's `step` takes it."""
        if not hasattr(self._model, "act"):
            raise EtabliError(f"a {self.plan.task} model does not act. Use predict.")
        return self._model.act(observation)

    def sample(self, count: int, seed: int = 0) -> pd.DataFrame:
        """Rows drawn from a generator. The same seed gives the same rows."""
        if not isinstance(self._model, FittedGenerator):
            raise EtabliError(
                f"a {self.plan.task} model draws no rows. That takes task: generation."
            )
        with threadpool_limits(1):
            rows = self._model.sample(count, seed)
        for name, column in rows.select_dtypes("number").items():
            if (column.dropna() % 1 == 0).all() and column.abs().max() < 2**53:
                rows[name] = column.astype("Int64")
        rows = rows.assign(**dict.fromkeys(self.plan.identifiers, np.arange(1, count + 1)))
        return rows[[name for name in self.plan.table.columns if name in rows]]

    def read(self, rows: Path | pd.DataFrame, options: ReadOptions) -> Iterable[Table]:
        if self.is_generator:
            raise EtabliError(
                "a generator predicts nothing. Draw rows from it with `etabli sample`."
            )
        return task_named(self.plan.task).read_new(rows, self.plan, options)

    def answer(self, table: Table, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
        """The answers, and what the caller should be told about the rows."""
        rows, notes = conform(table, self.plan.table, self.features, options)
        if rows.empty:
            raise EtabliError("there are no rows to predict.")
        notes += [
            f"{name}: {counted(len(cells), 'row')} with a category not seen in training "
            f"({listing(map(repr, cells.unique()), 5)})."
            for name, cells in self._model.unseen(rows).items()
        ]
        if len(rows) >= FEWEST_TO_CALL_EMPTY and (empty := list(rows.columns[rows.isna().all()])):
            notes.append(f"No row has a value in {listing(map(repr, empty), 5)}.")
        allow_custom_code(self._study)
        with threadpool_limits(1):
            outputs = self._model.outputs(rows)
        answers = task_named(self.plan.task).answers(self.plan, self._choice, outputs)
        return pd.DataFrame(answers), table.notes + notes
