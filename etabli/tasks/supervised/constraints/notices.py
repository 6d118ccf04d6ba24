"""What a user must know of models under a constraint."""

from etabli.core.errors import listing
from etabli.core.phrases import percent
from etabli.data.grouping import FEWEST_ROWS
from etabli.data.public_frame import shares_outside
from etabli.engine.selection import Choice
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import CATALOGUE
from etabli.settings.sections import Settings

USUAL_SHARE_OUTSIDE = 0.02


def constraint_warnings(
    settings: Settings, models: dict[str, Choice], training: TrainingSet
) -> list[str]:
    warnings, asked = [], settings.evaluate
    for name, choice in models.items():
        if choice.fairness and (small := choice.fairness.get("small_groups")):
            warnings.append(
                f"{name} does not hold the constraint for {listing(small, 6)} alone, with fewer "
                f"than {FEWEST_ROWS} training rows of a class. The gaps count every group."
            )
        unused = ["evaluate.calibrate"] if asked.calibrate else []
        if choice.threshold is not None and choice.threshold != asked.threshold:
            unused.append("evaluate.threshold")
        if choice.privacy:
            model = settings.models[name]
            usual = CATALOGUE[model.kind].defaults_for(settings.task) | {
                "hidden": model.params.get("hidden")
            }
            unused += [f"params.{k}" for k, v in model.params.items() if v != usual.get(k, ...)]
        if unused and (choice.fairness or choice.privacy):
            why = "the constraint" if choice.fairness else "DP-SGD and its ε"
            warnings.append(f"For the sake of {why}, {name} does not use {listing(unused)}.")
        if privacy := settings.models[name].privacy:
            warnings += [
                f"{name}: {percent(share)} of the training rows have a {column} outside what is "
                "stated for it. Check its unit or spelling, and put codes such as 010 in quotes."
                for column, share in shares_outside(privacy, training.plan, training.rows).items()
                if share > USUAL_SHARE_OUTSIDE
            ]
        if choice.privacy and (group := training.plan.group):
            warnings.append(
                f"The ε of {name} is for one row, and not for all those of one {group}."
            )
        if private := [one for one in choice.weights or [] if models[one].privacy]:
            warnings.append(f"{name} is not private, though it weighs {listing(private)}.")
    return warnings
