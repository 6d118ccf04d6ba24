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
from etabli.core.errors import EtabliError, counted, listing, located
from etabli.data.modality import NewRows
from etabli.data.ranges import far_values
from etabli.data.tables.columns.labels import native_labels
from etabli.data.tables.columns.writing import as_written
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import Table, joined
from etabli.data.tables.sql.row_expressions import with_derived
from etabli.engine.selection import Selection
from etabli.models.fitted import Acts, FittedGenerator
from etabli.prediction.staleness import staleness
from etabli.settings.sections import ReadOptions
from etabli.tasks import task_named

RawRows: TypeAlias = pd.DataFrame | np.ndarray | str | PathLike[str]

FEWEST_TO_CALL_EMPTY = 10  # in fewer rows, a column may well be blank by chance


class Predictor:
    """A study's model with its schema, encoder and threshold. `etabli.load` returns one.

    What is wrong with some rows is a `ValueError`, and what is odd about them is a warning.

    Parameters
    ----------
    study : str or path
        The study's folder.
    model : str, optional
        A model's name. By default, the best.

    Attributes
    ----------
    name : str
    features : list of str
        The columns that it needs.
    classes_ : ndarray
        As the training file wrote them.
    threshold : float or None

    Examples
    --------
    >>> import pandas as pd
    >>> model = Predictor("iris")
    >>> flower = pd.DataFrame([[5.0, 3.4, 1.5, 0.2]], columns=model.features)
    >>> model.predict(flower).tolist()
    ['setosa']
    >>> model.predict_proba(flower).round(1)
    array([[1., 0., 0.]])
    """

    def __init__(self, study: str | PathLike[str], model: str | None = None) -> None:
        selection = Selection.load(Path(study))
        self.name = selection.name_of(model)
        self.plan = selection.plan
        self.features = self.plan.inputs
        self.classes_ = native_labels(next(iter(self.plan.classes.values()), []))
        self.threshold = selection.models[self.name].threshold
        self._choice = selection.models[self.name]
        self._study = Path(study).resolve()
        self._model = selection.model(self.name, self._study)
        self.is_generator = isinstance(self._model, FittedGenerator)
        if warning := staleness(self._study):
            warnings.warn(warning, stacklevel=3)  # the caller of `etabli.load`

    def predict(self, rows: RawRows) -> np.ndarray:
        """Answer each row.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.

        Returns
        -------
        ndarray
            A class, a number, a cluster or a flag for each row; or a row of components.
        """
        answers = self.predict_table(rows)
        return np.asarray(answers.get("prediction", answers))

    def predict_proba(self, rows: RawRows) -> np.ndarray:
        """Give each row a probability for each of `classes_`.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        probabilities = self.predict_table(rows).filter(regex="^probability_")
        if not probabilities.shape[1]:
            raise EtabliError(f"a {self.plan.task} model gives no probabilities. Use predict.")
        return np.asarray(probabilities)

    def predict_table(self, rows: RawRows) -> pd.DataFrame:
        """Give the columns that `etabli predict` writes.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.

        Returns
        -------
        DataFrame
            With the index of `rows`, if that is a DataFrame.
        """
        options = ReadOptions()
        if isinstance(rows, pd.DataFrame | np.ndarray):
            answers, notes = self.answer(joined(self.read(rows, options)), options)
        else:
            with located(Path(rows).name):
                answers, notes = self.answer(joined(self.read(Path(rows), options)), options)
        if isinstance(rows, pd.DataFrame) and len(answers) == len(rows):  # or rows make baskets
            answers.index = rows.index
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return answers

    def act(self, observation: Any) -> Any:
        """Choose an agent's action.

        Parameters
        ----------
        observation
            As the environment's `reset` and `step` give it.

        Returns
        -------
        action
            As the environment's `step` takes it.
        """
        if not isinstance(self._model, Acts):
            raise EtabliError(f"a {self.plan.task} model does not act. Use predict.")
        return self._model.act(observation)

    def sample(self, count: int, seed: int = 0) -> pd.DataFrame:
        """Draw rows from a generator.

        Parameters
        ----------
        count : int
        seed : int, default=0
            The same seed gives the same rows.

        Returns
        -------
        DataFrame
            With the training file's columns and types.
        """
        if not isinstance(self._model, FittedGenerator):
            raise EtabliError(
                f"a {self.plan.task} model draws no rows. That takes task: generation."
            )
        with threadpool_limits(1):
            rows = self._model.sample(count, seed)
        rows = as_written(rows, self.plan.table)
        for name, column in rows.select_dtypes("number").items():
            if (column.dropna() % 1 == 0).all() and column.abs().max() < 2**53:
                rows[name] = column.astype("Int64")
        rows = rows.assign(**dict.fromkeys(self.plan.identifiers, np.arange(1, count + 1)))
        return rows[[name for name in self.plan.table.columns if name in rows]]

    def read(self, rows: NewRows, options: ReadOptions) -> Iterable[Table]:
        if self.is_generator:
            raise EtabliError(
                "a generator predicts nothing. Draw rows from it with `etabli sample`."
            )
        return self.plan.modality.read_new(rows, self.plan, options)

    def answer(self, table: Table, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
        """The answers, and what the caller should be told about the rows."""
        rows, notes = conform(table, self.plan.table, self.features, options, self.plan.ranges)
        if rows.empty:
            raise EtabliError("there are no rows to predict.")
        allow_custom_code(self._study)
        rows = with_derived(rows, self.plan.table, self.plan.features)
        features = rows[self.plan.features]
        notes += [
            f"{name}: {counted(len(cells), 'row')} with a category not seen in training "
            f"({listing(map(repr, cells.unique()), 5)})."
            for name, cells in self._model.unseen(features).items()
        ]
        notes += far_values(rows, self.plan.ranges)
        if len(rows) >= FEWEST_TO_CALL_EMPTY and (empty := list(rows.columns[rows.isna().all()])):
            notes.append(f"No row has a value in {listing(map(repr, empty), 5)}.")
        with threadpool_limits(1):
            outputs = self._model.outputs(features)
        answers = task_named(self.plan.task).answers(self.plan, self._choice, outputs)
        return pd.DataFrame(answers), table.notes + notes
