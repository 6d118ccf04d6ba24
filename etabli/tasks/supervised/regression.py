"""Predicting a number."""

from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.plan import Plan
from etabli.engine.preparation import Preparation
from etabli.engine.selection import Choice
from etabli.metrics import inputs
from etabli.settings.sections import Settings
from etabli.tasks.supervised.base import Supervised
from etabli.tasks.supervised.number_target import NumberTarget


class Regression(Supervised):
    name = "regression"
    target_type = "number"
    target = NumberTarget
    linear_kind = "linear_regression"
    ranked_by = (inputs.Residuals, inputs.Answers)
    also_scored_by = (inputs.Membership,)
    headline_metrics = ("rmse", "mae", "r2")

    def check(self, settings: Settings) -> None:
        super().check(settings)
        for name, metric in settings.evaluate.metrics.items():
            if metric.needs == "probabilities":
                raise EtabliError(f"evaluate.metrics.{name}.needs: a regression gives none.")

    def settle_target(self, preparation: Preparation) -> None:
        target = preparation.plan.target.name
        if preparation.train[target].nunique() == 1:
            raise EtabliError(
                f"data.target: {target!r} has one value, so there is nothing to learn."
            )
        negative = preparation.train.index[preparation.train[target] < 0]
        if preparation.settings.preprocess.target and len(negative):
            raise EtabliError(
                f"preprocess.target: {target!r} is negative on line {negative[0]}, and the "
                "logarithm is for a quantity that never is. Remove it."
            )

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {"prediction": outputs}
