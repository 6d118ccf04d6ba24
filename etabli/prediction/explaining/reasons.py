"""Sentences that describe the columns that contributed most to each prediction."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.phrases import format_number, format_value, shorten
from etabli.data.free_form import UNREADABLE, measure_cell_sizes
from etabli.data.plan import Plan
from etabli.data.tables.columns.writing import format_durations_and_tags
from etabli.data.tables.readers.table import as_text

if TYPE_CHECKING:
    from etabli.prediction.explaining.explainer import Explained

MOST_REASONS, LONGEST_VALUE = 100, 60
NOTHING = 1e-9  # a contribution below this share of a row's score and base is a rounding error


def check_reason_count(count: Any) -> None:
    """Refuse a number of reasons that is not a whole number from 0 to `MOST_REASONS`."""
    if (
        isinstance(count, bool)
        or not isinstance(count, Integral)
        or not 0 <= int(count) <= MOST_REASONS
    ):
        raise EtabliError(f"reasons: write a whole number up to {MOST_REASONS}, not {count!r}.")


def describe_reasons(
    explained: Explained, features: pd.DataFrame, plan: Plan, count: int
) -> dict[str, list[str]]:
    """Return the columns `reason_1`, `reason_2`, …, which describe the largest contributions.

    If fewer than `count` columns contributed to a row, its remaining reasons are empty.
    """
    values, written = (
        explained.contributions.to_numpy(),
        format_durations_and_tags(features, plan.table),
    )
    for name, type_ in plan.feature_types.items():
        if type_ in UNREADABLE:
            sizes = measure_cell_sizes(features[name], type_)
            written[name] = sizes.map(
                lambda size: f"a set of {counted(int(size), 'node')}", "ignore"
            )
    labels, reasons = plan.learned_target.classes, np.full((len(values), count), "", object)
    negligible = NOTHING * (np.abs(explained.scores) + np.abs(explained.bases))
    for row, cells in enumerate(written.itertuples(index=False, name=None)):
        subject = plan.learned_target.name
        if plan.table.tags:
            subject = f"the probability of {subject}"
        elif labels and len(plan.table.targets) > 1:
            subject = f"the probability that {subject} is {labels[explained.classes[row]]}"
        elif labels:
            subject = f"the probability of {labels[explained.classes[row]]}"
        for rank, column in enumerate(np.argsort(-np.abs(values[row]), kind="stable")[:count]):
            if abs(contribution := float(values[row, column])) > negligible[row]:
                name = plan.features[column]
                value = _format_cell(cells[column], plan.table.columns[name].unit)
                verb = "raises" if contribution > 0 else "lowers"
                reasons[row, rank] = (
                    f"{name} is {value}, which {verb} {subject} by "
                    f"{format_number(abs(contribution))}"
                )
    return {f"reason_{rank + 1}": reasons[:, rank].tolist() for rank in range(count)}


def _format_cell(cell: Any, unit: str | None) -> str:
    """Format a cell for a sentence: "missing", a number with its unit, or shortened text."""
    if pd.isna(cell):
        return "missing"
    return (
        format_value(cell, unit)
        if isinstance(cell, float)
        else shorten(as_text(cell), LONGEST_VALUE)
    )
