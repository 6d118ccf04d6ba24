"""A counter that is left out as an identifier may say when or where a row was recorded."""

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
    """Add to its finding what a small forest gains from it. It stays out: the user decides."""
    left_out = [one for one in findings if one.kind == "identifier"]
    counters = [one for one in left_out if train[str(one.column)].dtype.kind == "f"]
    if not counters or plan.table.network or target.count() < FEWEST_ROWS:
        return
    known = np.flatnonzero(target.notna())
    sample = known[probe.whole_groups(known)]
    rows, answers = train.iloc[sample], probe.answers_of(target.iloc[sample])
    others = probe.some_columns(plan.feature_types)
    sides = probe.sides_of(probe.folds_of(sample))

    def guessed(*more: str) -> np.ndarray:
        types: dict[str, ColumnType] = others | dict.fromkeys(more, "number")
        matrix = probe.encoded(rows, types, max_words=probe.MOST_WORDS)
        return probe.guesses(matrix, answers, sides)

    without = guessed()
    for finding in counters:
        contrast = probe.Contrast(answers, guessed(str(finding.column)), without, sample)
        if contrast.is_surely_worse:
            with_it, without_it = contrast.scores()
            finding.message = (
                f"{finding.column} identifies rows and is left out, though it tells something of "
                f"{target.name}: a small forest has {with_it} with it, and {without_it} without. "
                "That is worth nothing if the file was sorted, or if new rows will be numbered "
                "otherwise. To keep it, give it the type number in data.types."
            )
