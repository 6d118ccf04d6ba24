"""Permutation importance: how much the best model's test score drops when a column is shuffled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.terminal import progress
from etabli.core.threads import one_thread
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.engine.selection import Selection
from etabli.execution.local import Workers
from etabli.metrics.registry import sign
from etabli.metrics.weighted import score_unweighted
from etabli.models.fitted import Model
from etabli.settings.sections import Settings
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.target import Target

# The number of predictions is limited: many rows get one shuffle, and few rows get several.
PREDICTED_ROWS = 30_000
MOST_ROWS, FEWEST_ROWS = 2_000, 150
MOST_SHUFFLES = 10
MOST_COLUMNS, MOST_SCORES = 500, 5_000
ROWS_AT_ONCE = 15_000


@dataclass
class _Permutations:
    """What a worker needs: the model, sampled rows, their outputs and the shuffled orders."""

    model: Model
    rows: pd.DataFrame
    outputs: np.ndarray  # the model's outputs for the unshuffled rows
    orders: list[np.ndarray]


def has_importance(plan: Plan) -> bool:
    """Return whether the data has columns, and few enough, for permutation importance."""
    most = min(MOST_COLUMNS, MOST_SCORES // len(plan.targets))
    return plan.modality.has_columns and len(plan.features) <= most


def permutation_importance(
    model: Model,
    selection: Selection,
    target: Target | Targets,
    outputs: np.ndarray,
    test: Rows,
    settings: Settings,
) -> dict[str, Any]:
    """Return how much the ranking metric worsens when each feature is shuffled, largest first.

    It is measured on a sample of the test rows, and averaged over the shuffles.
    """
    features, metric = list(test.features), str(selection.metric)
    rng = np.random.default_rng([settings.seed, 5])
    rows_per_feature = max(PREDICTED_ROWS // len(features), FEWEST_ROWS)
    sample = rng.permutation(len(test))[: min(rows_per_feature, MOST_ROWS)]
    max_shuffles = max(MOST_SHUFFLES // test.targets.shape[1], 1)  # each is scored for every target
    orders = [
        rng.permutation(len(sample))
        for _ in range(min(rows_per_feature // len(sample), max_shuffles))
    ]
    permutations = _Permutations(model, test.features.iloc[sample], outputs[sample], orders)
    choice, rows = selection.models[selection.best], test[sample]

    def score(predictions: np.ndarray) -> float:
        """Return the ranking metric of these outputs for the sampled rows."""
        return score_unweighted(
            target.only(metric).scorer_of(choice, rows, predictions), len(rows)
        )[metric]

    step = max(ROWS_AT_ONCE // (len(sample) * len(orders)), 1)
    batches = [features[start : start + step] for start in range(0, len(features), step)]
    with Workers(permutations, min(settings.compute.jobs, len(batches))) as workers:
        batch_outputs = progress(
            workers.map(_predict_shuffled, batches), len(batches), "Importance"
        )
        shuffled = [
            score(shuffled_outputs) for batch in batch_outputs for shuffled_outputs in batch
        ]
    drops = sign(metric) * (score(outputs[sample]) - np.array(shuffled))
    drops = np.nan_to_num(drops).reshape(len(features), -1).mean(axis=1)
    ranked = np.argsort(-drops, kind="stable")
    return {
        "metric": metric,
        "rows": len(sample),
        "columns": {features[i]: drops[i] for i in ranked},
    }


def _predict_shuffled(permutations: _Permutations, names: list[str]) -> list[np.ndarray]:
    """Return the model's outputs for each named column and each shuffle, in that order.

    All the shuffles go in one call to the model, because with few rows the overhead of a call
    dominates.
    """
    size, count = len(permutations.rows), len(names) * len(permutations.orders)
    unshuffled = np.tile(np.arange(size), count)
    columns, is_changed = {}, np.zeros(len(unshuffled), bool)
    for name, column in permutations.rows.items():
        indices = unshuffled.copy()
        if name in names:
            start = names.index(name) * len(permutations.orders) * size
            indices[start : start + len(permutations.orders) * size] = np.concatenate(
                permutations.orders
            )
            codes = pd.factorize(column)[0]
            is_changed |= codes[indices] != codes[unshuffled]
        columns[name] = column.array.take(indices)
    outputs = permutations.outputs[unshuffled]
    # In a column with few values, many rows get their own value back and need no new prediction.
    if is_changed.any():
        with one_thread():
            outputs[is_changed] = permutations.model.outputs(pd.DataFrame(columns)[is_changed])
    return np.split(outputs, count)
