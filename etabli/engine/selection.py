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
from etabli.metrics.calibration import Calibration
from etabli.metrics.conformal import Conformal
from etabli.metrics.registry import of_one_target
from etabli.models.fitted import Model, ensemble_of, weighted_mean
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
    "privacy",
    "inputs",
)


class Choice(BaseModel):
    """What was settled for one model on the training rows."""

    kind: str
    validation: dict[str, float | None]
    threshold: float | None = None
    weights: dict[str, float] | None = None  # of an ensemble's members
    bounds: tuple[float, float] | None = None  # of their answers, where those are numbers
    cheapest_threshold: float | None = None  # by evaluate.costs, whether or not it is in use
    calibration: Calibration | None = None
    conformal: Conformal | None = None
    widening: float | None = None  # a forecast's interval grows as this power of the steps ahead
    fairness: dict[str, Any] | None = None
    privacy: dict[str, Any] | None = None  # what was spent
    inputs: list[str] | None = None  # the columns that it needs beside the features
    targets: list["Choice"] = []  # of several, each one's own. An ensemble's weights are their mean

    def of_target(self, index: int) -> "Choice":
        return self.targets[index] if self.targets else self

    @property
    def has_intervals(self) -> bool:
        return all(one.conformal for one in self.targets or [self])

    def decision_rule(self) -> "Choice":
        """Return only what prediction needs, for a model that leaves the study."""
        rule = Choice(
            validation={} if self.privacy else self.validation,
            **{key: getattr(self, key) for key in RULE},
        )
        rule.fairness = self.fairness and {key: self.fairness[key] for key in Fairness.model_fields}
        rule.targets = [one.decision_rule() for one in self.targets]
        return rule

    def entry(self) -> dict[str, Any]:
        """What the leaderboard shows of it."""
        inner = {"bounds", "calibration", "conformal", "widening", "targets"}
        return self.model_dump(exclude_none=True, exclude=inner)


class Refit(BaseModel):
    rows: int  # all the labelled ones
    of: str  # a digest of the selection that it follows from


class Selection(BaseModel):
    format: int = layout.FORMAT
    metric: str | None
    best: str
    models: dict[str, Choice]
    warnings: list[str] = []
    beats_guessing: bool = True  # whether any of the models does, on validation
    plan: Plan  # so that models/ alone is enough to predict
    digests: dict[str, str] = {}  # of the trained models that all this was chosen for
    refit: Refit | None = None  # only in models/refit/, and in copies of it

    def seal(self, study: Path) -> Self:
        names = dict.fromkeys(one for name in self.models for one in (name, *self.members(name)))
        return self.model_copy(update={"digests": {n: model_digest(n, study) for n in names}})

    def require_same_run(self, names: Iterable[str], study: Path) -> None:
        """Classes, thresholds and weights mean nothing for a model that was trained since."""
        for name in names:
            record = study / layout.TRAINED / name / RECORD
            if not record.exists() and not record.with_name(PACKAGE).exists():
                raise EtabliError(f"the files of {name!r} are missing. Run `etabli run`.")
            if name in self.digests:
                is_same = model_digest(name, study) == self.digests[name]
            else:  # format 1 has no digests, and only DVC's record can tell
                is_same = read_json(record)[
                    "format"
                ] <= self.format and not trained_since_selection(study, name)
            if not is_same:
                raise EtabliError(MIXED.format(f"{name} is not the model that was scored"))

    def save(self, study: Path) -> None:
        write_json(study / layout.SELECTION, self.model_dump())

    @classmethod
    def load(cls, study: Path) -> Self:
        if not (study / layout.SELECTION).is_file():
            raise EtabliError(
                f"{study.resolve()} has no trained model yet. Run `etabli run` there."
            )
        stored = read_json(study / layout.SELECTION)
        if stored["format"] > layout.FORMAT:
            raise EtabliError("this study was trained by a later version of Établi. Upgrade.")
        return cls.model_validate(stored)

    def name_of(self, asked: str | None) -> str:
        """Return the name of the model that is asked for. By default, that is the best."""
        is_best = not asked or (asked == BEST and BEST not in self.models)
        if (name := self.best if is_best else str(asked)) not in self.models:
            raise EtabliError(f"there is no model {name!r}. {choices(name, self.models)}")
        return name

    def only(self, name: str) -> Self:
        """What one model needs to answer on its own."""
        return self.model_copy(
            update={"best": name, "models": {name: self.models[name]}, "warnings": []}
        )

    def members(self, name: str) -> dict[str, float]:
        """The trained models that this one is made of, with their weights."""
        return self.models[name].weights or {name: 1.0}

    def plan_of(self, name: str) -> Plan:
        """Return the study's plan with all the columns that this model needs as features."""
        return self.plan.with_features(self.models[name].inputs or [])

    def shares(self, name: str) -> list[Any]:
        """Of each of its members: a number or, with several targets, one for each output."""
        members, parts = self.members(name), self.models[name].targets
        if not parts or len(members) == 1:
            return list(members.values())
        widths = [one.width for one in self.plan.targets]
        return [np.repeat([(p.weights or {}).get(m, 0) for p in parts], widths) for m in members]

    def bounds(self, name: str) -> Any:
        """Of its members' answers: a pair of numbers or, with several targets, of arrays."""
        choice = self.models[name]
        if not any(one.bounds for one in choice.targets):
            return choice.bounds
        return np.transpose([one.bounds or (-np.inf, np.inf) for one in choice.targets])

    def saved(self, name: str, trained: dict[str, Trained], part: str) -> np.ndarray:
        """Its outputs for rows that its members answered when they were trained."""
        outputs = [trained[one].predictions[part] for one in self.members(name)]
        return weighted_mean(outputs, self.shares(name), self.bounds(name))

    def of_target(self, index: int) -> Self:
        """As if that were the study's only one."""
        models = {name: choice.of_target(index) for name, choice in self.models.items()}
        metric = self.metric and of_one_target(self.metric)
        changes = {"models": models, "plan": self.plan.of_target(index), "metric": metric}
        return self.model_copy(update=changes)

    def model(self, name: str, study: Path) -> Model:
        """Load a model. The code that it was trained with must be importable already."""
        members = self.members(name)
        self.require_same_run(members, study)
        models = [load_model(one, study) for one in members]
        return ensemble_of(models, self.shares(name), self.bounds(name))
