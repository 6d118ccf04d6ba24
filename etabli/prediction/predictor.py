"""A trained model with its schema, encoder and threshold: raw rows in, answers out."""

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

from etabli.core.errors import EtabliError, listing, located
from etabli.core.extras import require_extra
from etabli.data.modality import NewRows, Wanted
from etabli.data.ranges import far_values
from etabli.data.tables.columns.labels import native_labels
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import Table, joined
from etabli.models.fitted import Acts
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.requests import rows_of
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions
from etabli.tasks.supervised.several.names import side_by_side

if TYPE_CHECKING:
    from etabli.prediction.explaining.explainer import Explained, Explainer

RawRows: TypeAlias = pd.DataFrame | np.ndarray | str | PathLike[str]
Question: TypeAlias = Callable[[pd.DataFrame], pd.DataFrame]  # from typed features to columns

FEWEST_TO_CALL_EMPTY = 10  # in fewer rows, a column may well be blank by chance


class Predictor(LoadedModel):
    """A model that predicts for rows, with its schema, encoder and threshold.

    Attributes
    ----------
    classes_ : ndarray
        As the training file wrote them. With several targets, a list of each one's.
    threshold : float or None
        Or, likewise, a list.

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
            self.classes_ = [native_labels(one.classes) for one in self.plan.targets]
            self.threshold = [one.threshold for one in stored.choice.targets]
        self._edges: Any = None
        self.jobs = 1  # for explanations. Only the command, whose process it is, forks workers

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
        if edges is not None:
            self.plan.require("edges")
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

    def respond(self, request: Any, params: dict[str, Any]) -> pd.DataFrame:
        return self.predict_table(rows_of(request, self.features), params.get("interval") or None)

    def read(
        self, rows: NewRows, options: ReadOptions, also: Sequence[str] = ()
    ) -> Iterable[Table]:
        """A query is asked for `also` too. A file has whichever columns it has."""
        wanted = Wanted([*self.plan.features, *also], self.plan.classes)
        return self.plan.modality.read_new(rows, wanted, options)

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
        self.plan.require("explain")
        require_extra("explain", "an explanation", "shap")
        from etabli.prediction.explaining.explainer import Explainer

        each = map(self.stored.of_target, range(max(len(self.targets), 1)))
        return [(stored, Explainer(stored)) for stored in each]


class Agent(Predictor):
    """What `etabli.load` returns for reinforcement learning. It predicts for observations too."""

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
        return cast(Acts, self._model).act(observation)
