"""Partial dependence: the best model's mean prediction as one column is set to each value."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.threads import one_thread
from etabli.data.free_form import FREE_FORM
from etabli.data.partition import sample_indices
from etabli.data.plan import Plan
from etabli.data.profile import FEWEST_NAMED_ROWS
from etabli.data.rows import Rows
from etabli.data.tables.readers.table import as_text

MOST_COLUMNS, MOST_ROWS, MOST_CLASSES = 4, 100, 6
LEVELS = np.linspace(0.025, 0.975, 12)  # training quantiles, so that no outlier sets the axis
MOST_LABELS = 10


def compute_partial_dependence(
    predict: Callable[[pd.DataFrame], np.ndarray],
    plan: Plan,
    training: Rows,
    importance: dict[str, float],
    seed: int,
) -> list[dict[str, Any]]:
    """Return the partial dependence of the most important columns, on sampled training rows.

    Columns of text, graphs or tags are skipped, and so are those with no positive importance.
    """
    types = plan.feature_types
    leading = [
        name
        for name, drop in importance.items()
        if drop > 0 and types[name] not in (*FREE_FORM, "tags")
    ]
    grids = {name: _choose_grid(training.features[name]) for name in leading[:MOST_COLUMNS]}
    if not (grids := {name: grid for name, grid in grids.items() if len(grid) > 1}):
        return []
    sample = training[sample_indices(len(training), MOST_ROWS, seed)]
    weights = sample.weights if sample.have_weight.any() else None
    varied = []
    for name, grid in grids.items():
        rows = sample.features.iloc[np.tile(np.arange(len(sample)), len(grid))]
        varied.append(rows.assign(**{name: grid.repeat(len(sample)).array}))
    with one_thread():
        outputs = predict(pd.concat(varied, ignore_index=True))
    means = np.average(outputs.reshape(-1, len(sample), outputs[0].size), 1, weights)
    ends = np.cumsum([len(grid) for grid in grids.values()])
    return [
        {
            "column": name,
            "type": plan.table.columns[name].type,
            "unit": plan.table.columns[name].unit,
            "values": grid.tolist() if grid.dtype.kind == "f" else list(map(as_text, grid)),
            "means": _select_curves(column_means, plan, training),
        }
        for (name, grid), column_means in zip(
            grids.items(), np.split(means, ends[:-1]), strict=True
        )
    ]


def _choose_grid(column: pd.Series) -> pd.Series:
    """Return the values to try for a column: its commonest categories, or its quantiles.

    Numbers or dates with few distinct values are all returned.
    """
    known = column.dropna()
    if column.dtype.kind not in "fM":
        counts = known.value_counts()
        return pd.Series(
            counts.index[counts >= FEWEST_NAMED_ROWS][:MOST_LABELS], dtype=column.dtype
        )
    if (distinct := known.drop_duplicates()).size <= len(LEVELS):
        return distinct.sort_values()
    # Quantiles of the distinct values help where a column is mostly one value, such as 0.
    grids = [values.quantile(LEVELS, "nearest").drop_duplicates() for values in (known, distinct)]
    is_enough = len(grids[0]) > len(LEVELS) / 2
    return grids[0] if is_enough else pd.concat(grids).drop_duplicates().sort_values()


def _select_curves(means: np.ndarray, plan: Plan, training: Rows) -> dict[str, np.ndarray]:
    """Return the curves to draw by name: for the number, the positive class or the commonest
    classes.
    """
    if plan.has_several_targets:
        return _select_target_curves(means, plan, training)
    target = plan.target
    if not target.classes:
        return {target.name: means[:, 0]}
    common = training.targets[target.name].value_counts().index[:MOST_CLASSES]
    shown = [target.positive] if target.positive else [c for c in target.classes if c in common]
    return {label: means[:, target.classes.index(label)] for label in shown}


def _select_target_curves(means: np.ndarray, plan: Plan, training: Rows) -> dict[str, np.ndarray]:
    """Return one curve for each of the first few targets.

    Numbers are given in standard deviations from their mean, so that they can share an axis.
    """
    lines = {}
    for index, target in enumerate(plan.targets[:MOST_CLASSES]):
        target_means, column = means[plan.outputs_of(index)], training.targets[target.name]
        if not target.classes:
            lines[target.name] = (target_means - column.mean()) / column.std()
        else:
            label = target.positive or column.mode()[0]
            name = target.name if plan.table.tags else f"{target.name}: {label}"
            lines[name] = target_means[:, target.classes.index(label)]
    return lines
