"""The comparison of two recommenders, on interactions that neither has learned from."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.audit.train_test import hash_row_values
from etabli.data.interactions.catalogue import Roles, gather_histories
from etabli.data.modality import NewRows
from etabli.prediction.comparing.contest import Contender, Contest, make_no_rows_error
from etabli.prediction.pieces import name_source
from etabli.prediction.recommending.reading import read_history
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions, Settings
from etabli.tasks.recommendation.held_out import HeldOut, make_user_rows

LEAST_OVERLAP = 0.9  # the share of the training rows in a file that counts as a newer export
TURN = " "  # a name that no column of a user's has


def prepare_list_contest(
    a: Contender,
    b: Contender,
    here: StoredModel,
    settings: Settings,
    data: NewRows | None,
    options: ReadOptions,
) -> Contest:
    """Make both models' lists for the users of the test or of `data`, from the same histories."""
    roles, notes = Roles.of(here.plan), list[str]()
    for side in (a, b):
        if (side.predictor.catalogue.roles.user, side.predictor.fitted.reorders) != (
            roles.user,
            settings.data.reorders,
        ):
            raise EtabliError(
                f"{side.title} has another data.user or data.reorders than the study, so its "
                "lists answer another question."
            )
    known, trained_on = here.history, here.packages[0].rows
    assert known is not None
    rows = known if data is None else read_history(data, here.plan, options, notes)
    rows, first = rows.dropna(subset=roles.item), trained_on if data is None else 0
    is_learned = (_mark_learned(rows, a, roles) | _mark_learned(rows, b, roles))[first:]
    unseen = (later := rows[first:])[~is_learned]
    if roles.time in unseen:  # every row from before the scored ones is history, and no other
        earlier = pd.concat([known, later[is_learned]]).drop_duplicates()
        earlier = earlier[earlier[roles.time] < unseen[roles.time].min()]
    elif data is None:
        earlier = known[:trained_on]
    elif not settings.data.reorders:
        earlier = known[~_mark_pairs(known, unseen, roles)]
    elif len(earlier := later[is_learned]) < LEAST_OVERLAP * trained_on:
        raise EtabliError(
            f"{name_source(data)} has no time, so a repeated choice can't be told from a copy of "
            "a training row. Give one file with both the study's rows and the new ones."
        )
    entries: list[Any] = []
    for model in (a.predictor, b.predictor):
        held_out = HeldOut.of(earlier, unseen, model.catalogue, settings.data.reorders)
        held_out = held_out.select(np.flatnonzero(held_out.is_known))
        if not len(held_out.users):
            source = "the test" if data is None else name_source(data)
            if is_learned.all():
                raise make_no_rows_error(a, b, source, len(later), notes)
            raise EtabliError(
                f"no user in {source} has both a history in the study and a new item, so there is "
                "no list to score. Check that the users' ids are written as in training."
            )
        scores = model.stored.outputs(gather_histories(held_out.users, earlier, roles))
        entries.append((model.stored.choice, held_out.judge(scores)))
    notes.append("Each scored row is the list of one known user.")
    return Contest(
        here.plan, make_user_rows(held_out.users), entries, int(is_learned.sum()), notes=notes
    )


def _mark_learned(rows: pd.DataFrame, side: Contender, roles: Roles) -> np.ndarray:
    """Mark the rows that a model has learned from, or that are no later than those."""
    learned = side.predictor.interactions[: side.predictor.stored.packages[0].rows]
    if roles.time in rows and roles.time in learned:
        return np.asarray(~(rows[roles.time] > learned[roles.time].max()))
    if not side.predictor.fitted.reorders:
        return _mark_pairs(rows, learned, roles)
    # A pair is new only once it occurs more often than the model has seen it.
    rows, learned = (
        part.assign(**{TURN: part.groupby([roles.user, roles.item]).cumcount().array})
        for part in (rows, learned)
    )
    return _mark_pairs(rows, learned, roles, TURN)


def _mark_pairs(rows: pd.DataFrame, others: pd.DataFrame, roles: Roles, *more: str) -> np.ndarray:
    """Mark the rows whose user and item occur together in `others`."""
    ours, theirs = (
        hash_row_values(part[[roles.user, roles.item, *more]]) for part in (rows, others)
    )
    return np.asarray(pd.Index(ours).isin(theirs))
