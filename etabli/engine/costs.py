"""Estimates of how long a study of a table takes, computed from its size and never timed."""

from dataclasses import replace
from math import ceil

from etabli.data.graphs.structure import STRUCTURES
from etabli.data.plan import Plan
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import is_ensemble
from etabli.models.catalogue.work import NANOSECOND, Size
from etabli.models.factory import resolve_kind, resolve_params
from etabli.settings.sections import ModelSettings, Settings

USUAL_CORE = 4 / 3  # how much slower a typical core is than the one the fits were timed on
UNPRUNED = 0.7  # the share of a search's folds that are fitted, after pruning
TEXT_WIDTH = 100  # the words of a text column that cost time; the rest are rare or summarised


def is_counted(plan: Plan) -> bool:
    """Return whether training time can be estimated.

    It can if the task and the data support validation.budget, and no feature is a graph, a tree or
    a molecule.
    """
    is_plain = not set(plan.feature_types.values()) & set(STRUCTURES)
    return plan.supports("validation.budget") and is_plain


def measure_size(training: TrainingSet, settings: Settings) -> Size:
    """Return the dimensions of the training set that the time estimates depend on."""
    plan, folds, width, values, letters = training.plan, training.validation.folds, 0, 0, 0.0
    for name, type_ in plan.feature_types.items():
        column = training.rows.features[name]
        column_width = {"number": 1, "date": 5, "text": TEXT_WIDTH}.get(type_)
        column_width = column_width or min(column.nunique(), settings.preprocess.max_categories)
        width += column_width
        values += min(column.nunique(), 255) if type_ in ("number", "date") else column_width
        letters += column.str.len().sum() / len(column) if type_ == "text" else 0
    mean_train_rows = sum(len(folds.rows(n)[0]) for n in range(len(folds))) / len(folds)
    return Size(
        training.size,
        len(plan.features),
        width,
        values,
        float(letters),
        sum(target.width if target.width > 2 else 1 for target in plan.targets),
        len(plan.targets),
        len(folds),
        mean_train_rows / len(training.rows),
        folds.forward,
    )


def has_cost(model: ModelSettings, task: str) -> bool:
    """Return whether the model's time can be estimated. A fair or private model's can't."""
    is_known = is_ensemble(model.kind) or resolve_kind(model, task).fit_seconds
    return bool(is_known) and not model.fairness and not model.privacy


def fit_seconds(model: ModelSettings, task: str, size: Size, share: float) -> float:
    """Estimate the seconds of one fit, with its encoder, on this share of the rows.

    Returns 0 for a kind that has no estimate.
    """
    if not (estimate := resolve_kind(model, task).fit_seconds):
        return 0
    size = replace(size, rows=max(min(size.rows * share, model.max_rows or size.rows), 2))
    row_nanoseconds = 250 * size.columns + size.letters * (3_500 if model.encoding else 400)
    return (
        0.02
        + size.rows * row_nanoseconds * NANOSECOND
        + estimate(size, resolve_params(model, task))
    )


def estimate_model_seconds(model: ModelSettings, task: str, size: Size, jobs: int = 1) -> float:
    """Estimate the seconds of all of a model's fits, including its search, with `jobs` workers."""
    by_default = task in resolve_kind(model, task).bagged_in and not size.is_forward
    is_bagged = by_default if model.bagging is None else model.bagging
    rounds: float = ceil((size.folds + (not is_bagged)) / jobs)
    rounds += UNPRUNED * size.folds * (model.search.trials if model.search else 0) / min(jobs, 4)
    return USUAL_CORE * rounds * fit_seconds(model, task, size, size.fold_share)


def estimate_study_seconds(settings: Settings, size: Size, jobs: int = 1) -> float:
    """Estimate the seconds of a whole run: the models with an estimate, and the other stages."""
    models = [model for model in settings.models.values() if has_cost(model, settings.task)]
    other_stages = 8 + 0.7 * len(settings.models) + size.rows * size.columns * 5_000 * NANOSECOND
    return other_stages + sum(
        estimate_model_seconds(model, settings.task, size, jobs) for model in models
    )
