"""What was chosen on validation. With the trained models, it is all that prediction needs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from etabli.core import layout
from etabli.core.dvc_lock import trained_since_selection
from etabli.core.errors import EtabliError, choices
from etabli.core.files import read_json, write_json
from etabli.data.plan import Plan
from etabli.engine.package import PACKAGE
from etabli.engine.trained import MIXED, RECORD, Trained, model_digest
from etabli.metrics.bands import Bands
from etabli.metrics.calibration import Calibration
from etabli.metrics.conformal import Conformal
from etabli.metrics.registry import get_single_target_metric
from etabli.models.fitted import Model, make_ensemble, weighted_mean
from etabli.models.storage import load_model
from etabli.settings.sections import BEST, Fairness

RULE = (
    "kind",
    "threshold",
    "weights",
    "bounds",
    "calibration",
    "conformal",
    "widening",
    "bands",
    "by_origin",
    "privacy",
    "inputs",
    "monotone",
    "levels",
)


class Choice(BaseModel):
    """One model's validation scores and decision rule, all chosen on the training rows."""

    kind: str
    validation: dict[str, float | None]
    threshold: float | None = None
    weights: dict[str, float] | None = None  # the weight of each member of an ensemble
    bounds: tuple[float, float] | None = None  # limits on the members' numeric predictions
    cheapest_threshold: float | None = None  # by evaluate.costs, whether or not it is in use
    calibration: Calibration | None = None
    conformal: Conformal | None = None
    widening: float | None = None  # in format 2, the power by which a forecast's interval grows
    bands: dict[str, Bands] | None = None  # a forecaster's errors, by what is forecast
    by_origin: dict[str, list[float | None]] | None = None  # its scores at each validation origin
    fairness: dict[str, Any] | None = None
    privacy: dict[str, Any] | None = None  # the privacy budget that training spent
    inputs: list[str] | None = None  # the columns that it needs beside the features
    monotone: dict[str, str] | None = None  # the monotonic constraints that it keeps, by column
    levels: dict[str, float] | None = None  # the quantile and the power that it was scored with
    sampled_rows: int | None = None  # in a streamed study, the rows it learned from, if not all
    # With several targets, the choice for each. `weights` is then the mean of their weights.
    targets: list["Choice"] = []

    def of_target(self, index: int) -> "Choice":
        """Return the choice for the target at `index`, or this choice if there is one target."""
        return self.targets[index] if self.targets else self

    @property
    def has_intervals(self) -> bool:
        """Whether conformal prediction intervals are available for every target."""
        return all(choice.conformal for choice in self.targets or [self])

    def decision_rule(self) -> "Choice":
        """Return a copy with only what prediction needs, for a model that leaves the study.

        The validation scores are kept too, unless the model is private.
        """
        rule = Choice(
            validation={} if self.privacy else self.validation,
            **{key: getattr(self, key) for key in RULE},
        )
        rule.fairness = self.fairness and {key: self.fairness[key] for key in Fairness.model_fields}
        rule.targets = [choice.decision_rule() for choice in self.targets]
        return rule

    def entry(self) -> dict[str, Any]:
        """Return the fields that the leaderboard shows."""
        internal_fields = {"bounds", "calibration", "conformal", "widening", "targets"}
        internal_fields |= {"bands", "by_origin", "levels"}
        return self.model_dump(exclude_none=True, exclude=internal_fields)


class Refit(BaseModel):
    """The record of a refit: its number of rows, and the selection that it is based on."""

    rows: int  # the number of labelled rows, training and test together
    of: str  # a digest of the selection that the refit is based on


class Selection(BaseModel):
    """Every model's `Choice`, and the name of the best model. It is saved by `select`."""

    format: int = layout.FORMAT
    metric: str | None
    best: str
    models: dict[str, Choice]
    warnings: list[str] = []
    beats_guessing: bool = True  # whether any model is better than chance on validation
    plan: Plan  # stored here so that models/ alone is enough to predict
    digests: dict[str, str] = {}  # the digests of the models that these choices were made for
    refit: Refit | None = None  # only in models/refit/, and in copies of it

    def seal(self, study: Path) -> Self:
        """Return a copy that holds the current digest of each model and ensemble member."""
        names = dict.fromkeys(
            member for name in self.models for member in (name, *self.members(name))
        )
        return self.model_copy(
            update={"digests": {name: model_digest(name, study) for name in names}}
        )

    def require_same_run(self, names: Iterable[str], study: Path) -> None:
        """Raise an error if a named model is missing, or was retrained after this selection.

        The chosen classes, thresholds and weights would be meaningless for such a model.
        """
        for name in names:
            record = study / layout.TRAINED / name / RECORD
            if not record.exists() and not record.with_name(PACKAGE).exists():
                raise EtabliError(f"the files of {name!r} are missing. Run `etabli run`.")
            if name in self.digests:
                is_same = model_digest(name, study) == self.digests[name]
            else:  # Format 1 has no digests, so only DVC's record can tell.
                is_same = read_json(record)[
                    "format"
                ] <= self.format and not trained_since_selection(study, name)
            if not is_same:
                raise EtabliError(MIXED.format(f"{name} is not the model that was scored"))

    def save(self, study: Path) -> None:
        """Write the selection to its JSON file in the study."""
        write_json(study / layout.SELECTION, self.model_dump())

    @classmethod
    def load(cls, study: Path) -> Self:
        """Read a study's selection. Raises an error if it is missing or has a later format."""
        if not (study / layout.SELECTION).is_file():
            raise EtabliError(
                f"{study.resolve()} has no trained model yet. Run `etabli run` there."
            )
        stored = read_json(study / layout.SELECTION)
        if stored["format"] > layout.FORMAT:
            raise EtabliError(
                "this study was trained by a later version of Établi, whose files this version "
                "can't read. Upgrade Établi."
            )
        return cls.model_validate(stored)

    def name_of(self, asked: str | None) -> str:
        """Return the name of the requested model: the best one for None or "best".

        Raises an error if there is no such model.
        """
        is_best = not asked or (asked == BEST and BEST not in self.models)
        if (name := self.best if is_best else str(asked)) not in self.models:
            raise EtabliError(f"there is no model {name!r}. {choices(name, self.models)}")
        return name

    def only(self, name: str) -> Self:
        """Return a copy that has only this model, as the best, and no warnings."""
        return self.model_copy(
            update={"best": name, "models": {name: self.models[name]}, "warnings": []}
        )

    def members(self, name: str) -> dict[str, float]:
        """Return an ensemble's members with their weights, or the model itself with weight 1."""
        return self.models[name].weights or {name: 1.0}

    def plan_of(self, name: str) -> Plan:
        """Return the study's plan with all the columns that this model needs as features."""
        return self.plan.with_features(self.models[name].inputs or [])

    def shares(self, name: str) -> list[Any]:
        """List each member's weight: a number or, with several targets, an array by output."""
        members, target_choices = self.members(name), self.models[name].targets
        if not target_choices or len(members) == 1:
            return list(members.values())
        widths = [target.width for target in self.plan.targets]
        return [
            np.repeat([(choice.weights or {}).get(member, 0) for choice in target_choices], widths)
            for member in members
        ]

    def bounds(self, name: str) -> Any:
        """Return the lower and upper limits on the members' predictions, or None.

        With several targets, each limit is an array with one value for each target.
        """
        choice = self.models[name]
        if not any(target_choice.bounds for target_choice in choice.targets):
            return choice.bounds
        return np.transpose(
            [target_choice.bounds or (-np.inf, np.inf) for target_choice in choice.targets]
        )

    def saved(self, name: str, trained: dict[str, Trained], part: str) -> np.ndarray:
        """Return a model's outputs for `part`, blended from its members' saved predictions."""
        outputs = [trained[member].predictions[part] for member in self.members(name)]
        return weighted_mean(outputs, self.shares(name), self.bounds(name))

    def of_target(self, index: int) -> Self:
        """Return the selection as it would be if the target at `index` were the only one."""
        models = {name: choice.of_target(index) for name, choice in self.models.items()}
        metric = self.metric and get_single_target_metric(self.metric)
        changes = {"models": models, "plan": self.plan.of_target(index), "metric": metric}
        return self.model_copy(update=changes)

    def model(self, name: str, study: Path) -> Model:
        """Load a fitted model or ensemble, after checking that it is the one that was selected.

        The custom code that it was trained with must be importable already.
        """
        members = self.members(name)
        self.require_same_run(members, study)
        models = [load_model(member, study) for member in members]
        return make_ensemble(models, self.shares(name), self.bounds(name))
