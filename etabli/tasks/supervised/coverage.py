"""The coverage and the width of a model's prediction intervals on the test rows."""

from typing import Any

import numpy as np

from etabli.metrics.conformal import Conformal
from etabli.tasks.supervised.target import Scored, Target

LEVELS = (0.5, 0.8, 0.9, 0.95)


def coverage_table(target: Target, scored: Scored, conformal: Conformal) -> list[dict[str, Any]]:
    """Return the coverage, its Wilson interval and the widths, at each confidence level.

    Levels that the conformal scores can't reach are left out, and so are rows of weight 0.
    """
    from scipy.stats import binomtest

    has_weight = np.ones(len(scored.actual), bool) if scored.weights is None else scored.weights > 0
    table = []
    for level in filter(conformal.reaches, LEVELS):
        covered = target.covers(scored, conformal, level)[has_weight]
        widths = target.widths(scored, conformal, level)[has_weight]
        bounds = binomtest(int(covered.sum()), len(covered)).proportion_ci(method="wilson")
        table.append(
            {
                "level": level,
                "coverage": covered.mean(),
                "interval": list(bounds),
                "width": widths.mean(),
                "usual_widths": np.quantile(widths, [0.1, 0.9], method="nearest"),
            }
        )
    return table
