"""models/validation.json: what the history needs to compare one result with the next.

Results with the same validation rows get the same bootstrap resamples. Subtracting their resampled
scores then gives a paired interval, and needs neither result's rows or models.
"""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.engine.measurements import choose_units, resample_validation
from etabli.engine.task import Finished, Task
from etabli.metrics.registry import sign


def summarise_validation(task: Task, finished: Finished) -> dict[str, Any]:
    """Return the best model's validation score, its resamples and any out-of-fold ROC curve."""
    selection = finished.selection
    if not (metric := selection.metric):
        return {}
    score = selection.models[selection.best].validation[metric]
    scorer, rows = task.validation_scorer(finished)
    summary: dict[str, Any] = {
        "metric": metric,
        "score": score,
        "sign": sign(metric),
        "rows": _digest_rows(rows, finished),
    }
    summary["roc"] = task.validation_roc(finished)
    if score is not None and (resampled := resample_validation({"best": scorer}, rows, metric)):
        summary["resampled"] = [float(f"{value:.7g}") for value in resampled["best"]]
    return summary


def _digest_rows(rows: Rows, finished: Finished) -> str:
    """Return a hash that changes if other rows, other targets or other weights are validated."""
    training = finished.training.rows
    parts = [training.targets, rows.targets, pd.DataFrame({"unit": choose_units(rows)})]
    parts.append(pd.DataFrame({"weight": rows.weights}, rows.ids))
    hashes = (pd.util.hash_pandas_object(part.reset_index()).to_numpy() for part in parts)
    return hashlib.sha256(b"".join(map(np.ndarray.tobytes, hashes))).hexdigest()[:16]
