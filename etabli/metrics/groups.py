"""Scores for each group of rows, and the disparities between groups."""

import numpy as np
import pandas as pd

from etabli.metrics.inputs import RatesByGroup
from etabli.metrics.registry import measure
from etabli.metrics.weighted import Scores, ratio, tally


class GroupRates:
    """The rates and the confusion matrix of a yes-or-no decision, for each group.

    Calling it with row weights gives arrays with one row per group, in the order of `names`.
    """

    def __init__(self, groups: pd.Series, is_positive: np.ndarray, is_selected: np.ndarray) -> None:
        codes, self.names = pd.factorize(groups, sort=True)
        self.cells = tally(4 * codes + 2 * ~is_selected + ~is_positive, 4 * len(self.names))

    def __call__(self, weights: np.ndarray) -> Scores:
        tp, fp, fn, tn = (self.cells @ weights).reshape(len(self.names), 4, -1).swapaxes(0, 1)
        return {
            "selection_rate": ratio(tp + fp, tp + fp + fn + tn),
            "tpr": ratio(tp, tp + fn),
            "fpr": ratio(fp, fp + tn),
            "accuracy": ratio(tp + tn, tp + fp + fn + tn),
        } | {"tp": tp, "fp": fp, "fn": fn, "tn": tn}

    def gaps(self, weights: np.ndarray) -> Scores:
        """Return the demographic parity gap and the equalised odds gap under each weighting."""
        rates = self(weights)
        return measure(RatesByGroup(rates["selection_rate"], rates["tpr"], rates["fpr"]))
