"""Monotonic constraints: checking them, and keeping them in an estimator and in an ensemble."""

from typing import Any

from etabli.core.errors import EtabliError, listing
from etabli.data.plan import Plan
from etabli.engine.trained import Trained
from etabli.models.catalogue import CATALOGUE, is_baseline, is_ensemble
from etabli.models.factory import resolve_kind
from etabli.settings.sections import Settings

MONOTONE = "monotone"  # the key of a model's constraints in its record
Constraints = dict[str, str]  # "increasing" or "decreasing", by the data's name of a column


def read_constraints(name: str, settings: Settings, plan: Plan) -> Constraints:
    """Return a model's constraints, by column as the data spells it."""
    stated, key = settings.models[name].monotone, f"models.{name}.monotone"
    return {plan.table.column(column, key): direction for column, direction in stated.items()}


def check_monotone(name: str, settings: Settings, plan: Plan) -> None:
    """Raise an error if a model could not keep its constraints. `plan` has its own features."""
    model, key = settings.models[name], f"models.{name}.monotone"
    if not (constraints := read_constraints(name, settings, plan)):
        return
    if plan.target.classes and plan.target.positive is None:
        raise EtabliError(f"{key}: this is for a number or for two classes. Remove it.")
    if is_ensemble(model.kind):
        others = (
            other for other in settings.models if not is_ensemble(settings.models[other].kind)
        )
        if not any(
            constraints.items() <= read_constraints(one, settings, plan).items() for one in others
        ):
            raise EtabliError(
                f"{key}: no other model has these constraints. Give them to a member."
            )
    elif not is_baseline(model.kind) and not resolve_kind(model, settings.task).monotone_param:
        able = [
            kind
            for kind, entry in CATALOGUE.items()
            if entry.monotone_param and settings.task in entry.estimators
        ]
        raise EtabliError(
            f"{key}: {model.kind} can't keep a constraint. These can: {listing(able)}."
        )
    for column in constraints:
        if column not in plan.features or plan.feature_types[column] != "number":
            raise EtabliError(
                f"{key}: {column!r} is not a feature of numbers. For ordered categories, make a "
                "number with data.derive."
            )
        derived = [
            other
            for other in plan.features
            if other != column
            and other not in plan.table.indicators
            and column in plan.table.with_sources([other])
        ]
        if derived:
            raise EtabliError(
                f"{key}: {listing(derived)} is derived from {column!r}, and could undo its "
                f"constraint. Add it to models.{name}.ignore, or constrain it instead."
            )


def list_signs(constraints: Constraints, encoder: Any, plan: Plan) -> list[int]:
    """Return 1, −1 or 0 for each encoded feature. A classifier's signs are for its second class."""
    factor = -1 if plan.target.classes and plan.target.positive == plan.target.classes[0] else 1
    signs = {
        column: factor * (1 if way == "increasing" else -1) for column, way in constraints.items()
    }
    return [signs.get(source, 0) if name == source else 0 for name, source in encoder.features()]


def choose_members(wanted: Constraints, candidates: dict[str, Trained]) -> list[str]:
    """List the models that an ensemble may blend without losing a constraint.

    An ensemble that states none takes those of the model with the most.
    """
    kept = {name: model.record.get(MONOTONE, {}) for name, model in candidates.items()}
    wanted = wanted or max(kept.values(), key=len, default={})
    return [
        name
        for name, model in candidates.items()
        if wanted.items() <= kept[name].items() or is_baseline(model.record["kind"])
    ]


def find_shared_constraints(members: list[Trained]) -> Constraints | None:
    """Return the constraints that all these models keep, or None. A baseline keeps any."""
    kept = [one.record.get(MONOTONE, {}) for one in members if not is_baseline(one.record["kind"])]
    shared = {
        c: way for c, way in (kept or [{}])[0].items() if all(one.get(c) == way for one in kept)
    }
    return shared or None
