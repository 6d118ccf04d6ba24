"""The checks for optimistic bias in a supervised study, each reported under its true cause."""

import numpy as np
import pandas as pd

from etabli.data.audit.findings import Finding
from etabli.data.audit.leaks import find_leaking_columns
from etabli.data.audit.repeated_entities import find_entity_across_time, find_repeated_entity
from etabli.data.audit.time_order import find_time_order_leak
from etabli.data.events.description import EventTable
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.settings.sections import ColumnType

MOST_TARGETS = 20
IN_STEP = 0.99  # From this rank correlation up, a column is just the time under another name.


def find_optimistic_bias(train: pd.DataFrame, plan: Plan, rows: Rows) -> list[Finding]:
    """Return findings on leaking columns, repeated entities and time order, without repeats.

    `rows` holds the same rows as `train`, with the columns sorted by role. Only the first
    MOST_TARGETS targets are checked.
    """
    findings: dict[tuple[str, str | None], Finding] = {}
    for name, values in list(rows.targets.items())[:MOST_TARGETS]:
        known = values.notna().to_numpy()
        if plan.table.tags:
            name, values = f"the tag {name!r}", values.astype("str")
        labelled = train.drop(columns=plan.table.targets).assign(**{name: values.array})[known]
        for finding in _find_bias_for_target(
            labelled, plan, name, None if rows.groups is None else rows.groups[known]
        ):
            findings.setdefault((finding.kind, finding.column), finding)
    return list(findings.values())


def _find_bias_for_target(
    train: pd.DataFrame, plan: Plan, target: str, groups: np.ndarray | None
) -> list[Finding]:
    """Return the findings of optimistic bias for one target.

    `groups` are the groups that the study's split keeps together. A column that only follows the
    time is not reported as a leak.
    """
    events = EventTable.of(plan.table)
    from_the_past = events.computed if events else []
    types: dict[str, ColumnType] = {
        name: type_
        for name, type_ in plan.feature_types.items()
        if type_ != "node" and name not in plan.table.indicators and name not in from_the_past
    }
    time = plan.time
    findings: list[Finding] = []
    train = train.drop(columns=list(plan.table.indicators))
    # A split is either by time or by group. If one is set, advice to set the other is useless.
    can_advise_split = plan.modality.has_columns and not plan.time and bool(types)
    if plan.modality.has_columns and plan.time and types and not plan.gap:
        findings += filter(
            None, [find_entity_across_time(train, types, target, plan.time, plan.id)]
        )
    if can_advise_split and (entity := find_repeated_entity(train, types, target, groups)):
        findings, groups = [entity.finding], entity.groups
    suspects = {
        str(leak.column): leak for leak in find_leaking_columns(train, types, target, groups)
    }
    if (
        can_advise_split
        and not plan.group
        and (drift := find_time_order_leak(train, types, target, suspects))
    ):
        findings, time = [*findings, drift], drift.column
    return findings + [
        leak
        for name, leak in suspects.items()
        if not (time and _is_proxy_for_time(train[name], train[time]))
    ]


def _is_proxy_for_time(column: pd.Series, time: pd.Series) -> bool:
    """Return whether a number or date column is almost perfectly rank-correlated with time."""
    return column.dtype.kind in "fM" and abs(column.rank().corr(time.rank())) >= IN_STEP
