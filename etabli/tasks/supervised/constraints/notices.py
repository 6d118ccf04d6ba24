"""Warnings about the limits of fair and private models."""

from etabli.core.errors import listing
from etabli.core.phrases import format_percent
from etabli.data.grouping import FEWEST_ROWS
from etabli.data.public_frame import measure_shares_outside_domains
from etabli.engine.selection import Choice
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import CATALOGUE
from etabli.settings.sections import Settings

USUAL_SHARE_OUTSIDE = 0.02


def constraint_warnings(
    settings: Settings, models: dict[str, Choice], training: TrainingSet
) -> list[str]:
    """Return warnings about what the fair and private models ignore or do not guarantee.

    They cover groups that are too small, unused settings, values outside the stated bounds, groups
    of rows under one ε, and ensembles with private members.
    """
    warnings, evaluate = [], settings.evaluate
    for name, choice in models.items():
        if choice.fairness and (small := choice.fairness.get("small_groups")):
            warnings.append(
                f"{name} does not enforce the constraint separately for {listing(small, 6)}: "
                f"each has fewer than {FEWEST_ROWS} training rows of a class. The reported gaps "
                "between groups still count every group."
            )
        unused = ["evaluate.calibrate"] if evaluate.calibrate else []
        if choice.threshold is not None and choice.threshold != evaluate.threshold:
            unused.append("evaluate.threshold")
        if choice.privacy:
            model = settings.models[name]
            defaults = CATALOGUE[model.kind].defaults_for(settings.task) | {
                "hidden": model.params.get("hidden")
            }
            unused += [
                f"params.{key}"
                for key, value in model.params.items()
                if value != defaults.get(key, ...)
            ]
        if unused and (choice.fairness or choice.privacy):
            guarantee = "the constraint" if choice.fairness else "DP-SGD and its ε"
            warnings.append(f"To preserve {guarantee}, {name} does not use {listing(unused)}.")
        if privacy := settings.models[name].privacy:
            warnings += [
                f"{name}: {format_percent(share)} of the training rows "
                f"have a {column} outside what is "
                "stated for it. Check its unit or spelling, and put codes such as 010 in quotes."
                for column, share in measure_shares_outside_domains(
                    privacy, training.plan, training.rows
                ).items()
                if share > USUAL_SHARE_OUTSIDE
            ]
        if choice.privacy and (group := training.plan.group):
            warnings.append(
                f"The ε of {name} is for one row. It does not protect all the rows of one "
                f"{group} together."
            )
        if private := [member for member in choice.weights or [] if models[member].privacy]:
            warnings.append(
                f"{name} is not private, though its members include {listing(private)}."
            )
    return warnings
