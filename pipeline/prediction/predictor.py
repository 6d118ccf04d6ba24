"""A trained model with its schema, encoder and threshold: raw rows in, answers out."""

import warnings
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pipeline.config.settings import Reading
from pipeline.core.errors import EtabliError, choices, counted, listing, located
from pipeline.data.columns.labels import native_labels
from pipeline.data.conforming import conform
from pipeline.data.readers.cells import Table
from pipeline.tasks import task_named
from pipeline.tasks.artifacts import Selection

Rows: TypeAlias = pd.DataFrame | str | PathLike[str]


class Predictor:
    """What `pipeline.load` returns. Its methods take a raw DataFrame, or the path of a file."""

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
        self._model = selection.model(self.name, Path(study))

    def predict(self, rows: Rows) -> np.ndarray:
        """One answer for each row."""
        answers = self.predict_table(rows)
        return np.asarray(answers.get("prediction", answers))

    def predict_proba(self, rows: Rows) -> np.ndarray:
        """One column for each class, in the order of `classes_`."""
        chances = self.predict_table(rows).filter(regex="^probability_")
        if not chances.shape[1]:
            raise EtabliError(f"a {self.plan.task} model gives no probabilities. Use predict.")
        return np.asarray(chances)

    def predict_table(self, rows: Rows) -> pd.DataFrame:
        """The columns that `etabli predict` writes."""
        if isinstance(rows, pd.DataFrame):
            answers, notes = self.answer(self.read(rows, Reading()), Reading())
            if len(answers) == len(rows):  # several rows may make one basket
                answers.index = rows.index
        else:
            with located(Path(rows).name):
                answers, notes = self.answer(self.read(Path(rows), Reading()), Reading())
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return answers

    def read(self, rows: Path | pd.DataFrame, reading: Reading) -> Table:
        return task_named(self.plan.task).read_new(rows, self.plan, reading)

    def answer(self, table: Table, reading: Reading) -> tuple[pd.DataFrame, list[str]]:
        """The answers, and what the caller should be told about the rows."""
        rows, notes = conform(table, self.plan.table, self.features, reading)
        if rows.empty:
            raise EtabliError("there are no rows to predict.")
        notes += [
            f"{name}: {counted(len(cells), 'row')} with a category not seen in training "
            f"({listing(map(repr, cells.unique()), 5)})."
            for name, cells in self._model.unseen(rows).items()
        ]
        with threadpool_limits(1):
            outputs = self._model.outputs(rows)
        answers = task_named(self.plan.task).answers(self.plan, self._choice, outputs)
        return pd.DataFrame(answers), table.notes + notes
