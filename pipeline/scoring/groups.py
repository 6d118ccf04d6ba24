"""Scores for each group of rows, and the gaps between groups."""

from itertools import pairwise

import numpy as np
import pandas as pd

from pipeline.scoring.weighted import Scores, ratio, tally

MOST_NUMERIC_GROUPS = 12
MISSING = "(missing)"


def group_names(column: pd.Series, training: pd.Series) -> pd.Series:
    """Each row's group. Many numbers are cut at the quartiles of the training rows."""
    if column.dtype.kind == "M":
        column, training = column.dt.year.astype(float), training.dt.year.astype(float)
    if column.dtype.kind == "f" and training.nunique() > MOST_NUMERIC_GROUPS:
        cuts = np.unique(training.quantile([0.25, 0.5, 0.75], "lower"))
        middle = [f"over {low:g}, up to {high:g}" for low, high in pairwise(cuts)]
        names = np.array([f"up to {cuts[0]:g}", *middle, f"over {cuts[-1]:g}"])
        column = pd.Series(names[np.searchsorted(cuts, column)], column.index).where(column.notna())
    elif column.dtype.kind == "f":
        column = column.map("{:.12g}".format, na_action="ignore")
    return column.astype("str").fillna(MISSING)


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
