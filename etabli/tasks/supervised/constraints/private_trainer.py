"""Fitting a model by DP-SGD, behind an encoder that is fitted on no real row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.privacy_key import privacy_key
from etabli.data.public_frame import public_domains, public_frame
from etabli.data.ranges import ranges_of
from etabli.data.rows import Rows
from etabli.models.fitted import Fitted, FittedOnLog
from etabli.tasks.supervised.trainer import SupervisedTrainer


@dataclass
class PrivateTrainer(SupervisedTrainer):
    def __post_init__(self) -> None:
        plan, privacy = self.training.plan, self.settings.models[self.name].privacy
        assert privacy
        self.secret = privacy_key(self.settings.folder)
        self.domains = public_domains(privacy, plan, self.training.rows)

    def facts(self, model: Fitted) -> dict[str, Any]:
        """What the kept fit spent, with all that an accountant needs to say so again."""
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
        ranges = ranges_of(public_frame(domains, plan), plan.feature_types)
        categories = {name: domains[name] for name in plan.features if name not in ranges}
        return {"privacy": spent, "ranges": ranges, "categories": categories}

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        from etabli.data.encoders.columns import ColumnEncoder

        plan, domains = self.training.plan, self.domains
        every = max(map(len, domains.values())) + 2
        # Clipping suits centred inputs of one size: these run from −√3 to √3, bound to bound.
        encoder = ColumnEncoder(plan.feature_types, "standard", every, case=plan.table.case)
        model = Fitted(encoder.fit(public_frame(domains, plan)), unfitted.estimator)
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
