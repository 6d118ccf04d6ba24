"""The test scores of recommenders, with intervals over users, and examples of their lists."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import listing
from etabli.core.threads import one_thread
from etabli.data.interactions.catalogue import Catalogue, Roles
from etabli.data.partition import sample_indices
from etabli.engine.evaluation_outputs import Listing
from etabli.engine.measurements import Measurements
from etabli.engine.scoring import score_by_label
from etabli.engine.task import Finished
from etabli.metrics.lists import Judged
from etabli.models.catalogue import is_baseline
from etabli.models.fitted import weighted_mean
from etabli.models.storage import load_model
from etabli.tasks.recommendation.held_out import HeldOut, join_columns, make_user_rows
from etabli.tasks.recommendation.trainer import unpack_scores

# Users are also scored in groups, by how many items they had before. Each starts at this number.
HISTORIES = {0: "none (new users)", 1: "1 to 4", 5: "5 to 19", 20: "20 or more"}
COVERAGE, SHOWN_USERS, SHOWN_ITEMS = "catalogue_coverage", 5, 5


class Test:
    """The users of the test, with every model's judged lists for them."""

    def __init__(self, finished: Finished) -> None:
        self.finished, self.table = finished, join_columns(finished.training.rows)
        self.catalogue = Catalogue.of(self.table, roles := Roles.of(finished.training.plan))
        test, selection = join_columns(finished.test), finished.selection
        self.held_out = HeldOut.of(
            self.table, test, self.catalogue, finished.settings.data.reorders
        )
        places = pd.Index(test[roles.user].unique()).get_indexer(self.held_out.users)
        self.judged: dict[str, Judged] = {}
        for name in selection.models:
            members = [unpack_scores("test", finished.trained[n]) for n in selection.members(name)]
            scores = weighted_mean(members, selection.shares(name))
            self.judged[name] = self.held_out.judge(scores[places])

    def measure(self) -> Measurements:
        """Score the lists of the known users. New ones get popular items from every model."""
        known = np.flatnonzero(self.held_out.is_known)
        scorers: Any = {name: judged.select(known) for name, judged in self.judged.items()}
        rows = make_user_rows(self.held_out.users[known])
        measured = Measurements(scorers, rows, self.finished.settings)
        # A resample lacks a third of the users, and so covers fewer items. Only its spread counts.
        for name, drawn in measured.resampled.items():
            drawn[COVERAGE] += measured.scores[name][COVERAGE] - drawn[COVERAGE].mean()
        return measured.with_resamples(
            measured.resampled, {COVERAGE: (0, 1)}, measured.is_conclusive
        )

    def score_by_history(self, name: str) -> dict[str, dict[str, Any]]:
        """Return a model's scores for each group of users, from the shortest histories up."""
        groups = np.searchsorted(list(HISTORIES), self.held_out.history, "right") - 1
        scores = score_by_label(groups, self.judged[name]).to_dict("index")
        return {list(HISTORIES.values())[group]: dict(values) for group, values in scores.items()}

    def list_examples(self) -> Listing:
        """Return the top of the best model's lists for a few users, with the items behind each."""
        finished, roles, rows = self.finished, self.catalogue.roles, []
        selection, judged = finished.selection, self.judged[finished.selection.best]
        weights = selection.members(selection.best)
        member = max(weights, key=lambda n: (not is_baseline(selection.models[n].kind), weights[n]))
        model: Any = load_model(member, finished.settings.folder)
        known = np.flatnonzero(self.held_out.is_known)
        for place in known[sample_indices(len(known), SHOWN_USERS, finished.settings.seed)]:
            user, items = self.held_out.users[place], judged.items[place, :SHOWN_ITEMS]
            with one_thread():
                reasons = model.list_reasons(
                    self.table[self.table[roles.user] == user], items[items >= 0]
                )
            for rank, own in enumerate(reasons):
                item, verdict = (
                    self.catalogue.items[items[rank]],
                    ("no", "yes")[int(judged.hits[place, rank])],
                )
                rows.append([user, rank + 1, item, listing(own) or "(popular)", verdict])
        table = pd.DataFrame(rows, columns=["user", "rank", "item", "because of", "chosen"])
        note = f"The users are drawn at random. The reasons are those of {member}."
        return Listing("examples", f"What {selection.best} recommends", table, note=note)
