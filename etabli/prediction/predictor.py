"""A trained model with its schema, encoder and threshold: raw rows in, answers out."""

import copy
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from etabli.core.errors import EtabliError, listing, located
from etabli.core.extras import require_extra
from etabli.data.modality import NewRows
from etabli.data.ranges import far_values
from etabli.data.tables.columns.labels import native_labels
from etabli.data.tables.columns.writing import as_written
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import Table, joined
from etabli.models.fitted import Acts, FittedGenerator
from etabli.prediction.staleness import refit_note, staleness
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions
from etabli.tasks.supervised.several.names import side_by_side

if TYPE_CHECKING:
    from etabli.prediction.explaining.explainer import Explained, Explainer

RawRows: TypeAlias = pd.DataFrame | np.ndarray | str | PathLike[str]
Question: TypeAlias = Callable[[pd.DataFrame], pd.DataFrame]  # from typed features to columns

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
    refit : bool, default=True
        With `deploy.refit`, False gives the best model as it was scored, before its refit.

    Attributes
    ----------
    name : str
    features : list of str
        The columns that it needs.
    targets : list of str
        The columns, or the tags, that it predicts.
    classes_ : ndarray
        As the training file wrote them. With several targets, a list of each one's.
    threshold : float or None
        Or, likewise, a list.
    refit_rows : int or None
        If it is the refit, how many rows it learned from.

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

    def __init__(
        self, study: str | PathLike[str], model: str | None = None, refit: bool = True
    ) -> None:
        self.stored = stored = StoredModel.open(Path(study), model, refit)
        self.name, self.plan, self.refit_rows = stored.name, stored.plan, stored.refit_rows
        self.features = self.plan.inputs
        self.targets = [one.name for one in self.plan.targets]
        self.classes_: Any = native_labels(next(iter(self.plan.classes.values()), []))
        self.threshold: Any = stored.choice.threshold
        if self.plan.has_several_targets:
            self.classes_ = [native_labels(one.classes) for one in self.plan.targets]
            self.threshold = [one.threshold for one in stored.choice.targets]
        self._model = stored.model
        self._edges: Any = None
        self.is_generator = isinstance(self._model, FittedGenerator)
        self.is_forecaster = self.plan.modality.has_history
        self.jobs = 1  # for explanations. Only the command, whose process it is, forks workers
        if warning := staleness(stored.study, stored.is_sealed) or (refit and refit_note(stored)):
            warnings.warn(warning, stacklevel=4)  # the caller of `etabli.load`

    def __repr__(self) -> str:
        return f"<Predictor: {self.stored.title}>"

    def with_edges(self, edges: Any) -> Self:
        """Give the same model, in a network that has these edges too.

        Parameters
        ----------
        edges : DataFrame, path, or list of pairs
            Of `data.id`: of known nodes, or of those that it is then asked about.

        Returns
        -------
        Predictor
        """
        if edges is not None and not self.plan.modality.has_edges:
            raise EtabliError("edges: this model's rows are no nodes of a network (data.edges).")
        linked = copy.copy(self)
        linked._edges = Path(edges).absolute() if isinstance(edges, str | PathLike) else edges
        return linked

    def predict(self, rows: RawRows, edges: Any = None) -> np.ndarray:
        """Answer each row.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.
        edges : DataFrame or path, optional
            Those of a network's new nodes.

        Returns
        -------
        ndarray
            A class, a number, a cluster or a flag for each row; or a row of components, or of
            `targets`.
        """
        answers = self.predict_table(rows, edges=edges)
        if self.plan.has_several_targets:
            return np.asarray(answers[[f"prediction_{name}" for name in self.targets]])
        return np.asarray(answers.get("prediction", answers))

    def predict_proba(self, rows: RawRows, edges: Any = None) -> np.ndarray:
        """Give each row a probability for each of `classes_`.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.
        edges : DataFrame or path, optional
            Those of a network's new nodes.

        Returns
        -------
        ndarray of shape (rows, classes)
            With several targets, one column for a target of two classes.
        """
        probabilities = self.predict_table(rows, edges=edges).filter(regex="^probability_")
        if not probabilities.shape[1]:
            raise EtabliError(f"a {self.plan.task} model gives no probabilities. Use predict.")
        return np.asarray(probabilities)

    def predict_table(
        self, rows: RawRows, interval: float | None = None, reasons: int = 0, edges: Any = None
    ) -> pd.DataFrame:
        """Give the columns that `etabli predict` writes.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.
        interval : float, optional
            Such as 0.9. Adds `lower` and `upper`, or for classes `prediction_set`, which hold
            the truth for that share of rows.
        reasons : int, default=0
            Adds `reason_1`…: so many of the columns that moved each row most, in words.
        edges : DataFrame or path, optional
            Those of a network's new nodes.

        Returns
        -------
        DataFrame
            With the index of `rows`, if that is a DataFrame.
        """
        return self._asked(rows, partial(self.answers, interval=interval, reasons=reasons), edges)

    def explain(self, rows: RawRows, edges: Any = None) -> pd.DataFrame:
        """Share each answer out among the columns, as `etabli explain` does.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order.
        edges : DataFrame or path, optional
            Those of a network's new nodes.

        Returns
        -------
        DataFrame
            `prediction`, `score`, `base`, and `contribution_<column>` for each column. The base
            and the contributions add up to the score.
        """
        return self._asked(rows, self.explanations, edges)

    def _asked(self, rows: RawRows, ask: Question, edges: Any) -> pd.DataFrame:
        reader = self if edges is None else self.with_edges(edges)
        options, new = ReadOptions(), Path(rows) if isinstance(rows, str | PathLike) else rows
        with located(new.name) if isinstance(new, Path) else nullcontext():
            typed, notes = reader.typed(joined(self.read(new, options)), options)
        answers = ask(typed[self.plan.features])
        if isinstance(rows, pd.DataFrame) and len(answers) == len(rows):  # or rows make baskets
            answers.index = rows.index
        for note in notes:
            warnings.warn(note, stacklevel=3)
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

    def forecast(
        self,
        horizon: int | None = None,
        *,
        future: RawRows | None = None,
        history: RawRows | None = None,
        interval: float = 0.8,
    ) -> pd.DataFrame:
        """Continue each series from its last row, as `etabli forecast` does.

        Parameters
        ----------
        horizon : int, optional
            By default, `split.horizon`.
        future : DataFrame or path, optional
            The columns of `data.known`, for those steps.
        history : DataFrame or path, optional
            Newer rows to start from. Only their series are continued.
        interval : float, default=0.8

        Returns
        -------
        DataFrame
            The series' columns, the time, `prediction`, `lower` and `upper`.
        """
        return self.forecast_table(horizon, future, history, interval, ReadOptions())

    def forecast_table(
        self,
        horizon: int | None,
        future: RawRows | None,
        history: RawRows | None,
        interval: float,
        options: ReadOptions,
        as_text: bool = False,
    ) -> pd.DataFrame:
        if not self.is_forecaster:
            raise EtabliError(
                f"a {self.plan.task} model continues no series. That takes task: forecasting."
            )
        from etabli.prediction.forecasts import Forecast

        later, before = (Path(x) if isinstance(x, str | PathLike) else x for x in (future, history))
        request = Forecast(self.stored, options)
        table = request.table(horizon, later, before, interval, as_text)
        for note in request.notes:
            warnings.warn(note, stacklevel=3)
        return table

    def read(
        self, rows: NewRows, options: ReadOptions, also: Sequence[str] = ()
    ) -> Iterable[Table]:
        """A query is asked for `also` too. A file has whichever columns it has."""
        if self.is_generator:
            raise EtabliError(
                "a generator predicts nothing. Draw rows from it with `etabli sample`."
            )
        if self.is_forecaster:
            raise EtabliError(
                "this model continues series, and takes no rows. Use `etabli forecast`."
            )
        plan = self.plan.model_copy(update={"features": [*self.plan.features, *also]})
        return plan.modality.read_new(rows, plan, options)

    def typed(
        self, table: Table, options: ReadOptions, also: Sequence[str] = ()
    ) -> tuple[pd.DataFrame, list[str]]:
        """The rows, with those of `also` that they have; and what the caller should be told."""
        schema = self.plan.table
        wanted = [*self.plan.features, *schema.given_by(list(table.cells), also)]
        rows, notes = conform(table, schema, schema.read_for(wanted), options, self.plan.ranges)
        if rows.empty:
            raise EtabliError("there are no rows to predict.")
        self.stored.use_own_code()
        rows, more = self.plan.modality.completed(rows, wanted, table, self._edges)
        notes += more + self.stored.unseen_notes(rows[self.plan.features])
        notes += far_values(rows, self.plan.ranges)
        if len(rows) >= FEWEST_TO_CALL_EMPTY and (empty := list(rows.columns[rows.isna().all()])):
            notes.append(f"No row has a value in {listing(map(repr, empty), 5)}.")
        return rows, table.notes + notes

    def answers(
        self, features: pd.DataFrame, interval: float | None = None, reasons: int = 0
    ) -> pd.DataFrame:
        outputs = self.stored.outputs(features)
        columns = self.stored.answers(outputs)
        if interval is not None:
            columns |= self.stored.intervals(features, outputs, interval)
        if reasons:
            from etabli.prediction.explaining.reasons import check_count, reasons_for

            check_count(reasons)
            columns |= self._explained(
                features,
                outputs,
                lambda one, found: reasons_for(found, features, one.plan, reasons),
            )
        return pd.DataFrame(columns)

    def explanations(self, features: pd.DataFrame) -> pd.DataFrame:
        def table(stored: StoredModel, found: "Explained") -> dict[str, Any]:
            head = {"prediction": stored.answers(found.outputs)["prediction"]}
            head |= {"score": found.scores, "base": found.bases}
            return head | dict(found.contributions.add_prefix("contribution_").items())

        return pd.DataFrame(self._explained(features, self.stored.outputs(features), table))

    def _explained(
        self,
        features: pd.DataFrame,
        outputs: np.ndarray,
        said: Callable[[StoredModel, "Explained"], dict[str, Any]],
    ) -> dict[str, Any]:
        each = [
            said(stored, explainer.explain(features, outputs[self.plan.outputs_of(n)], self.jobs))
            for n, (stored, explainer) in enumerate(self._explainers)
        ]
        return side_by_side(self.plan, each) if self.plan.has_several_targets else each[0]

    @cached_property
    def _explainers(self) -> list[tuple[StoredModel, "Explainer"]]:
        """One for each target."""
        self.stored.require_supervised("an explanation")
        self.stored.require_columns("an explanation")
        require_extra("explain", "an explanation", "shap")
        from etabli.prediction.explaining.explainer import Explainer

        each = map(self.stored.of_target, range(len(self.targets)))
        return [(stored, Explainer(stored)) for stored in each]
