"""Predicting a number."""

from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.plan import Plan
from etabli.engine.preparation import Preparation
from etabli.engine.selection import Choice
from etabli.metrics import inputs
from etabli.tasks.supervised.base import Supervised
from etabli.tasks.supervised.number_target import NumberTarget


class Regression(Supervised):
    name = "regression"
    target_type = "number"
    target = NumberTarget
    linear_kind = "linear_regression"
    ranked_by = (inputs.Residuals,)
    also_scored_by = (inputs.Membership,)
    headline_metrics = ("rmse", "mae", "r2")

    def settle_target(self, preparation: Preparation) -> None:
        target = preparation.plan.target.name
        if preparation.train[target].nunique() == 1:
            raise EtabliError(
                f"data.target: {target!r} has one value, so there is nothing to learn."
            )

    def answers(self, plan: Plan, choice: Choice, outputs: np.ndarray) -> dict[str, Any]:
        return {"prediction": outputs}
