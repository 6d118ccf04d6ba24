"""The columns that moved each row most, in words."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.phrases import figure, short, value_of
from etabli.data.free_form import UNREADABLE, sizes_of
from etabli.data.plan import Plan
from etabli.data.tables.columns.writing import as_written
from etabli.data.tables.readers.table import as_text

if TYPE_CHECKING:
    from etabli.prediction.explaining.explainer import Explained

MOST_REASONS, LONGEST_VALUE = 100, 60
NOTHING = 1e-9  # of a row's score and base, below which a contribution is only rounding


def check_count(count: Any) -> None:
    if (
        isinstance(count, bool)
        or not isinstance(count, Integral)
        or not 0 <= int(count) <= MOST_REASONS
    ):
        raise EtabliError(f"reasons: write a whole number up to {MOST_REASONS}, not {count!r}.")


def reasons_for(
    explained: Explained, features: pd.DataFrame, plan: Plan, count: int
) -> dict[str, list[str]]:
    """A row that fewer columns moved has blanks for the rest."""
    values, written = explained.contributions.to_numpy(), as_written(features, plan.table)
    for name, type_ in plan.feature_types.items():
        if type_ in UNREADABLE:
            sizes = sizes_of(features[name], type_)
            written[name] = sizes.map(
                lambda size: f"a set of {counted(int(size), 'node')}", "ignore"
            )
    labels, reasons = plan.learned_target.classes, np.full((len(values), count), "", object)
    least = NOTHING * (np.abs(explained.scores) + np.abs(explained.bases))
    for row, cells in enumerate(written.itertuples(index=False, name=None)):
        what = plan.learned_target.name
        if plan.table.tags:
            what = f"the probability of {what}"
        elif labels and len(plan.table.targets) > 1:
            what = f"the probability that {what} is {labels[explained.classes[row]]}"
        elif labels:
            what = f"the probability of {labels[explained.classes[row]]}"
        for place, column in enumerate(np.argsort(-np.abs(values[row]), kind="stable")[:count]):
            if abs(moved := float(values[row, column])) > least[row]:
                name = plan.features[column]
                value = _said(cells[column], plan.table.columns[name].unit)
                verb = "raises" if moved > 0 else "lowers"
                reasons[row, place] = (
                    f"{name} is {value}, which {verb} {what} by {figure(abs(moved))}"
                )
    return {f"reason_{place + 1}": reasons[:, place].tolist() for place in range(count)}


def _said(cell: Any, unit: str | None) -> str:
    if pd.isna(cell):
        return "missing"
    return value_of(cell, unit) if isinstance(cell, float) else short(as_text(cell), LONGEST_VALUE)
