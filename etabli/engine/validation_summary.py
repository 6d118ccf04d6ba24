"""models/validation.json: what the history needs to compare one result with the next.

Results with the same validation rows get the same bootstrap resamples. Subtracting their resampled
scores then gives a paired interval, and needs neither result's rows or models.
"""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.engine.task import Finished, Task
from etabli.metrics.bootstrap import cut_time_blocks, resample, widen_for_few_units
from etabli.metrics.registry import sign

RESAMPLES, FEWEST_RESAMPLES, MOST_CELLS = 200, 40, 20_000_000
SEED = 0  # it is fixed, so that the resamples depend only on the rows
FEWEST_UNITS = 3


def summarise_validation(task: Task, finished: Finished) -> dict[str, Any]:
    """Return the best model's validation score, its resamples and any out-of-fold ROC curve."""
    selection = finished.selection
    if not (metric := selection.metric):
        return {}
    score = selection.models[selection.best].validation[metric]
    scorer, rows = task.validation_scorer(finished)
    summary = {
        "metric": metric,
        "score": score,
        "sign": sign(metric),
        "rows": _digest_rows(rows, finished),
    }
    summary["roc"] = task.validation_roc(finished)
    units = _choose_units(rows)
    if score is None or (count := len(np.unique(units))) < FEWEST_UNITS:
        return summary
    resamples = int(np.clip(MOST_CELLS // len(rows), FEWEST_RESAMPLES, RESAMPLES))
    scores = resample({"best": scorer}, units, resamples, SEED)["best"]
    if np.isfinite(values := scores.get(metric, np.array([np.nan]))).any():
        widened = widen_for_few_units({metric: values}, {metric: np.nanmean(values)}, count)[metric]
        summary["resampled"] = [float(f"{value:.7g}") for value in widened]
    return summary


def _choose_units(rows: Rows) -> np.ndarray:
    """Return a code for each row. Rows of one group, or of one period, are resampled together."""
    if rows.groups is not None:
        return rows.groups
    blocks = None if rows.times is None else cut_time_blocks(rows.times)
    return np.arange(len(rows)) if blocks is None else blocks


def _digest_rows(rows: Rows, finished: Finished) -> str:
    """Return a hash that changes if other rows, other targets or other weights are validated."""
    training = finished.training.rows
    parts = [training.targets, rows.targets, pd.DataFrame({"unit": _choose_units(rows)})]
    parts.append(pd.DataFrame({"weight": rows.weights}, rows.ids))
    hashes = (pd.util.hash_pandas_object(part.reset_index()).to_numpy() for part in parts)
    return hashlib.sha256(b"".join(map(np.ndarray.tobytes, hashes))).hexdigest()[:16]
