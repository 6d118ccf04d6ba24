"""A check of whether a dropped identifier predicts the target.

A counter may do so, because it shows when or where a row was recorded.
"""

import numpy as np
import pandas as pd

from etabli.data.audit import probe
from etabli.data.audit.findings import Finding
from etabli.data.plan import Plan
from etabli.settings.sections import ColumnType

FEWEST_ROWS = 50


def measure_identifiers(
    findings: list[Finding], train: pd.DataFrame, plan: Plan, target: pd.Series
) -> None:
    """Rewrite the finding of each numeric identifier that improves a small forest's score.

    The new message gives the scores with and without it. The column is still left out, and the user
    decides whether to keep it.
    """
    left_out = [finding for finding in findings if finding.kind == "identifier"]
    counters = [finding for finding in left_out if train[str(finding.column)].dtype.kind == "f"]
    if not counters or plan.table.network or target.count() < FEWEST_ROWS:
        return
    known = np.flatnonzero(target.notna())
    sample = known[probe.sample_whole_groups(known)]
    rows, truth = train.iloc[sample], probe.encode_probe_target(target.iloc[sample])
    others = probe.sample_columns(plan.feature_types)
    splits = probe.list_fold_splits(probe.assign_group_folds(sample))

    def predict_with(*extra_columns: str) -> np.ndarray:
        """Return out-of-fold predictions from the features plus these numeric columns."""
        types: dict[str, ColumnType] = others | dict.fromkeys(extra_columns, "number")
        matrix = probe.encode_features(rows, types, max_words=probe.MOST_WORDS)
        return probe.guesses(matrix, truth, splits)

    baseline = predict_with()
    for finding in counters:
        contrast = probe.Contrast(truth, predict_with(str(finding.column)), baseline, sample)
        if contrast.is_surely_worse:
            with_it, without_it = contrast.scores()
            finding.message = (
                f"{finding.column} identifies rows and is left out, though it helps to predict "
                f"{target.name}: a small forest has {with_it} with it, and {without_it} without. "
                "That gain is not real if the file was sorted, or if new rows will be numbered "
                "differently. To keep it, give it the type number in data.types."
            )
