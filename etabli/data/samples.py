"""A few example training rows, which the report draws if their modality has pictures."""

from typing import Any

import numpy as np

from etabli.core.phrases import format_number
from etabli.data.plan import Plan
from etabli.data.rows import Rows

SHOWN = 8


def pick_samples(training: Rows, plan: Plan, seed: int) -> dict[str, Any] | None:
    """Return a few training rows as pictures for the report, or None if there are no pictures.

    The rows are spread over the classes of the first target, or over its range.
    """
    order = np.random.default_rng([seed, 11]).permutation(len(training))
    captions = np.array([f"line {line}" for line in training.ids[order[:SHOWN]]], object)
    if plan.targets:
        target = training.targets.iloc[order, 0].reset_index(drop=True).dropna()
        if target.dtype.kind == "f":
            ranked = target.sort_values(kind="stable").index
            chosen = ranked[np.unique(np.linspace(0, len(ranked) - 1, SHOWN).astype(int))]
        else:
            rank_in_class = target.groupby(target).cumcount().sort_values(kind="stable")
            chosen = target[rank_in_class.index[:SHOWN]].sort_values(kind="stable").index
        order, captions = order[chosen], target[chosen].map(format_number).to_numpy()
    return plan.modality.show(training.features.iloc[order[:SHOWN]], list(captions))
