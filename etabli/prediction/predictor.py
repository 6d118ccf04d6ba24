"""A trained model with its schema, encoder and threshold, which predicts for raw rows."""

import copy
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, prefix_errors
from etabli.core.extras import require_extra
from etabli.data.events.description import EventTable
from etabli.data.modality import NewRows, Wanted
from etabli.data.ranges import describe_far_values
from etabli.data.row_notes import note_rows
from etabli.data.tables.arrow_tables import to_frame_or_path
from etabli.data.tables.columns.labels import native_labels
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import Table, as_text, concat_tables
from etabli.models.fitted import Acts
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.requests import parse_rows
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions
from etabli.tasks.supervised.several.names import merge_target_columns

if TYPE_CHECKING:
    from etabli.prediction.explaining.explainer import Explainer

RawRows: TypeAlias = pd.DataFrame | np.ndarray | str | PathLike[str]
Question: TypeAlias = Callable[[pd.DataFrame], pd.DataFrame]  # computes results from typed features

FEWEST_TO_CALL_EMPTY = 10  # in fewer rows, a column may well be blank by chance


class Predictor(LoadedModel):
    """A model that predicts for rows, with its schema, encoder and threshold.

    Attributes
    ----------
    classes_ : ndarray
        The classes, as the training file writes them. With several targets, a list of arrays.
    threshold : float or None
        The decision threshold of a binary classifier. With several targets, a list.

    Examples
    --------
    >>> import etabli, pandas as pd
    >>> model = etabli.load("iris")
    >>> flower = pd.DataFrame([[5.0, 3.4, 1.5, 0.2]], columns=model.features)
    >>> model.predict(flower).tolist()
    ['setosa']
    >>> model.predict_proba(flower).round(1)
    array([[1., 0., 0.]])
    """

    command = "new.csv -o answers.csv"
    calls = "`model.predict(rows)` or `model.predict_table(rows)`"

    def __init__(self, stored: StoredModel) -> None:
        super().__init__(stored)
        self.classes_: Any = native_labels(next(iter(self.plan.classes.values()), []))
        self.threshold: Any = stored.choice.threshold
        if self.plan.has_several_targets:
            self.classes_ = [native_labels(target.classes) for target in self.plan.targets]
            self.threshold = [target_choice.threshold for target_choice in stored.choice.targets]
        self._edges: Any = None
        self._at: str | None = None
        # The number of workers for explanations. Only the command line raises it, because the
        # library must not fork a process that belongs to its caller.
        self.jobs = 1

    def with_edges(self, edges: Any) -> Self:
        """Return a copy of the model whose graph also has these edges.

        Parameters
        ----------
        edges : DataFrame, path, or list of pairs
            Pairs of `data.id` values, of known nodes or of the new nodes to predict for.

        Returns
        -------
        Predictor
        """
        if edges is not None:
            self.plan.require("edges")
        linked = copy.copy(self)
        linked._edges = (
            Path(edges).absolute() if isinstance(edges, str | PathLike) else to_frame_or_path(edges)
        )
        return linked

    def at(self, time: Any) -> Self:
        """Return a copy of a model of an event log that predicts from the events before a time.

        Parameters
        ----------
        time : str or datetime
            The cut-off, such as "2024-10-01". With None, it is just after the last event.

        Returns
        -------
        Predictor
        """
        if time is not None and not EventTable.of(self.plan.table):
            raise EtabliError("--at is only for a study with data.events. Predict without it.")
        dated = copy.copy(self)
        dated._at = None if time is None else as_text(time)
        return dated

    def predict(self, rows: RawRows, edges: Any = None) -> np.ndarray:
        """Return a prediction for each row.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.
        edges : DataFrame or path, optional
            The edges of the new nodes, for a model of a graph's nodes.

        Returns
        -------
        ndarray
            A class, a number, a cluster or a flag for each row; or a row of components, or of
            `targets`.
        """
        predictions = self.predict_table(rows, edges=edges)
        if self.plan.has_several_targets:
            return np.asarray(predictions[[f"prediction_{name}" for name in self.targets]])
        return np.asarray(predictions.get("prediction", predictions))

    def predict_proba(self, rows: RawRows, edges: Any = None) -> np.ndarray:
        """Return each row's probability for each of `classes_`.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.
        edges : DataFrame or path, optional
            The edges of the new nodes, for a model of a graph's nodes.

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
        self,
        rows: RawRows,
        interval: float | None = None,
        reasons: int = 0,
        edges: Any = None,
        towards: Any = None,
    ) -> pd.DataFrame:
        """Return the predictions that `etabli predict` writes. Its warnings are issued instead.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order; or images, sounds or
            signals.
        interval : float, optional
            A level, such as 0.9. Adds `lower` and `upper`, or `prediction_set` for a classifier.
            They contain the true value for that share of the rows.
        reasons : int, default=0
            Adds this many reasons in words, from `reason_1` on, each with its column's name in
            `reason_1_column` and so on. A classifier's reasons all speak for the predicted class.
        edges : DataFrame or path, optional
            The edges of the new nodes, for a model of a graph's nodes.
        towards : str, optional
            The class that the reasons speak for, in place of the predicted one.

        Returns
        -------
        DataFrame
            With the index of `rows`, if that is a DataFrame.
        """
        return self._apply_to_raw_rows(
            rows, partial(self.answers, interval=interval, reasons=reasons, towards=towards), edges
        )

    def explain(self, rows: RawRows, edges: Any = None) -> pd.DataFrame:
        """Return each column's contribution to each prediction, as `etabli explain` does.

        Parameters
        ----------
        rows : DataFrame, array or path
            Raw rows with the training file's columns, in any order.
        edges : DataFrame or path, optional
            The edges of the new nodes, for a model of a graph's nodes.

        Returns
        -------
        DataFrame
            `prediction`, `score`, `base`, and `contribution_<column>` for each column. The base
            and the contributions add up to the score.
        """
        return self._apply_to_raw_rows(rows, self.explanations, edges)

    def _apply_to_raw_rows(self, rows: RawRows, ask: Question, edges: Any) -> pd.DataFrame:
        """Read and type the rows, and return what `ask` computes from their features.

        Notes about the rows are issued as warnings.
        """
        reader = self if edges is None else self.with_edges(edges)
        options, source = ReadOptions(), to_frame_or_path(rows)
        with prefix_errors(source.name) if isinstance(source, Path) else nullcontext():
            table = concat_tables(self.read(source, options))
            typed, notes = reader.typed(table, options)
        results = ask(typed[self.plan.features])
        # The rows of a log are events, so each result has to say whose it is.
        if EventTable.of(self.plan.table) and set(self.plan.ids) <= set(table.cells):
            results = pd.concat(
                [table.cells[self.plan.ids].reset_index(drop=True), results], axis=1
            )
        # The lengths differ when several rows make up one basket.
        elif isinstance(rows, pd.DataFrame) and len(results) == len(rows):
            results.index = rows.index
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return results

    def respond(self, request: Any, params: dict[str, Any]) -> pd.DataFrame:
        """Return the table of predictions for an MLflow request."""
        return self.predict_table(
            parse_rows(request, self.features), params.get("interval") or None
        )

    def read(
        self, rows: NewRows, options: ReadOptions, also: Sequence[str] = ()
    ) -> Iterable[Table]:
        """Read new rows as untyped tables, in one or more chunks.

        A query is asked for the features and the `also` columns. A file gives all the columns it
        has.
        """
        wanted = Wanted([*self.plan.features, *also], self.plan.classes, self._at)
        return self.plan.modality.read_new(rows, wanted, options)

    def typed(
        self, table: Table, options: ReadOptions, also: Sequence[str] = ()
    ) -> tuple[pd.DataFrame, list[str]]:
        """Convert a table to the model's column types. Return the rows, and warnings about them.

        The rows have the features, and those of the `also` columns that the table has.
        """
        schema = self.plan.table
        wanted = [*self.plan.features, *schema.given_by(list(table.cells), also)]
        rows, notes = conform(table, schema, schema.read_for(wanted), options, self.plan.ranges)
        if rows.empty:
            raise EtabliError("there are no rows to predict.")
        is_empty = rows[self.plan.inputs].isna().all(axis=1)
        self.stored.use_own_code()
        rows, modality_notes = self.plan.modality.completed(rows, wanted, table, self._edges)
        notes += modality_notes + self.stored.unseen_notes(rows[self.plan.features])
        notes += self._note_unanswerable(rows, is_empty) + describe_far_values(
            rows, self.plan.ranges
        )
        if len(rows) >= FEWEST_TO_CALL_EMPTY and (empty := list(rows.columns[rows.isna().all()])):
            notes.append(f"No row has a value in {listing(map(repr, empty), 5)}.")
        return rows, table.notes + notes

    def _note_unanswerable(self, rows: pd.DataFrame, is_empty: pd.Series) -> list[str]:
        """Return warnings on the rows that have no value at all, or no valid exposure."""
        notes: list[str] = []
        if len(lines := is_empty.index[is_empty]):
            message = f"All the model's columns are missing in {counted(len(lines), 'row')}."
            reason = "The row has nothing but missing values."
            notes.append(note_rows(message, lines, None, reason, is_fault=True))
        if (name := self.plan.exposure) and len(lines := rows.index[~(rows[name] >= 0)]):
            count = counted(len(lines), "row")
            message = f"{name}: {count} with no valid exposure, and so no prediction."
            reason = "The exposure is missing or negative."
            notes.append(note_rows(message, lines, name, reason, is_fault=True))
        return notes

    def answers(
        self,
        features: pd.DataFrame,
        interval: float | None = None,
        reasons: int = 0,
        towards: Any = None,
    ) -> pd.DataFrame:
        """Return the predictions for typed features, with intervals and reasons if requested."""
        if towards is not None and not reasons:
            raise EtabliError("towards: this directs the reasons. Ask for some, as in --reasons 3.")
        outputs = self.stored.outputs(features)
        columns = self.stored.answers(outputs)
        if interval is not None:
            columns |= self.stored.intervals(features, outputs, interval)
        if reasons:
            columns |= self._give_reasons(features, outputs, reasons, towards)
        return pd.DataFrame(columns)

    def _give_reasons(
        self, features: pd.DataFrame, outputs: np.ndarray, count: int, towards: Any
    ) -> dict[str, Any]:
        """Return the columns of the reasons for each target's prediction."""
        from etabli.prediction.explaining import reasons

        reasons.check_reason_count(count)
        self.plan.require("explain")
        wanted = reasons.find_wanted_classes(self.plan, towards)

        def explain(stored: StoredModel, explainer: "Explainer", own: np.ndarray) -> dict[str, Any]:
            """Return the reasons for one target, whose outputs are `own`."""
            classes = reasons.choose_classes(stored, own, wanted)
            explained = explainer.explain(features, own, self.jobs, classes)
            return reasons.describe_reasons(explained, features, stored.plan, count, classes)

        return self._explain_targets(outputs, explain)

    def explanations(self, features: pd.DataFrame) -> pd.DataFrame:
        """Return the prediction, score, base and column contributions for typed features."""

        def table(stored: StoredModel, explainer: "Explainer", own: np.ndarray) -> dict[str, Any]:
            """Return the columns of the explanation of one target, whose outputs are `own`."""
            explained = explainer.explain(features, own, self.jobs)
            head = {"prediction": stored.answers(explained.outputs)["prediction"]}
            head |= {"score": explained.scores, "base": explained.bases}
            return head | dict(explained.contributions.add_prefix("contribution_").items())

        return pd.DataFrame(self._explain_targets(self.stored.outputs(features), table))

    def _explain_targets(
        self,
        outputs: np.ndarray,
        to_columns: Callable[[StoredModel, "Explainer", np.ndarray], dict[str, Any]],
    ) -> dict[str, Any]:
        """Explain each target, format its explanation as columns, and return all those columns."""
        per_target = [
            to_columns(stored, explainer, outputs[self.plan.outputs_of(n)])
            for n, (stored, explainer) in enumerate(self._explainers)
        ]
        return (
            merge_target_columns(self.plan, per_target)
            if self.plan.has_several_targets
            else per_target[0]
        )

    @cached_property
    def _explainers(self) -> list[tuple[StoredModel, "Explainer"]]:
        """The single-target model and its explainer, for each target. This needs shap."""
        self.plan.require("explain")
        require_extra("explain", "an explanation", "shap")
        from etabli.prediction.explaining.explainer import Explainer

        target_models = map(self.stored.of_target, range(max(len(self.targets), 1)))
        return [(stored, Explainer(stored)) for stored in target_models]


class Agent(Predictor):
    """A reinforcement learning agent, as `etabli.load` returns it.

    It can also predict for a table of observations.
    """

    def act(self, observation: Any) -> Any:
        """Return the agent's action for an observation.

        Parameters
        ----------
        observation
            As the environment's `reset` and `step` give it.

        Returns
        -------
        action
            As the environment's `step` takes it.
        """
        return cast(Acts, self._model).act(observation)
