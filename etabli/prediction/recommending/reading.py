"""Reading the users and the further interactions that a recommender is given."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, choices, counted
from etabli.data.interactions.catalogue import Roles
from etabli.data.modality import NewRows, Wanted
from etabli.data.plan import Plan
from etabli.data.schema import find_column
from etabli.data.tables.columns.labels import tidy_ids
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.declared import move_index_to_columns
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table, as_text, concat_tables, from_frame
from etabli.data.tables.sql.row_expressions import (
    add_derived_columns,
    evaluate_where,
    find_source_columns,
)
from etabli.prediction.pieces import naming_file_in_errors
from etabli.settings.sections import Data, ReadOptions


def read_history(
    source: NewRows, plan: Plan, options: ReadOptions, notes: list[str], keeps_unknown: bool = False
) -> pd.DataFrame:
    """Read interactions as the study's were read, and append any doubts to `notes`.

    The time and the weight may be absent. A row that fails data.where loses its item, so that its
    user still gets a list. With `keeps_unknown`, a missing value does not make a row fail.
    """
    roles, schema = Roles.of(plan), plan.table
    with naming_file_in_errors(source):
        table = concat_tables(
            plan.modality.read_new(source, Wanted(plan.carried_columns, {}), options)
        )
        tested = (
            list(find_source_columns(plan.where, schema.columns, "data.where").values())
            if plan.where
            else []
        )
        present = schema.given_by(list(table.cells), [*plan.features, *tested])
        wanted = list(dict.fromkeys([roles.user, roles.item, *present]))
        rows, doubts = conform(table, schema, schema.read_for(wanted), options)
    rows = add_derived_columns(rows, schema, wanted)
    notes += [*table.notes, *doubts]
    fails = np.zeros(len(rows), bool)
    if tested and set(tested) <= set(present):
        condition = f"({plan.where}\n) IS NOT FALSE" if keeps_unknown else plan.where
        fails = ~evaluate_where(rows, schema, Data.model_construct(where=condition))
    rows = rows.assign(**{name: tidy_ids(rows[name]) for name in (roles.user, roles.item)})
    if failed := int(rows[roles.item][fails].notna().sum()):
        notes.append(f"data.where leaves out {counted(failed, 'row')} of the history.")
        rows[roles.item] = rows[roles.item].mask(fails)
    if absent := int(rows[roles.user].isna().sum()):
        notes.append(f"Left out {counted(absent, 'row')} of the history with no {roles.user}.")
    return rows.dropna(subset=roles.user)[[name for name in plan.carried_columns if name in rows]]


def read_users(source: Any, plan: Plan, options: ReadOptions, notes: list[str]) -> pd.Index:
    """Return the distinct users of a table, a file or a list, in their order."""
    user = Roles.of(plan).user
    with naming_file_in_errors(source):
        if isinstance(source, Path):
            table = _read_file_of_users(source, user, options)
        elif isinstance(source, pd.DataFrame):
            table = from_frame(move_index_to_columns(source))
        else:
            ids = list(source) if pd.api.types.is_list_like(source) else [source]
            table = from_frame(pd.DataFrame({user: ids}, dtype=object))
        names = list(table.cells)
        if not (name := find_column(user, names) or (names[0] if len(names) == 1 else None)):
            raise EtabliError(f"there is no column {user!r} of users. {choices(user, names)}")
    ids = tidy_ids(table.cells[name].map(as_text))
    if absent := int((ids == "").sum()):
        notes.append(f"Left out {counted(absent, 'row')} with no {user}.")
    if not len(users := pd.Index(ids[ids != ""].unique())):
        raise EtabliError("users: there is no user to recommend to.")
    return users


def _read_file_of_users(path: Path, user: str, options: ReadOptions) -> Table:
    """Read a file of users. A single column that does not begin with its name has no header."""
    table = read_table(path, options, [user])
    is_bare = table.cells.shape[1] == 1 and not find_column(user, list(table.cells))
    if is_bare and table.has_header and options.header is None:
        return read_table(path, options.model_copy(update={"header": False}))
    return table


def divide_rows(rows: pd.DataFrame, plan: Plan) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return a request's rows as its users, and as its history if they also name items."""
    has_items = plan.table.given_by(list(map(str, rows)), plan.table.targets)
    return rows, rows if has_items else None
