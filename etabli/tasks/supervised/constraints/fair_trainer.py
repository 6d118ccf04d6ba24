"""Fitting a classifier under a fairness constraint, through Fairlearn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.grouping import FEWEST_ROWS, Grouping
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.models.encoded_rows import EncodedRows
from etabli.models.fair import THRESHOLD, FittedByGroup, FittedMixture
from etabli.models.fitted import Fitted
from etabli.settings.sections import Fairness, ModelSettings
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.trainer import SupervisedTrainer

KEPT = "\0"  # before a group column's name, in a copy that preprocess.steps leaves alone
SMALLEST_SHARE = 1e-6


def group_columns(fairness: Fairness, plan: Plan, key: str = "fairness.group") -> list[str]:
    return list(dict.fromkeys(plan.table.column(name, key) for name in fairness.group))


def grouping_of(cells: pd.DataFrame, classes: np.ndarray, plan: Plan) -> Grouping:
    if len(grouping := Grouping.of(cells, classes, plan.table.case)) < 2:
        raise EtabliError(
            f"fairness.group: among the {len(cells):,} rows that a fold learns from, no two groups "
            f"of {listing(cells)} have {FEWEST_ROWS} of each class. Name larger groups, or raise "
            "validation.folds."
        )
    return grouping


def further_inputs(model: ModelSettings, plan: Plan) -> list[str]:
    if not model.fairness or model.fairness.method != "thresholds":
        return []
    return [name for name in group_columns(model.fairness, plan) if name not in plan.features]


@dataclass(kw_only=True)
class FairTrainer(SupervisedTrainer):
    target: ClassTarget

    def __post_init__(self) -> None:
        model, rows, plan = self.settings.models[self.name], self.training.rows, self.training.plan
        assert model.fairness
        self.fairness, self.columns = model.fairness, group_columns(model.fairness, plan)
        self.inputs = further_inputs(model, plan)
        kept = rows.columns(self.columns).add_prefix(KEPT)
        rows = replace(rows.with_features(self.inputs), others=kept)
        self.training = replace(self.training, rows=rows)

    def facts(self, model: Fitted) -> dict[str, Any]:
        about = self.fairness.model_dump() | {"group": self.columns}
        _, grouping = self._groups(self.training.rows)
        keys = grouping.keys(self.training.rows.others.set_axis(self.columns, axis=1)).unique()
        if small := [" and ".join(key) for key in keys if key not in grouping.numbers]:
            about["small_groups"] = sorted(small)
        return {"fairness": about, "inputs": self.inputs}

    def _groups(self, rows: Rows) -> tuple[np.ndarray, Grouping]:
        cells = rows.others.set_axis(self.columns, axis=1)
        grouping = grouping_of(cells, self.target.truth(rows), self.training.plan)
        return grouping.codes(cells), grouping

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        plan, encoded = self.training.plan, EncodedRows.of(unfitted, rows, unlabelled)
        groups, grouping = self._groups(rows)
        is_positive = (self.target.truth(rows) == self.target.positive).astype(int)
        shared: dict[str, Any] = vars(unfitted) | {"estimator": None, "seed": self.settings.seed}
        shared |= {"features": plan.features, "booleans": plan.booleans}
        if self.fairness.method == "reweight":
            return FittedMixture(**shared, **self._reweighted(encoded, is_positive, groups))
        own = self._thresholds(encoded, is_positive, groups)
        return FittedByGroup(**shared, **own, grouping=grouping)

    def _reweighted(
        self, encoded: EncodedRows, y: np.ndarray, groups: np.ndarray
    ) -> dict[str, Any]:
        """The reduction of Agarwal and colleagues (2018): fits on reweighted, relabelled rows."""
        from fairlearn import reductions

        column, positive = self.target.column, self.target.positive
        labels = np.array(sorted(column.classes, key=lambda one: one == column.positive), object)
        places = np.arange(len(y))

        def learn(answers: Any, weights: Any) -> tuple[Fitted, np.ndarray]:
            targets = pd.DataFrame({column.name: labels[np.asarray(answers)]})
            rows = replace(encoded.rows, targets=targets, weights=np.asarray(weights, float))
            part = encoded.fitted(self.target.fit, rows[np.flatnonzero(weights)])
            scores = part.outputs_of(encoded.taken(places))[:, positive]
            return part, (scores >= THRESHOLD).astype(int)

        is_parity = self.fairness.constraint == "demographic_parity"
        constraint = reductions.DemographicParity() if is_parity else reductions.EqualizedOdds()
        found = reductions.ExponentiatedGradient(_Learner(learn), constraint)
        found.fit(places[:, None], y, sensitive_features=groups)
        shares = found.weights_[found.weights_ > SMALLEST_SHARE]
        parts = [
            # Fairlearn has a constant of its own for rows that all get one label.
            one.part if isinstance(one, _Learner) else learn(one.predict(y), np.ones(len(y)))[0]
            for one in found.predictors_[shares.index]
        ]
        return {"parts": parts, "shares": (shares / shares.sum()).to_numpy()}

    def _thresholds(
        self, encoded: EncodedRows, y: np.ndarray, groups: np.ndarray
    ) -> dict[str, Any]:
        """As in Hardt, Price and Srebro (2016), on the scores of fits that never saw the row."""
        from fairlearn.postprocessing import ThresholdOptimizer
        from sklearn.linear_model import LinearRegression

        every, positive = np.ones(len(y), bool), self.target.positive or 0
        part = encoded.fitted(self.target.fit, every)
        scores = encoded.unseen_outputs(self.target.fit, part, every, self.settings.seed)
        found = ThresholdOptimizer(
            estimator=LinearRegression(fit_intercept=False).fit(
                [[1]], [1]
            ),  # the scores as they are
            constraints=self.fairness.constraint,
            prefit=True,
            predict_method="predict",
        ).fit(scores[: len(y), [positive]], y, sensitive_features=groups)
        thresholds, shares = [], []
        for _, rule in sorted(found.interpolated_thresholder_.interpolation_dict.items()):
            blind, yes = rule.get("p_ignore", 0), rule.get("prediction_constant", 0)
            thresholds.append([rule.operation0.threshold, rule.operation1.threshold, -1, 2])
            shares.append(
                [*((1 - blind) * np.array([rule.p0, rule.p1])), blind * yes, blind * (1 - yes)]
            )
        rules = {"thresholds": np.array(thresholds), "shares": np.array(shares)}
        return {"parts": [part], "positive": positive} | rules


@dataclass
class _Learner:
    """What Fairlearn copies and fits. It only ever asks about the rows that it fitted on."""

    learn: Callable[[Any, Any], tuple[Fitted, np.ndarray]]

    def fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        self.part, self.answers = self.learn(y, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.answers
