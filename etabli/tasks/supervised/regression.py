"""Predicting a number."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.pickles import dump
from etabli.data.partition import sample_indices
from etabli.data.plan import Plan, TargetColumn
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.preparation import Preparation
from etabli.engine.selection import Choice
from etabli.engine.trained import TEST_SPREAD, VALIDATION_SPREAD, Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics import inputs
from etabli.models.spread import Spreads, fit_spread
from etabli.settings.sections import Settings
from etabli.tasks.supervised.base import Known, Supervised
from etabli.tasks.supervised.number_target import NumberTarget, compute_interval_ends

MOST_SPREAD_ROWS, FEWEST_SPREAD_ROWS, MOST_SPREAD_CELLS = 20_000, 1_000, 2_000_000


class Regression(Supervised):
    """The task of predicting one number for each row."""

    name = "regression"
    target_type = "number"
    target = NumberTarget
    ranked_by = (inputs.Residuals,)
    also_scored_by = (inputs.Membership, inputs.InferredGroups)
    headline_metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r2")

    def settle_target(self, preparation: Preparation, target: TargetColumn, known: Known) -> None:
        """Raise an error if the target is constant, or is negative under a log transform."""
        if known.train.nunique() == 1:
            raise EtabliError(
                f"data.target: {target.name!r} has one value, so there is nothing to learn. "
                "Name another column."
            )
        negative = known.train.index[known.train < 0]
        if preparation.settings.preprocess.target and len(negative):
            raise EtabliError(
                f"preprocess.target: {target.name!r} is negative on line {negative[0]}, but the "
                "log transform needs a target that is never negative. Remove preprocess.target."
            )

    def train(
        self, name: str, settings: Settings, training: TrainingSet, encoder: Any, test: pd.DataFrame
    ) -> Trained:
        """Train one model, and also a model of its error sizes for prediction intervals.

        Ensembles and private models get no error model.
        """
        trained = super().train(name, settings, training, encoder, test)
        if trained.predictions and not settings.models[name].privacy:
            _add_spread(
                trained, settings, training.without_features(settings.models[name].ignore), test
            )
        return trained

    def intervals(
        self, plan: Plan, choice: Choice, outputs: np.ndarray, spreads: Any, level: float
    ) -> dict[str, Any]:
        """Return the columns `lower` and `upper` of each row's prediction interval."""
        assert choice.conformal
        lower, upper = compute_interval_ends(outputs, spreads, choice.conformal, level)
        return {"lower": lower, "upper": upper}


def _add_spread(
    trained: Trained, settings: Settings, training: TrainingSet, test: pd.DataFrame
) -> None:
    """Fit a model of each row's error size (its spread) on the out-of-fold errors.

    Modifies `trained`: adds that model, and its predictions for the validation and test rows.
    """
    predictions, plan, spreads = trained.predictions, training.plan, []
    is_usable = (training.validation.folds.number >= 0) & training.rows.have_weight
    max_rows = np.clip(
        MOST_SPREAD_CELLS // len(plan.features), FEWEST_SPREAD_ROWS, MOST_SPREAD_ROWS
    )
    predictions[VALIDATION_SPREAD] = np.full(predictions["validation"].shape, np.nan)
    with guarded_fit(settings.seed):
        for index, target in enumerate(plan.targets):
            truth, target_outputs = (
                NumberTarget(target).truth(training.rows),
                plan.outputs_of(index),
            )
            scored = np.flatnonzero(is_usable & ~np.isnan(truth))
            scored = scored[sample_indices(len(scored), int(max_rows), settings.seed)]
            rows, outputs = training.rows[scored], predictions["validation"][target_outputs][scored]
            target_spread, out_of_fold_spreads = fit_spread(
                plan, settings, rows, outputs, outputs - truth[scored]
            )
            predictions[VALIDATION_SPREAD][target_outputs][scored] = out_of_fold_spreads
            spreads.append(target_spread)
        spread = Spreads(spreads) if plan.has_several_targets else spreads[0]
        predictions[TEST_SPREAD] = spread.of(test, predictions["test"])
    trained.spread = dump(spread, by_value=True)[".pkl"]
