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
from etabli.models.catalogue import PREFERRED
from etabli.models.catalogue.portfolio import PROCESS, add_member
from etabli.models.spread import Spreads, fit_spread
from etabli.settings.losses import METRIC_OF_LOSS, USUAL_QUANTILE
from etabli.settings.sections import Settings
from etabli.tasks.supervised.base import Known, Supervised
from etabli.tasks.supervised.loss_choice import apply_loss, choose_loss, find_matching_metric
from etabli.tasks.supervised.number_target import NumberTarget, compute_interval_ends

LONG_TAIL = 1  # the skewness from which a tail is long
MOST_SPREAD_ROWS, FEWEST_SPREAD_ROWS, MOST_SPREAD_CELLS = 20_000, 1_000, 2_000_000


class Regression(Supervised):
    """The task of predicting one number for each row."""

    name = "regression"
    target_type = "number"
    target = NumberTarget
    ranked_by = (inputs.Residuals, inputs.Deviances, inputs.Quantiles)
    also_scored_by = (inputs.Membership, inputs.InferredGroups)
    headline_metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r2")

    def ranking_metric(self, settings: Settings, plan: Plan) -> str | None:
        """Return validation.metric, or else the metric of the models' loss, or else the RMSE."""
        matching = None if plan.has_several_targets else find_matching_metric(settings)
        return settings.validation.metric or matching or super().ranking_metric(settings, plan)

    def check_settings(self, settings: Settings) -> None:
        """Also refuse to rank predicted quantiles by a metric that rewards the mean."""
        metric = settings.validation.metric
        is_off_centre = settings.evaluate.quantile != USUAL_QUANTILE
        if (
            find_matching_metric(settings) == "pinball"
            and is_off_centre
            and metric in ("rmse", "mae", "r2")
        ):
            raise EtabliError(
                f"validation.metric: {metric} would choose the model that misses its quantile "
                "most. Write pinball."
            )
        super().check_settings(settings)

    def check_evaluation(self, settings: Settings, training: TrainingSet) -> None:
        """Also refuse a deviance or a loss that the target's values rule out."""
        lowest = training.rows.targets.min().min()
        named = {
            f"models.{name}.params.loss": str(model.params.get("loss"))
            for name, model in settings.models.items()
        }
        for key, value in (named | {"validation.metric": str(settings.validation.metric)}).items():
            family = value.removesuffix("_deviance")
            if family in ("poisson", "tweedie", "gamma") and (
                lowest < 0 or (lowest == 0 and family == "gamma")
            ):
                need = (
                    "above 0. For a target with zeros, use tweedie"
                    if family == "gamma"
                    else "never negative"
                )
                raise EtabliError(f"{key}: {value} needs a target that is {need}.")
        super().check_evaluation(settings, training)

    def propose_for_target(
        self, params: dict[str, Any], training: TrainingSet, given: dict[str, Any]
    ) -> list[str]:
        """Give all proposed models the loss that the user gave one, or that suits a count.

        A positive target with a long tail instead gets one more member, which learns its logarithm.
        """
        plan, models = training.plan, params["models"]
        if plan.has_several_targets or any(
            "privacy" in (model or {}) for model in given["models"].values()
        ):
            return []
        stated = [(model or {}).get("params") or {} for model in given["models"].values()]
        loss = next((one for one in stated if str(one.get("loss")) in METRIC_OF_LOSS), {})
        loss = {key: value for key, value in loss.items() if key in ("loss", "power", "quantile")}
        values, lines = training.rows.targets.iloc[:, 0], []
        if (
            not any("loss" in one for one in stated)
            and not given["preprocess"].get("target")
            and (name := choose_loss(values, bool(plan.exposure)))
        ):
            loss, what = {"loss": name}, "a count" if name == "poisson" else "a total"
            lines = [f"Loss: {name}, since {values.name} is {what}"]
        is_default = models.get("ensemble", {}).get("params", {}).get(PREFERRED)
        if not loss:
            is_logged = given["preprocess"].get("target")
            if (
                is_default
                and PROCESS in models
                and not is_logged
                and values.min() > 0
                and values.skew() > LONG_TAIL
            ):
                member = {"kind": "linear_regression", "params": {"alpha": "cv", "loss": "gamma"}}
                params["models"] = add_member(models, "log_linear", member)
            return []
        if is_default and PROCESS not in given["models"]:  # it could predict a negative count
            models.pop(PROCESS, None)
        apply_loss(models, loss)
        params["validation"]["metric"] = METRIC_OF_LOSS[loss["loss"]]
        return lines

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
            rows, outputs = (
                training.rows[scored].with_features([*filter(None, [plan.exposure])]),
                predictions["validation"][target_outputs][scored],
            )
            target_spread, out_of_fold_spreads = fit_spread(
                plan, settings, rows, outputs, outputs - truth[scored]
            )
            predictions[VALIDATION_SPREAD][target_outputs][scored] = out_of_fold_spreads
            spreads.append(target_spread)
        spread = Spreads(spreads) if plan.has_several_targets else spreads[0]
        predictions[TEST_SPREAD] = spread.of(test, predictions["test"])
    trained.spread = dump(spread, by_value=True)[".pkl"]
