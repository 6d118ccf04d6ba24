"""Functions that prepare new labelled rows to be scored in the same way as the test rows."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.plan import Plan
from etabli.data.rows import Rows, encode_group_column
from etabli.data.tables.columns.labels import label_key, map_later_spellings, respell
from etabli.data.tables.sql.row_expressions import evaluate_where, find_source_columns
from etabli.data.tag_targets import find_other_tags
from etabli.settings.sections import Settings


def list_scoring_columns(plan: Plan, settings: Settings) -> list[str]:
    """List the columns that scoring needs: targets, weight, group, time and those of data.where."""
    roles = [*plan.table.targets, plan.weight, plan.unit, plan.time]
    return [*filter(None, roles), *list_filter_columns(plan, settings)]


def _get_row_filter(plan: Plan, settings: Settings) -> str | None:
    """Return the model's own data.where. A model of format 1 or 2 did not record it."""
    return plan.where if plan.format > 2 else settings.data.where


def list_filter_columns(plan: Plan, settings: Settings) -> list[str]:
    """List the columns that the model's data.where refers to."""
    where = _get_row_filter(plan, settings)
    return (
        list(find_source_columns(where, plan.table.columns, "data.where").values()) if where else []
    )


def mask_rows_in_scope(rows: pd.DataFrame, plan: Plan, settings: Settings) -> np.ndarray:
    """Mask the rows that data.where would keep. Refuse rows that lack a column that it uses.

    If the only columns that they lack are targets, all rows are kept.
    """
    where, absent = (
        _get_row_filter(plan, settings),
        set(list_filter_columns(plan, settings)) - set(rows),
    )
    if needed := sorted(absent - set(plan.table.targets)):
        raise EtabliError(
            f"the model is only for rows where {str(where).strip()}, and these rows have no "
            f"{listing(map(repr, needed))}. Add that column."
        )
    if not where or absent:  # rows with no target yet can't be filtered by it
        return np.ones(len(rows), bool)
    return evaluate_where(
        rows, plan.table, settings.data.model_copy(update={"where": where, "id": plan.ids or None})
    )


def can_be_scored(rows: pd.DataFrame, plan: Plan) -> np.ndarray:
    """Mask the rows that have a target value, and a weight of 0 or more if weights are given."""
    has_weight = rows[plan.weight] >= 0 if plan.weight in rows else True
    return np.asarray(rows.reindex(columns=plan.table.targets).notna().any(axis=1) & has_weight)


def respell_as_classes(labels: pd.Series, classes: list[str], plan: Plan) -> pd.Series:
    """Respell each label as the class that it matches. Other labels are left unchanged."""
    spellings = {label_key(name, plan.table.case): name for name in classes}
    return respell(labels, map_later_spellings(spellings), plan.table.case)[0]


def has_a_target(rows: pd.DataFrame, plan: Plan) -> bool:
    """Tell whether the rows have at least one of the target columns."""
    return any(name in rows for name in plan.table.targets)


def make_scoring_rows(rows: pd.DataFrame, plan: Plan) -> Rows:
    """Return `Rows` for scoring, with the targets, weights, groups and times but no features.

    Classes are spelt as in training.
    """
    actual = plan.targets_in(rows)
    for name, classes in plan.classes.items():
        actual[name] = respell_as_classes(actual[name].astype("str"), classes, plan)
    return Rows(
        rows[[]],
        actual,
        rows,
        weights=np.asarray(rows[plan.weight], float) if plan.weight in rows else None,
        groups=encode_group_column(rows, plan.table, str(plan.unit)) if plan.unit in rows else None,
        times=np.asarray(rows[plan.time])
        if plan.time in rows and rows[plan.time].notna().all()
        else None,
    )


def list_scoring_notes(rows: Rows, plan: Plan) -> list[str]:
    """Return caveats about these rows' scores, such as unknown classes or missing weights."""
    notes = []
    for name, classes in plan.classes.items():
        if len(unknown_labels := rows.targets[name][~rows.targets[name].isin(classes)].dropna()):
            notes.append(
                f"{name}: {counted(len(unknown_labels), 'row')} with a class that no model knows, "
                f"such as {unknown_labels.iloc[0]!r}. They count as errors."
            )
    if plan.table.tags and (
        new_tags := find_other_tags(rows.others, plan.table, list(rows.targets))
    ):
        notes.append(
            f"The scores leave out tags that the model does not predict: {listing(new_tags, 8)}."
        )
    if absent := [target.name for target in plan.targets if rows.targets[target.name].isna().all()]:
        notes.append(f"No row has {listing(absent, 8)}, so the scores are of the other targets.")
    if plan.weight and rows.weights is None:
        notes.append(f"There is no {plan.weight} column, so all rows have the same weight.")
    return notes
