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

KEPT = "\0"  # the prefix of a group column's copy, which preprocess.steps leaves alone
SMALLEST_SHARE = 1e-6


def group_columns(fairness: Fairness, plan: Plan, key: str = "fairness.group") -> list[str]:
    """Return the columns named in fairness.group, as the data spells them, without repeats."""
    return list(dict.fromkeys(plan.table.column(name, key) for name in fairness.group))


def build_grouping(cells: pd.DataFrame, classes: np.ndarray, plan: Plan) -> Grouping:
    """Group the rows by their values in `cells`.

    Raises an error unless at least two groups have enough rows of each class.
    """
    if len(grouping := Grouping.of(cells, classes, plan.table.case)) < 2:
        raise EtabliError(
            f"fairness.group: among the {len(cells):,} rows that a fold learns from, no two groups "
            f"of {listing(cells)} have {FEWEST_ROWS} of each class. Name larger groups, or raise "
            "validation.folds."
        )
    return grouping


def further_inputs(model: ModelSettings, plan: Plan) -> list[str]:
    """List the group columns that a model needs for prediction although they are not features.

    Only the `thresholds` method needs any.
    """
    if not model.fairness or model.fairness.method != "thresholds":
        return []
    return [name for name in group_columns(model.fairness, plan) if name not in plan.features]


@dataclass(kw_only=True)
class FairTrainer(SupervisedTrainer):
    """The trainer of a binary classifier that must meet a fairness constraint."""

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
        """Return the fairness settings, any groups that are too small, and the extra inputs."""
        fairness_record = self.fairness.model_dump() | {"group": self.columns}
        _, grouping = self._assign_groups(self.training.rows)
        keys = grouping.keys(self.training.rows.others.set_axis(self.columns, axis=1)).unique()
        if small := [" and ".join(key) for key in keys if key not in grouping.numbers]:
            fairness_record["small_groups"] = sorted(small)
        return {"fairness": fairness_record, "inputs": self.inputs}

    def _assign_groups(self, rows: Rows) -> tuple[np.ndarray, Grouping]:
        """Return each row's group number, and the grouping that assigned it."""
        cells = rows.others.set_axis(self.columns, axis=1)
        grouping = build_grouping(cells, self.target.truth(rows), self.training.plan)
        return grouping.codes(cells), grouping

    def fit_rows(self, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Fitted:
        """Fit a fair classifier, by reweighting the rows or by a threshold for each group."""
        plan, encoded = self.training.plan, EncodedRows.of(unfitted, rows, unlabelled)
        groups, grouping = self._assign_groups(rows)
        is_positive = (self.target.truth(rows) == self.target.positive).astype(int)
        common_fields: dict[str, Any] = vars(unfitted) | {
            "estimator": None,
            "seed": self.settings.seed,
        }
        common_fields |= {"features": plan.features, "booleans": plan.booleans}
        if self.fairness.method == "reweight":
            return FittedMixture(
                **common_fields, **self._fit_reweighted(encoded, is_positive, groups)
            )
        threshold_fields = self._fit_group_thresholds(encoded, is_positive, groups)
        return FittedByGroup(**common_fields, **threshold_fields, grouping=grouping)

    def _fit_reweighted(
        self, encoded: EncodedRows, y: np.ndarray, groups: np.ndarray
    ) -> dict[str, Any]:
        """Run Fairlearn's exponentiated gradient, and return its models with their mixing weights.

        This is the reduction of Agarwal and colleagues (2018), which fits on reweighted, relabelled
        rows.
        """
        from fairlearn import reductions

        column, positive = self.target.column, self.target.positive
        labels = np.array(
            sorted(column.classes, key=lambda label: label == column.positive), object
        )
        places = np.arange(len(y))

        def learn(new_labels: Any, weights: Any) -> tuple[Fitted, np.ndarray]:
            """Fit one model on these labels and weights, and return it with its 0/1 predictions."""
            targets = pd.DataFrame({column.name: labels[np.asarray(new_labels)]})
            rows = replace(encoded.rows, targets=targets, weights=np.asarray(weights, float))
            part = encoded.fitted(self.target.fit, rows[np.flatnonzero(weights)])
            scores = part.outputs_of(encoded.taken(places))[:, positive]
            return part, (scores >= THRESHOLD).astype(int)

        is_parity = self.fairness.constraint == "demographic_parity"
        constraint = reductions.DemographicParity() if is_parity else reductions.EqualizedOdds()
        reduction = reductions.ExponentiatedGradient(_Learner(learn), constraint)
        reduction.fit(places[:, None], y, sensitive_features=groups)
        shares = reduction.weights_[reduction.weights_ > SMALLEST_SHARE]
        parts = [
            # Fairlearn substitutes its own constant classifier if all rows get one label.
            predictor.part
            if isinstance(predictor, _Learner)
            else learn(predictor.predict(y), np.ones(len(y)))[0]
            for predictor in reduction.predictors_[shares.index]
        ]
        return {"parts": parts, "shares": (shares / shares.sum()).to_numpy()}

    def _fit_group_thresholds(
        self, encoded: EncodedRows, y: np.ndarray, groups: np.ndarray
    ) -> dict[str, Any]:
        """Fit one model, and return it with randomised decision thresholds for each group.

        This follows Hardt, Price and Srebro (2016). The thresholds are chosen on out-of-fold
        scores.
        """
        from fairlearn.postprocessing import ThresholdOptimizer
        from sklearn.linear_model import LinearRegression

        all_rows, positive = np.ones(len(y), bool), self.target.positive or 0
        part = encoded.fitted(self.target.fit, all_rows)
        scores = encoded.unseen_outputs(self.target.fit, part, all_rows, self.settings.seed)
        optimiser = ThresholdOptimizer(
            # This estimator is the identity, so the scores are passed through unchanged.
            estimator=LinearRegression(fit_intercept=False).fit([[1]], [1]),
            constraints=self.fairness.constraint,
            prefit=True,
            predict_method="predict",
        ).fit(scores[: len(y), [positive]], y, sensitive_features=groups)
        thresholds, shares = [], []
        for _, rule in sorted(optimiser.interpolated_thresholder_.interpolation_dict.items()):
            ignore_chance, positive_chance = (
                rule.get("p_ignore", 0),
                rule.get("prediction_constant", 0),
            )
            thresholds.append([rule.operation0.threshold, rule.operation1.threshold, -1, 2])
            shares.append(
                [
                    *((1 - ignore_chance) * np.array([rule.p0, rule.p1])),
                    ignore_chance * positive_chance,
                    ignore_chance * (1 - positive_chance),
                ]
            )
        rules = {"thresholds": np.array(thresholds), "shares": np.array(shares)}
        return {"parts": [part], "positive": positive} | rules


@dataclass
class _Learner:
    """The estimator that Fairlearn copies and fits.

    Fairlearn only asks for predictions on the rows that it fitted on, so those are stored.
    """

    learn: Callable[[Any, Any], tuple[Fitted, np.ndarray]]

    def fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        """Fit a model on these labels and weights, and store its predictions. `X` is not used."""
        self.part, self.answers = self.learn(y, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the stored predictions for the training rows. `X` is not used."""
        return self.answers
