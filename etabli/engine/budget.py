"""`validation.budget`: the trees, epochs and trials that a study can afford."""

from etabli.core.errors import EtabliError, counted, listing
from etabli.engine.costs import has_cost, is_counted, model_seconds, size_of, study_seconds
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import CATALOGUE
from etabli.models.catalogue.work import Size
from etabli.models.factory import kind_of, params_of, space_of
from etabli.settings.sections import Search, Settings

# The work of a model, to that of its own parameters. Past a point, trials are worth more.
PACES, SEARCHING_PACE = (4, 3, 2, 1.5, 1, 0.75, 0.5, 0.35, 0.25), 2
SEARCHED = [name for name, kind in CATALOGUE.items() if kind.gains_from_search]
FEWEST_TRIALS, MOST_TRIALS = 4, 200


def within_budget(settings: Settings, training: TrainingSet) -> Settings:
    """With the models as they are to be trained."""
    if not (budget := settings.validation.budget):
        return settings
    if not is_counted(training.plan):
        raise EtabliError("validation.budget: the work on graphs can't be counted. Remove it.")
    size = size_of(training, settings)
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
            scaled, params = kind_of(model, settings.task).at_pace, params_of(model, settings.task)
            changed = scaled(params, pace) if scaled and pace != 1 else {}
            models[name] = model.model_copy(update={"params": model.params | changed})
    return settings.model_copy(update={"models": models})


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
    least = study_seconds(at_pace(settings, PACES[-1]), size_of(training, settings))
    if least > budget:
        warnings.append(
            f"validation.budget is {budget:g}, and the least that this study takes is about "
            f"{least:.0f}. Remove a model or a search, or give one max_rows."
        )
    return warnings


def expected_time(settings: Settings, training: TrainingSet) -> list[str]:
    """Say how long a run should take, where that can be counted."""
    warnings = budget_warnings(settings, training)
    settings, task = within_budget(settings, training), settings.task
    if not is_counted(training.plan) or not all(
        has_cost(m, task) for m in settings.models.values()
    ):
        return warnings
    size, jobs = size_of(training, settings), settings.compute.jobs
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
