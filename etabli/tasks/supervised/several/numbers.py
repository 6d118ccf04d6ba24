"""Predicting several numbers."""

import numpy as np
import pandas as pd

from etabli.data.plan import Plan
from etabli.settings.sections import Settings
from etabli.tasks.supervised.regression import Regression
from etabli.tasks.supervised.several.base import Several


class SeveralNumbers(Several, Regression):
    headline_metrics = ("r2",)
    headline_of_each = Regression.headline_metrics

    def ranking_metric(self, settings: Settings, plan: Plan) -> str:
        return settings.validation.metric or "r2"

    def strata(self, labels: pd.DataFrame, settings: Settings) -> np.ndarray:
        """Each target's gaps are spread evenly."""
        gaps = labels.isna().to_numpy(int)
        return gaps if gaps.any() else super().strata(labels, settings)
