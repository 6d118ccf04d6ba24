"""`validation.budget`: the trees, epochs and trials that a study can afford."""

from etabli.core.errors import EtabliError, counted, listing
from etabli.engine.costs import (
    estimate_model_seconds,
    estimate_study_seconds,
    has_cost,
    is_counted,
    measure_size,
)
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import CATALOGUE
from etabli.models.catalogue.work import Size
from etabli.models.factory import resolve_kind, resolve_params, resolve_search_space
from etabli.settings.sections import Search, Settings

# Work multipliers, relative to a model's own hyperparameters. Beyond SEARCHING_PACE, search
# trials are a better use of the budget than more trees or epochs.
PACES, SEARCHING_PACE = (4, 3, 2, 1.5, 1, 0.75, 0.5, 0.35, 0.25), 2
SEARCHED = [name for name, kind in CATALOGUE.items() if kind.gains_from_search]
FEWEST_TRIALS, MOST_TRIALS = 4, 200


def apply_budget(settings: Settings, training: TrainingSet) -> Settings:
    """Return the settings with each model's trees, epochs and trials fitted to the budget.

    Without validation.budget they are unchanged. If nothing fits the budget, the smallest work
    multiplier is used. Raises an error for data whose training time can't be estimated.
    """
    if not (budget := settings.validation.budget):
        return settings
    if not is_counted(training.plan):
        raise EtabliError(
            "validation.budget: the training time on graphs can't be estimated. Remove it."
        )
    size = measure_size(training, settings)
    before_search = scale_work(settings, SEARCHING_PACE)
    if (
        searched := _add_searches(
            before_search, size, budget - estimate_study_seconds(before_search, size)
        )
    ) != before_search:
        return searched
    candidates = (scale_work(settings, pace) for pace in PACES)
    affordable = (
        candidate for candidate in candidates if estimate_study_seconds(candidate, size) <= budget
    )
    return next(affordable, scale_work(settings, PACES[-1]))


def scale_work(settings: Settings, pace: float) -> Settings:
    """Return the settings with each model's work, such as trees or epochs, multiplied by `pace`.

    Models that have no cost estimate, or no way to scale, are unchanged.
    """
    models = dict(settings.models)
    for name, model in models.items():
        if has_cost(model, settings.task):
            scale_params, params = (
                resolve_kind(model, settings.task).at_pace,
                resolve_params(model, settings.task),
            )
            scaled_params = scale_params(params, pace) if scale_params and pace != 1 else {}
            models[name] = model.model_copy(update={"params": model.params | scaled_params})
    return settings.model_copy(update={"models": models})


def _add_searches(settings: Settings, size: Size, seconds: float) -> Settings:
    """Return the settings with hyperparameter searches added that take about `seconds` in total.

    Each model that gains from a search and has none gets the same number of trials. If that would
    be too few trials, models are dropped from the end of the list, possibly all of them.
    """
    task, models = settings.task, settings.models
    single_trial = Search(trials=1)
    trial_seconds = {
        name: estimate_model_seconds(searched, task, size)
        - estimate_model_seconds(model, task, size)
        for kind in SEARCHED
        for name, model in models.items()
        if model.kind == kind and has_cost(model, task) and not model.search
        if resolve_search_space(searched := model.model_copy(update={"search": single_trial}), task)
    }
    while trial_seconds and (trials := int(seconds / sum(trial_seconds.values()))) < FEWEST_TRIALS:
        trial_seconds.popitem()
    for name in trial_seconds:
        search = Search(trials=min(trials, MOST_TRIALS))
        models = models | {name: models[name].model_copy(update={"search": search})}
    return settings.model_copy(update={"models": models})


def budget_warnings(settings: Settings, training: TrainingSet) -> list[str]:
    """Return warnings about models that the budget can't count, and a budget that is too small."""
    if not (budget := settings.validation.budget):
        return []
    warnings = []
    if uncounted := [
        name for name, model in settings.models.items() if not has_cost(model, settings.task)
    ]:
        warnings.append(
            f"validation.budget can't count the work of {listing(uncounted)}, "
            "so that time comes on top of the budget."
        )
    least_seconds = estimate_study_seconds(
        scale_work(settings, PACES[-1]), measure_size(training, settings)
    )
    if least_seconds > budget:
        warnings.append(
            f"validation.budget is {budget:g}, but this study takes at least about "
            f"{least_seconds:.0f} seconds. Remove a model or a search, or set max_rows for a model."
        )
    return warnings


def describe_expected_time(settings: Settings, training: TrainingSet) -> list[str]:
    """Return the budget's warnings and, if it can be estimated, a sentence on a run's duration."""
    warnings = budget_warnings(settings, training)
    settings, task = apply_budget(settings, training), settings.task
    if not is_counted(training.plan) or not all(
        has_cost(model, task) for model in settings.models.values()
    ):
        return warnings
    size, jobs = measure_size(training, settings), settings.compute.jobs
    seconds = estimate_study_seconds(settings, size, jobs)
    if settings.deploy.refit:  # Assume the worst case: the best model is an ensemble of them all.
        unsearched = (
            model.model_copy(update={"search": None}) for model in settings.models.values()
        )
        seconds += sum(estimate_model_seconds(model, task, size, jobs) for model in unsearched)
    if seconds < 90:
        duration = f"{5 * round(seconds / 5)} seconds"
    else:
        duration = (
            f"{seconds / 60:.0f} minutes" if seconds < 5_400 else f"{seconds / 3600:.1f} hours"
        )
    extra = ", once the texts are embedded" if settings.preprocess.text else ""
    return [*warnings, f"A run should take about {duration} with {counted(jobs, 'job')}{extra}."]
