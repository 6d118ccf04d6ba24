"""Fitting a model by DP-SGD, behind an encoder that is fitted on no real row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.privacy_key import privacy_key
from etabli.data.public_frame import collect_public_domains, make_public_frame
from etabli.data.ranges import measure_ranges
from etabli.data.rows import Rows
from etabli.models.fitted import Fitted, FittedOnLog
from etabli.tasks.supervised.trainer import SupervisedTrainer


@dataclass
class PrivateTrainer(SupervisedTrainer):
    """The trainer of a differentially private model, which uses DP-SGD."""

    def __post_init__(self) -> None:
        plan, privacy = self.training.plan, self.settings.models[self.name].privacy
        assert privacy
        self.secret = privacy_key(self.settings.folder)
        self.domains = collect_public_domains(privacy, plan, self.training.rows)

    def facts(self, model: Fitted) -> dict[str, Any]:
        """Return the privacy budget that the fit spent, and the stated ranges and categories.

        The budget comes with all that a privacy accountant needs to compute ε again.
        """
        from etabli.estimators.networks.private import ACCOUNTANT

        estimator, plan = model.estimator, self.training.plan
        spent = {
            "epsilon": estimator.epsilon_,
            "delta": estimator.delta,
            "accountant": ACCOUNTANT,
            "noise_multiplier": estimator.noise_multiplier_,
            "sample_rate": estimator.batch_share,
            "steps": estimator.steps,
        }
        domains = self.domains
        ranges = measure_ranges(make_public_frame(domains, plan), plan.feature_types)
        categories = {name: domains[name] for name in plan.features if name not in ranges}
        return {"privacy": spent, "ranges": ranges, "categories": categories}

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit the estimator by DP-SGD, with an encoder built only from stated bounds and
        categories.
        """
        from etabli.data.encoders.columns import ColumnEncoder

        plan, domains = self.training.plan, self.domains
        max_categories = max(map(len, domains.values())) + 2
        # Gradient clipping works best on centred inputs of one scale. Here, each column's stated
        # bounds are mapped to −√3 and √3.
        encoder = ColumnEncoder(
            plan.feature_types, "standard", max_categories, case=plan.table.case
        )
        model = Fitted(encoder.fit(make_public_frame(domains, plan)), unfitted.estimator)
        model.estimator.set_params(secret=self.secret)
        if plan.target.classes:
            return super().fit_rows(model, rows, unlabelled)
        bounds, truth = np.array(domains[plan.target.name]), self.target.truth(rows)
        if self.target.is_log:
            model, bounds, truth = (
                FittedOnLog(**vars(model)),
                np.log1p(bounds.clip(0)),
                np.log1p(truth),
            )
        model.estimator.set_params(bounds=tuple(bounds.tolist()))
        model.fit(rows, truth)
        return model
