"""A loaded model that recommends items."""

import sys
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.core.terminal import say
from etabli.data.interactions.catalogue import Catalogue, gather_histories, locate
from etabli.data.tables.arrow_tables import to_frame_or_path
from etabli.data.tables.writers import export, write_csv
from etabli.estimators.recommenders.base import MOST_ITEMS
from etabli.metrics.inputs import LIST_LENGTH
from etabli.metrics.lists import take_best
from etabli.models.fitted import Ensemble
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.pieces import refuse_overwriting_input
from etabli.prediction.recommending.reading import divide_rows, read_history, read_users
from etabli.prediction.requests import parse_rows
from etabli.settings.sections import ReadOptions

POPULAR = "popular"  # the method of a list for a user with no history


class Recommender(LoadedModel):
    """A model that recommends items. `etabli.load` returns it for the task recommendation."""

    command = "[--users users.csv] [--history newer.csv] [-n 10] -o lists.csv"
    calls = "`model.recommend()`"

    def recommend(
        self, users: Any = None, history: Any = None, n: int = LIST_LENGTH
    ) -> pd.DataFrame:
        """List the best items for each user, as `etabli recommend` does.

        Parameters
        ----------
        users : DataFrame, path or list, optional
            The users to make lists for. By default, those in `history`, or else all known users.
        history : DataFrame or path, optional
            Further interactions, of known or of new users. Nothing is trained on them.
        n : int, default=10
            The length of each list, up to 100.

        Returns
        -------
        DataFrame
            The user, `rank`, the item, `score`, and the `method`, which is "popular" for a user
            with no history.
        """
        return self.make_lists(users, history, n, ReadOptions())

    def make_lists(self, users: Any, history: Any, n: int, options: ReadOptions) -> pd.DataFrame:
        """Return the lists, reading any files with `options`. Notes are issued as warnings."""
        notes: list[str] = []
        table = self.compute_lists(users, history, n, options, notes)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return table

    def write_lists(
        self, users: Any, history: Any, n: int, options: ReadOptions, output: Path | None
    ) -> None:
        """Write the lists to `output`, or as CSV to standard output."""
        for source in (users, history):
            refuse_overwriting_input(self, source, output)
        table = self.make_lists(users, history, n, options)
        if output is None:
            write_csv([table], sys.stdout.buffer)
            return
        export([table], output)
        methods = table.iloc[:, -1][table.iloc[:, 1] == 1]
        say(f"Wrote {counted(len(methods), 'list')} by {self.stored.title} to {output}.")
        if count := int((methods == POPULAR).sum()):
            say(f"For {counted(count, 'user')} with no history, the list is of popular items.")

    def compute_lists(
        self, users: Any, history: Any, n: int, options: ReadOptions, notes: list[str]
    ) -> pd.DataFrame:
        """Return the lists, and append any doubts about the input to `notes`."""
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or not 0 < n <= MOST_ITEMS:
            raise EtabliError(f"n: ask for 1 to {MOST_ITEMS} items for each user.")
        users, history = (pd.DataFrame(x) if isinstance(x, dict) else x for x in (users, history))
        roles, given = self.catalogue.roles, []
        if history is not None:
            source = to_frame_or_path(history)
            given = [read_history(source, self.plan, options, notes, keeps_unknown=True)]
            if unknown := self.stored.model.unseen(given[0]):
                count, names = len(unknown[roles.item]), map(repr, unknown[roles.item].unique())
                notes.append(
                    f"Left out {counted(count, 'row')} of the history, with items that the model "
                    f"does not know: {listing(names, 5)}."
                )
        if users is not None:
            asked = read_users(to_frame_or_path(users), self.plan, options, notes)
        else:
            asked = pd.Index(given[0][roles.user].unique()) if given else self._known[0]
        known = pd.concat([self._look_up(asked), *given])
        if given and roles.time in given[0]:  # an export may overlap the study's rows
            is_new = ~known.duplicated() | (np.arange(len(known)) < len(known) - len(given[0]))
            known = known[is_new]
        rows = gather_histories(asked, known, roles)
        items, scores = take_best(self.stored.outputs(rows), n)
        has_history = np.zeros(len(asked), bool)
        has_history[
            locate(asked, rows[roles.user])[locate(self.catalogue.index, rows[roles.item]) >= 0]
        ] = True
        owners, ranks = np.nonzero(items >= 0)
        columns = [
            asked.take(owners).array,
            ranks + 1,
            self.catalogue.index.take(items[owners, ranks]).array,
            scores[owners, ranks].astype(float).round(6),
            np.where(has_history[owners], self.name, POPULAR),
        ]
        return pd.DataFrame(dict(zip(roles.list_columns, columns, strict=True)))

    @property
    def fitted(self) -> Any:
        """The model, or any one of an ensemble's members, which share their catalogue."""
        model = self.stored.model
        return model.members[0] if isinstance(model, Ensemble) else model

    @property
    def catalogue(self) -> Catalogue:
        """The items that the model can recommend."""
        catalogue: Catalogue = self.fitted.catalogue
        return catalogue

    @property
    def interactions(self) -> pd.DataFrame:
        """The rows that the model carries: first those that it learned from, and then the test."""
        if self.stored.history is None:
            raise EtabliError("the study's interactions are missing. `dvc checkout` restores them.")
        return self.stored.history

    @cached_property
    def _known(self) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        """The sorted users, their rows in that order, and where each user's rows start."""
        codes, users = pd.factorize(self.interactions[self.catalogue.roles.user], sort=True)
        return users, np.argsort(codes, kind="stable"), np.cumsum([0, *np.bincount(codes)])

    def _look_up(self, users: pd.Index) -> pd.DataFrame:
        """Return the carried rows of these users, without going through everyone else's."""
        known, order, starts = self._known
        places = (places := known.get_indexer(users))[places >= 0]
        rows = [order[starts[place] : starts[place + 1]] for place in places]
        return self.interactions.iloc[np.concatenate([order[:0], *rows])]

    def respond(self, request: Any, params: dict[str, Any]) -> pd.DataFrame:
        """Return the lists for an MLflow request, whose rows are users or interactions."""
        users, history = divide_rows(parse_rows(request, self.plan.features[:1]), self.plan)
        return self.recommend(users, history, params.get("n") or LIST_LENGTH)
