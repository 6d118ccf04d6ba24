"""All that would make a supervised study's scores too good, each under its true cause."""

import numpy as np
import pandas as pd

from etabli.data.audit.findings import Finding
from etabli.data.audit.leaks import leaks
from etabli.data.audit.repeated_entities import entity_across_time, repeated_entity
from etabli.data.audit.time_order import time_order
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.settings.sections import ColumnType

MOST_TARGETS = 20
IN_STEP = 0.99  # the rank correlation from which a column is the time under another name


def flattery(train: pd.DataFrame, plan: Plan, rows: Rows) -> list[Finding]:
    """`rows` are the same, by their roles. Of several targets, the first few are looked at."""
    found: dict[tuple[str, str | None], Finding] = {}
    for name, values in list(rows.targets.items())[:MOST_TARGETS]:
        known = values.notna().to_numpy()
        if plan.table.tags:
            name, values = f"the tag {name!r}", values.astype("str")
        own = train.drop(columns=plan.table.targets).assign(**{name: values.array})[known]
        for one in _of_target(own, plan, name, None if rows.groups is None else rows.groups[known]):
            found.setdefault((one.kind, one.column), one)
    return list(found.values())


def _of_target(
    train: pd.DataFrame, plan: Plan, target: str, groups: np.ndarray | None
) -> list[Finding]:
    """`groups` are those that the study's split keeps together."""
    types: dict[str, ColumnType] = {
        name: type_
        for name, type_ in plan.feature_types.items()
        if type_ != "node" and name not in plan.table.indicators
    }
    time = plan.time
    findings: list[Finding] = []
    train = train.drop(columns=list(plan.table.indicators))
    # A split is by time or by group, so with one of them the other would be advice in vain.
    is_open = plan.modality.has_columns and not plan.time and bool(types)
    if plan.modality.has_columns and plan.time and types:
        findings += filter(None, [entity_across_time(train, types, target, plan.time, plan.id)])
    if is_open and (entity := repeated_entity(train, types, target, groups)):
        findings, groups = [entity.finding], entity.groups
    suspects = {str(leak.column): leak for leak in leaks(train, types, target, groups)}
    if is_open and not plan.group and (drift := time_order(train, types, target, suspects)):
        findings, time = [*findings, drift], drift.column
    return findings + [
        leak
        for name, leak in suspects.items()
        if not (time and _is_in_step(train[name], train[time]))
    ]


def _is_in_step(column: pd.Series, time: pd.Series) -> bool:
    return column.dtype.kind in "fM" and abs(column.rank().corr(time.rank())) >= IN_STEP
