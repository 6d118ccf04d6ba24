"""How long a study of a table takes, in seconds of one core: counted from its size, never timed."""

from dataclasses import replace
from math import ceil

from etabli.data.graphs.structure import STRUCTURES
from etabli.data.plan import Plan
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import is_ensemble
from etabli.models.catalogue.work import NANOSECOND, Size
from etabli.models.factory import kind_of, params_of
from etabli.settings.sections import ModelSettings, Settings

USUAL_CORE = 4 / 3  # times the seconds of the quick one that the fits were timed on
UNPRUNED = 0.7  # the share of a search's folds that are fitted
TEXT_WIDTH = 100  # the words that count in a fit: the others are rare, or summed up


def is_counted(plan: Plan) -> bool:
    """Tell whether the work can be counted, which it can't for columns of graphs."""
    is_plain = not set(plan.feature_types.values()) & set(STRUCTURES)
    return plan.supports("validation.budget") and is_plain


def size_of(training: TrainingSet, settings: Settings) -> Size:
    plan, folds, width, values, letters = training.plan, training.validation.folds, 0, 0, 0.0
    for name, type_ in plan.feature_types.items():
        column = training.rows.features[name]
        own = {"number": 1, "date": 5, "text": TEXT_WIDTH}.get(type_)
        own = own or min(column.nunique(), settings.preprocess.max_categories)
        width += own
        values += min(column.nunique(), 255) if type_ in ("number", "date") else own
        letters += column.str.len().sum() / len(column) if type_ == "text" else 0
    learned = sum(len(folds.rows(n)[0]) for n in range(len(folds))) / len(folds)
    return Size(
        len(training.rows),
        len(plan.features),
        width,
        values,
        float(letters),
        sum(one.width if one.width > 2 else 1 for one in plan.targets),
        len(plan.targets),
        len(folds),
        learned / len(training.rows),
        folds.forward,
    )


def has_cost(model: ModelSettings, task: str) -> bool:
    is_known = is_ensemble(model.kind) or kind_of(model, task).fit_seconds
    return bool(is_known) and not model.fairness and not model.privacy


def fit_seconds(model: ModelSettings, task: str, size: Size, share: float) -> float:
    """Of one fit on this share of the rows, with its encoder."""
    if not (seconds := kind_of(model, task).fit_seconds):
        return 0
    size = replace(size, rows=max(min(size.rows * share, model.max_rows or size.rows), 2))
    row = 250 * size.columns + size.letters * (3_500 if model.encoding else 400)
    return 0.02 + size.rows * row * NANOSECOND + seconds(size, params_of(model, task))


def model_seconds(model: ModelSettings, task: str, size: Size, jobs: int = 1) -> float:
    usual = task in kind_of(model, task).bagged_in and not size.is_forward
    is_bagged = usual if model.bagging is None else model.bagging
    rounds: float = ceil((size.folds + (not is_bagged)) / jobs)
    rounds += UNPRUNED * size.folds * (model.search.trials if model.search else 0) / min(jobs, 4)
    return USUAL_CORE * rounds * fit_seconds(model, task, size, size.fold_share)


def study_seconds(settings: Settings, size: Size, jobs: int = 1) -> float:
    """Of its models that have a cost, and of all that comes before and after them."""
    models = [one for one in settings.models.values() if has_cost(one, settings.task)]
    around = 8 + 0.7 * len(settings.models) + size.rows * size.columns * 5_000 * NANOSECOND
    return around + sum(model_seconds(one, settings.task, size, jobs) for one in models)
