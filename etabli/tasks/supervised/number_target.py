"""A target that is a number."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.metrics.regression import regression_scorer
from etabli.metrics.weighted import Scorer, unweighted
from etabli.models.fitted import Fitted, FittedInUnit
from etabli.tasks.supervised.target import Scored, Target

MOST_POINTS = 2_000
# Outside these, libraries take a variance for zero, or overflow. Within them the target is left
# as it is, since a parameter such as a Lasso's alpha is in its unit.
USUAL_SPREADS = (1e-3, 1e15)


class NumberTarget(Target):
    def truth(self, rows: Rows) -> np.ndarray:
        return np.asarray(rows.targets[self.column.name], float)

    def fit(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        truth = self.truth(rows)
        if not (spread := truth.std()) or USUAL_SPREADS[0] <= spread <= USUAL_SPREADS[1]:
            unfitted.fit(rows, truth)
            return unfitted
        model = FittedInUnit(**vars(unfitted), unit=float(10 ** np.floor(np.log10(spread))))
        model.fit(rows, truth / model.unit)
        return model

    def ideal(self, actual: np.ndarray) -> np.ndarray:
        return actual

    def losses(self, actual: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return np.asarray((outputs - actual) ** 2)

    def scorer(self, scored: Scored, beta: float | None = None) -> Scorer:
        return regression_scorer(scored.actual, scored.outputs)

    def by_group(self, scored: Scored, groups: pd.Series) -> dict[str, Any]:
        values = {}
        for name, rows in groups.groupby(groups.to_numpy()).indices.items():
            actual, predicted = scored.actual[rows], scored.outputs[rows]
            scores = unweighted(regression_scorer(actual, predicted), len(rows))
            values[name] = {"size": len(rows), **scores, "bias": np.mean(predicted - actual)}
        return {"values": values}

    def tables(self, scored: Scored, validated: Scored) -> dict[str, Any]:
        shown = np.unique(np.linspace(0, len(scored.actual) - 1, MOST_POINTS).astype(int))
        actual, predicted = scored.actual[shown], scored.outputs[shown]
        return {
            "points": {"actual": actual, "predicted": predicted, "residual": actual - predicted}
        }

    def mistakes(self, scored: Scored) -> pd.DataFrame:
        errors = scored.outputs - scored.actual
        table = pd.DataFrame(
            {"actual": scored.actual, "predicted": scored.outputs, "error": errors}
        )
        return table.iloc[np.argsort(-np.abs(errors), kind="stable")]
