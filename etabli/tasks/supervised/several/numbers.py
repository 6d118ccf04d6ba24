"""Predicting several numbers."""

import numpy as np
import pandas as pd

from etabli.data.plan import Plan
from etabli.settings.sections import Settings
from etabli.tasks.supervised.regression import Regression
from etabli.tasks.supervised.several.base import Several


class SeveralNumbers(Several, Regression):
    """The task of multi-output regression."""

    headline_metrics = ("r2",)
    headline_of_each = Regression.headline_metrics

    def ranking_metric(self, settings: Settings, plan: Plan) -> str:
        """Return validation.metric, or else r2."""
        return settings.validation.metric or "r2"

    def strata(self, labels: pd.DataFrame, settings: Settings) -> np.ndarray:
        """Return strata that spread each target's missing values evenly over the test and folds."""
        is_missing = labels.isna().to_numpy(int)
        return is_missing if is_missing.any() else super().strata(labels, settings)
