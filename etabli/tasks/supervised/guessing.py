"""A significance test of whether any model beats guessing on validation.

The best of several models scores above the baseline on pure noise too, so a higher score is not
enough. The test does not use the ranking metric, because a threshold can affect that.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from etabli.data.plan import TargetColumn
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import is_baseline

CHANCE_OF_LUCK = 0.025  # the significance level, divided among all the models and targets


def beats_guessing(training: TrainingSet, trained: dict[str, Trained]) -> bool:
    """Return whether any model's out-of-fold outputs agree with a target beyond chance.

    The test is one-sided, with a Bonferroni correction. Returns True if there is no model to test.
    """
    plan, z_scores = training.plan, list[float]()
    for model in trained.values():
        if model.predictions and not is_baseline(model.record["kind"]):
            for index, target in enumerate(plan.targets):
                outputs = model.predictions["validation"][plan.outputs_of(index)]
                z_scores.append(_compute_z_score(training, target, outputs))
    return not z_scores or bool(max(z_scores) >= -ndtri(CHANCE_OF_LUCK / len(z_scores)))


def _compute_z_score(training: TrainingSet, target: TargetColumn, outputs: np.ndarray) -> float:
    """Return a z-score for the rank agreement of outputs and true values within the folds.

    Rows of one group count as a single observation.
    """
    truth, fold = training.rows.targets[target.name], training.validation.folds.number
    scored = np.flatnonzero((fold >= 0) & truth.notna())
    rows, truth, fold = training.rows[scored], truth.iloc[scored].to_numpy(), fold[scored]
    actual = truth[:, None] == np.array(target.classes, object) if target.classes else truth
    # Single precision removes rounding errors, which would give a constant prediction ranks.
    predicted = outputs[scored].astype(np.float32)
    if training.plan.exposure:  # a guess also knows the exposure, so only the rates may count
        exposures = rows.column(training.plan.exposure).to_numpy(float)
        predicted = (outputs[scored] / exposures).astype(np.float32)
        actual = actual - exposures * actual.sum() / exposures.sum()
    agreement = (_centre_ranks(actual, fold) * _centre_ranks(predicted, fold)).sum(axis=1)
    agreement *= 1 if rows.weights is None else rows.weights
    by_unit = (
        agreement if rows.groups is None else np.bincount(pd.factorize(rows.groups)[0], agreement)
    )
    return float(by_unit.sum() / np.sqrt(by_unit @ by_unit)) if by_unit.any() else 0


def _centre_ranks(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Return each value's percentile rank within its fold, minus the fold's mean rank."""
    ranks = pd.DataFrame(values, dtype=float).groupby(fold).rank(pct=True)
    return np.asarray(ranks - ranks.groupby(fold).transform("mean")).round(12)
