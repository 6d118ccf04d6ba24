"""How much the best model's test score suffers when one original column is shuffled."""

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
from etabli.metrics.weighted import unweighted
from etabli.models.fitted import Model
from etabli.settings.sections import Settings
from etabli.tasks.supervised.several.targets import Targets
from etabli.tasks.supervised.target import Target

# One shuffle of many rows, or several of few, within a bounded number of predictions.
PREDICTED_ROWS = 30_000
MOST_ROWS, FEWEST_ROWS = 2_000, 150
MOST_SHUFFLES = 10
MOST_COLUMNS, MOST_SCORES = 500, 5_000
ROWS_AT_ONCE = 15_000


@dataclass
class _Permutations:
    model: Model
    rows: pd.DataFrame
    outputs: np.ndarray  # for the rows as they are
    orders: list[np.ndarray]


def has_importance(plan: Plan) -> bool:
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
    features, metric = list(test.features), str(selection.metric)
    rng = np.random.default_rng([settings.seed, 5])
    budget = max(PREDICTED_ROWS // len(features), FEWEST_ROWS)
    sample = rng.permutation(len(test))[: min(budget, MOST_ROWS)]
    most = max(MOST_SHUFFLES // test.targets.shape[1], 1)  # each is scored for every target
    orders = [rng.permutation(len(sample)) for _ in range(min(budget // len(sample), most))]
    permutations = _Permutations(model, test.features.iloc[sample], outputs[sample], orders)
    choice, rows = selection.models[selection.best], test[sample]

    def score(answers: np.ndarray) -> float:
        return unweighted(target.only(metric).scorer_of(choice, rows, answers), len(rows))[metric]

    step = max(ROWS_AT_ONCE // (len(sample) * len(orders)), 1)
    batches = [features[start : start + step] for start in range(0, len(features), step)]
    with Workers(permutations, min(settings.compute.jobs, len(batches))) as workers:
        done = progress(workers.map(_shuffled_outputs, batches), len(batches), "Importance")
        shuffled = [score(one) for batch in done for one in batch]
    drops = sign(metric) * (score(outputs[sample]) - np.array(shuffled))
    drops = np.nan_to_num(drops).reshape(len(features), -1).mean(axis=1)
    ranked = np.argsort(-drops, kind="stable")
    return {
        "metric": metric,
        "rows": len(sample),
        "columns": {features[i]: drops[i] for i in ranked},
    }


def _shuffled_outputs(permutations: _Permutations, names: list[str]) -> list[np.ndarray]:
    """One call to the model for many shuffles: on few rows, a call costs more than its rows."""
    size, count = len(permutations.rows), len(names) * len(permutations.orders)
    straight = np.tile(np.arange(size), count)
    columns, is_changed = {}, np.zeros(len(straight), bool)
    for name, column in permutations.rows.items():
        indices = straight.copy()
        if name in names:
            start = names.index(name) * len(permutations.orders) * size
            indices[start : start + len(permutations.orders) * size] = np.concatenate(
                permutations.orders
            )
            codes = pd.factorize(column)[0]
            is_changed |= codes[indices] != codes[straight]
        columns[name] = column.array.take(indices)
    outputs = permutations.outputs[straight]
    if is_changed.any():  # in a column of few values, many a row gets its own back
        with one_thread():
            outputs[is_changed] = permutations.model.outputs(pd.DataFrame(columns)[is_changed])
    return np.split(outputs, count)
