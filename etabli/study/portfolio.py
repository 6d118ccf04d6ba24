"""The models that `etabli init` writes for a table, fitted to its size; and how long they take."""

from collections.abc import Collection
from typing import Any

from etabli.core.errors import counted
from etabli.engine.budget import at_pace, budget_warnings, within_budget
from etabli.engine.costs import Size, has_cost, is_counted, model_seconds, study_seconds
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import CATALOGUE
from etabli.settings.scopes import SUPERVISED
from etabli.settings.sections import ModelSettings, Settings

Models = dict[str, dict[str, Any]]  # as in params.yaml

# All of these were chosen on the CHOOSING tables of benchmarks/further_tables.py.
BOOSTING, FORESTS = "gradient_boosting", ("random_forest", "extra_trees")
DEEP = {"num_leaves": 64, "min_child_samples": 10, "max_bin": 255}
DEEP_RATE, FEWEST_ROWS_FOR_DEEP, LARGE = 0.08, 3_000, 10_000
TREES, FEWEST_TREES, CHEAP_SECONDS = 40, 20, 4  # the trees are those of each fold
MOST_ROWS_READ, FEWEST_EPOCHS = 250_000, 8
RANDOM = {"extra_trees": True, "num_leaves": 24, "colsample_bytree": 0.8, "max_bin": 255}
RANDOM_RATE, MOST_RANDOM_SECONDS = 0.1, 8
WAVY = {"learning_rate": 0.01, "activation": "silu", "waves": 8, "averaging": True}
MOST_WAVY_COLUMNS = 100
LEAST_WORTH = ("random_boosting", "extra_trees", "random_forest", "mlp")  # the first goes first


def add_encodings(models: Models, training: TrainingSet, settings: Settings) -> None:
    """Where a target encoding has more to say than the usual one, and may be used."""
    plan, most = training.plan, settings.preprocess.max_categories
    if plan.task not in SUPERVISED or plan.modality.has_edges or not plan.modality.has_columns:
        return
    train, types = training.rows.features, plan.feature_types.items()
    if any(t == "text" or (t == "category" and train[n].nunique() > most) for n, t in types):
        for model in models.values():
            if model["kind"] in CATALOGUE and CATALOGUE[model["kind"]].prefers_few_features:
                model["encoding"] = "target"


def fitted_to_size(
    models: Models, training: TrainingSet, settings: Settings, named: Collection[str]
) -> Models:
    """Those that the user has `named` in a setting stay as they are."""
    if not is_counted(training.plan):
        return models
    size, task, budget = Size.of(training, settings), settings.task, settings.validation.budget

    def seconds(some: Models, pace: float) -> float:
        typed = {name: ModelSettings(**one) for name, one in some.items()}
        return study_seconds(at_pace(settings.model_copy(update={"models": typed}), pace), size)

    if size.targets == 1:
        name, second = _second_boosting(models[BOOSTING], task, size)
        for one in (one for key, one in models.items() if key not in named):
            _adjust(one, task, size)
        is_cheap = model_seconds(ModelSettings(**second), task, size) <= MOST_RANDOM_SECONDS
        is_wanted = is_cheap and task == "regression"
        is_wanted |= bool(budget and seconds(models | {name: second}, 1) <= budget)
        if is_wanted and BOOSTING not in named:
            *others, last = models.items()
            models = dict([*others, (name, second), last])
    for name in LEAST_WORTH:
        if budget and name not in named and seconds(models, 0.75) > budget:
            models.pop(name, None)
    return models


def _second_boosting(usual: dict[str, Any], task: str, size: Size) -> tuple[str, dict[str, Any]]:
    """Unlike the first, once that is adjusted."""
    if task == "regression":
        rate = {"learning_rate": max(usual["params"]["learning_rate"], RANDOM_RATE)}
        return "random_boosting", usual | {"params": usual["params"] | RANDOM | rate}
    return "deep_boosting", usual | {"params": _deep(usual["params"])}


def _deep(params: dict[str, Any]) -> dict[str, Any]:
    return params | DEEP | {"learning_rate": max(params["learning_rate"], DEEP_RATE)}


def _adjust(model: dict[str, Any], task: str, size: Size) -> None:
    params, is_large = model.get("params", {}), size.rows > LARGE
    if model["kind"] == BOOSTING:
        if not is_large:
            params["max_bin"] = 255
        if task == "regression":
            params |= _deep(params) if size.rows >= FEWEST_ROWS_FOR_DEEP else {}
            params["linear_start"] = True
    elif model["kind"] == "mlp":
        if size.columns <= MOST_WAVY_COLUMNS and not size.letters:
            params |= WAVY
        if is_large:
            params["epochs"] = max(int(MOST_ROWS_READ // size.rows), FEWEST_EPOCHS)
    elif model["kind"] in FORESTS and size.folds > 1 and not size.is_forward:
        model["bagging"], params["n_estimators"] = True, TREES
        if is_large and model["kind"] == FORESTS[0]:
            params["max_samples"] = max(round(LARGE / size.rows, 2), 0.05)
        if model_seconds(ModelSettings(**model), task, size) > CHEAP_SECONDS:
            params["n_estimators"] = FEWEST_TREES


def expected_time(settings: Settings, training: TrainingSet) -> list[str]:
    """Nothing, where it can't be counted."""
    warnings = budget_warnings(settings, training)
    settings, task = within_budget(settings, training), settings.task
    if not is_counted(training.plan) or not all(
        has_cost(m, task) for m in settings.models.values()
    ):
        return warnings
    size, jobs = Size.of(training, settings), settings.compute.jobs
    seconds = study_seconds(settings, size, jobs)
    if settings.deploy.refit:  # at most, when the best is an ensemble of all
        unsearched = (one.model_copy(update={"search": None}) for one in settings.models.values())
        seconds += sum(model_seconds(one, task, size, jobs) for one in unsearched)
    if seconds < 90:
        span = f"{5 * round(seconds / 5)} seconds"
    else:
        span = f"{seconds / 60:.0f} minutes" if seconds < 5_400 else f"{seconds / 3600:.1f} hours"
    extra = ", once the texts are embedded" if settings.preprocess.text else ""
    return [*warnings, f"A run should take about {span} with {counted(jobs, 'job')}{extra}."]
