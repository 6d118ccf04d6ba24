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
from etabli.data.tables.columns.labels import find_class, native_labels
from etabli.data.tables.columns.writing import format_durations_and_tags
from etabli.data.tables.readers.table import as_text

if TYPE_CHECKING:
    from etabli.prediction.explaining.explainer import Explained
    from etabli.prediction.stored_model import StoredModel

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


def find_wanted_classes(plan: Plan, towards: Any) -> dict[str, int]:
    """Return the index of the class `towards`, for each target that has it. Refuse if none has."""
    if towards is None:
        return {}
    if not (classes := [label for labels in plan.classes.values() for label in labels]):
        raise EtabliError("towards: this is only for a model that predicts one of several classes.")
    label = find_class(towards, classes, "towards")
    return {name: labels.index(label) for name, labels in plan.classes.items() if label in labels}


def choose_classes(
    stored: StoredModel, outputs: np.ndarray, wanted: dict[str, int]
) -> np.ndarray | None:
    """Return the class that each row's reasons speak for, or None if the target has no classes."""
    if not (target := stored.plan.learned_target).classes:
        return None
    if target.name in wanted:
        return np.full(len(outputs), wanted[target.name])
    predicted = stored.answers(outputs)["prediction"]
    return np.asarray(pd.Index(native_labels(target.classes)).get_indexer(predicted))


def describe_reasons(
    explained: Explained, features: pd.DataFrame, plan: Plan, count: int, classes: np.ndarray | None
) -> dict[str, list[str]]:
    """Return the columns `reason_1`, `reason_1_column`, `reason_2`, … for each row.

    They describe the largest contributions towards each row's class in `classes`, or in either
    direction if there are no classes. A row with too few of them has empty reasons at its end.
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
    reasons, names = (np.full((len(values), count), "", object) for _ in range(2))
    negligible = NOTHING * (np.abs(explained.scores) + np.abs(explained.bases))
    pushes = np.abs(values)
    if classes is not None:  # Of two classes, what lowers one's probability raises the other's.
        pushes = values * np.where(classes == explained.classes, 1, -1)[:, None]
        values = values if plan.table.tags else pushes
    for row, cells in enumerate(written.itertuples(index=False, name=None)):
        subject = _name_subject(plan, None if classes is None else classes[row])
        for rank, column in enumerate(np.argsort(-pushes[row], kind="stable")[:count]):
            if pushes[row, column] > negligible[row]:
                name = names[row, rank] = plan.features[column]
                value = _format_cell(cells[column], plan.table.columns[name].unit)
                verb = "raises" if values[row, column] > 0 else "lowers"
                size = format_number(float(pushes[row, column]))
                reasons[row, rank] = f"{name} is {value}, which {verb} {subject} by {size}"
    return {
        f"reason_{rank + 1}{suffix}": table[:, rank].tolist()
        for rank in range(count)
        for suffix, table in (("", reasons), ("_column", names))
    }


def _name_subject(plan: Plan, class_index: int | None) -> str:
    """Return the words for the quantity that a reason raises or lowers."""
    target = plan.learned_target
    if class_index is None:
        return target.name
    if plan.table.tags:
        return f"the probability of {target.name}"
    if len(plan.table.targets) > 1:
        return f"the probability that {target.name} is {target.classes[class_index]}"
    return f"the probability of {target.classes[class_index]}"


def _format_cell(cell: Any, unit: str | None) -> str:
    """Format a cell for a sentence: "missing", a number with its unit, or shortened text."""
    if pd.isna(cell):
        return "missing"
    return (
        format_value(cell, unit)
        if isinstance(cell, float)
        else shorten(as_text(cell), LONGEST_VALUE)
    )
