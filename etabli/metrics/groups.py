"""Scores for each group of rows, and the gaps between groups."""

import numpy as np
import pandas as pd

from etabli.metrics.weighted import Scores, ratio, tally


class GroupRates:
    """Selection, true positive and false positive rates of a yes-or-no decision, by group."""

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
        """The highest rate less the lowest, among the groups in which the rate is defined."""
        spread = {n: np.fmax.reduce(one) - np.fmin.reduce(one) for n, one in self(weights).items()}
        return {
            "demographic_parity_gap": spread["selection_rate"],
            "equalized_odds_gap": np.fmax(spread["tpr"], spread["fpr"]),
        }
