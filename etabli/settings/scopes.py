"""Settings that only some tasks carry out. The others refuse them."""

from operator import attrgetter

from etabli.core.errors import EtabliError, listing
from etabli.settings.sections import Settings

SUPERVISED = ("classification", "regression")
FORECASTING = ("forecasting",)
ENCODING = (*SUPERVISED, "clustering", "anomaly", "reduction")

TASKS_OF_SETTING = {
    "data.where": (*ENCODING, "rules", "generation", *FORECASTING),
    # A generator would draw it apart from its sources.
    "data.derive": (*ENCODING, "rules", *FORECASTING),
    **dict.fromkeys(["data.series", "data.known", "data.season", "split.horizon"], FORECASTING),
    "data.edges": ENCODING,
    "data.tags": ("classification",),
    "data.weight": SUPERVISED,
    "preprocess.steps": ENCODING,
    "preprocess.text": ENCODING,
    "validation.budget": SUPERVISED,
    "preprocess.target": ("regression",),
    "evaluate.costs": ("classification",),
    "evaluate.top": ("classification",),
    "evaluate.calibrate": ("classification",),
    "evaluate.metrics": SUPERVISED,
    "evaluate.learning_curve": SUPERVISED,
    "deploy.refit": (*SUPERVISED, *FORECASTING),
}


def refuse_out_of_scope(settings: Settings) -> None:
    for key, tasks in TASKS_OF_SETTING.items():
        if attrgetter(key)(settings) and settings.task not in tasks:
            raise EtabliError(
                f"{key}: this does not apply to {settings.task}, only to {listing(tasks)}. "
                "Remove it."
            )
    if settings.data.edges and settings.preprocess.steps:
        raise EtabliError(
            "preprocess.steps: a step may learn from the target, which would then pass along "
            "data.edges. Use data.derive."
        )
    if len(settings.data.targets) > 1 and settings.task not in (*SUPERVISED, *FORECASTING):
        raise EtabliError(f"data.target: {settings.task} takes one column at most.")
    for name, model in settings.models.items():
        for key, tasks in (
            ("fairness", SUPERVISED[:1]),
            ("privacy", SUPERVISED),
            ("encoding", SUPERVISED),
        ):
            if getattr(model, key) and settings.task not in tasks:
                raise EtabliError(f"models.{name}.{key}: this is for {listing(tasks)}. Remove it.")
