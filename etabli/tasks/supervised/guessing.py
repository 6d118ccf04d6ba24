"""Whether any model beats guessing on validation, by more than the luck of the rows.

The best of several models scores above the baseline on pure noise too, so a higher score is not
enough. The test does not use the ranking metric, which a threshold can sway.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from etabli.data.plan import TargetColumn
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import is_baseline

CHANCE_OF_LUCK = 0.025  # that noise passes, shared by all the models and targets


def beats_guessing(training: TrainingSet, trained: dict[str, Trained]) -> bool:
    plan, evidence = training.plan, list[float]()
    for model in trained.values():
        if model.predictions and not is_baseline(model.record["kind"]):
            for index, target in enumerate(plan.targets):
                outputs = model.predictions["validation"][plan.outputs_of(index)]
                evidence.append(_standard_errors(training, target, outputs))
    return not evidence or bool(max(evidence) >= -ndtri(CHANCE_OF_LUCK / len(evidence)))


def _standard_errors(training: TrainingSet, target: TargetColumn, outputs: np.ndarray) -> float:
    """Measure how surely, within each fold, a higher output goes with the truth."""
    truth, fold = training.rows.targets[target.name], training.validation.folds.number
    scored = np.flatnonzero((fold >= 0) & truth.notna())
    rows, truth, fold = training.rows[scored], truth.iloc[scored].to_numpy(), fold[scored]
    actual = truth[:, None] == np.array(target.classes, object) if target.classes else truth
    # A fold's constant answer must not be ranked by its rounding errors.
    predicted = outputs[scored].astype(np.float32)
    agreement = (_centred_ranks(actual, fold) * _centred_ranks(predicted, fold)).sum(axis=1)
    agreement *= 1 if rows.weights is None else rows.weights
    by_unit = (
        agreement if rows.groups is None else np.bincount(pd.factorize(rows.groups)[0], agreement)
    )
    return float(by_unit.sum() / np.sqrt(by_unit @ by_unit)) if by_unit.any() else 0


def _centred_ranks(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(values, dtype=float).groupby(fold).rank(pct=True)
    return np.asarray(ranks - ranks.groupby(fold).transform("mean")).round(12)
