"""`validation.budget`: the trees, epochs and trials that a study can afford."""

from typing import Any

from etabli.core.errors import EtabliError, listing
from etabli.engine.costs import (
    USUAL_EPOCHS,
    Size,
    has_cost,
    is_counted,
    model_seconds,
    study_seconds,
)
from etabli.engine.training_set import TrainingSet
from etabli.models.factory import params_of, space_of, unchained
from etabli.settings.sections import Search, Settings

# The work of a model, to that of its own parameters. Past a point, trials are worth more.
PACES, SEARCHING_PACE = (4, 3, 2, 1.5, 1, 0.75, 0.5, 0.35, 0.25), 2
HIGHEST_RATE, FEWEST_TREES, FEWEST_EPOCHS = 0.3, 10, 4
SEARCHED = ("gradient_boosting", "mlp")
FEWEST_TRIALS, MOST_TRIALS = 4, 200


def within_budget(settings: Settings, training: TrainingSet) -> Settings:
    """With the models as they are to be trained."""
    if not (budget := settings.validation.budget):
        return settings
    if not is_counted(training.plan):
        raise EtabliError("validation.budget: this is for a plain table. Remove it.")
    size = Size.of(training, settings)
    usual = at_pace(settings, SEARCHING_PACE)
    if (searched := _with_trials(usual, size, budget - study_seconds(usual, size))) != usual:
        return searched
    paced = (at_pace(settings, pace) for pace in PACES)
    fitting = (one for one in paced if study_seconds(one, size) <= budget)
    return next(fitting, at_pace(settings, PACES[-1]))


def at_pace(settings: Settings, pace: float) -> Settings:
    models = dict(settings.models)
    for name, model in models.items():
        if has_cost(model, settings.task):
            kind, params = unchained(model, settings.task).kind, params_of(model, settings.task)
            changed = _scaled(kind, params, pace) if pace != 1 else {}
            models[name] = model.model_copy(update={"params": model.params | changed})
    return settings.model_copy(update={"models": models})


def _scaled(kind: str, params: dict[str, Any], pace: float) -> dict[str, Any]:
    if kind == "gradient_boosting":
        rate = min(params["learning_rate"] / pace, max(HIGHEST_RATE, params["learning_rate"]))
        trees = params["n_estimators"] * params["learning_rate"] / rate
        return {"learning_rate": round(rate, 4), "n_estimators": max(round(trees), 1)}
    if kind in ("random_forest", "extra_trees"):
        trees = params["n_estimators"]
        return {"n_estimators": max(round(trees * pace), min(trees, FEWEST_TREES))}
    if kind == "mlp":  # it stops by itself, so only a cap below its usual need saves any
        epochs = params["epochs"] if pace > 1 else min(params["epochs"], USUAL_EPOCHS)
        return {"epochs": max(round(epochs * pace), min(epochs, FEWEST_EPOCHS))}
    return {}


def _with_trials(settings: Settings, size: Size, seconds: float) -> Settings:
    """As many for each model that gains from a search and has none, or else for the first."""
    task, models = settings.task, settings.models
    once = Search(trials=1)
    costs = {
        name: model_seconds(searched, task, size) - model_seconds(model, task, size)
        for kind in SEARCHED
        for name, model in models.items()
        if model.kind == kind and has_cost(model, task) and not model.search
        if space_of(searched := model.model_copy(update={"search": once}), task)
    }
    while costs and (trials := int(seconds / sum(costs.values()))) < FEWEST_TRIALS:
        costs.popitem()
    for name in costs:
        search = Search(trials=min(trials, MOST_TRIALS))
        models = models | {name: models[name].model_copy(update={"search": search})}
    return settings.model_copy(update={"models": models})


def budget_warnings(settings: Settings, training: TrainingSet) -> list[str]:
    if not (budget := settings.validation.budget):
        return []
    warnings = []
    if others := [n for n, one in settings.models.items() if not has_cost(one, settings.task)]:
        warnings.append(
            f"validation.budget can't count the work of {listing(others)}, which is extra."
        )
    least = study_seconds(at_pace(settings, PACES[-1]), Size.of(training, settings))
    if least > budget:
        warnings.append(
            f"validation.budget is {budget:g}, and the least that this study takes is about "
            f"{least:.0f}. Remove a model or a search, or give one max_rows."
        )
    return warnings
