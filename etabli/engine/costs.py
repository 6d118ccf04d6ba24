"""How long a study of a table takes, in seconds of one core: counted from its size, never timed.

The figures are fitted to eight tables of benchmarks/further_tables.py and to Adult. How many
trees or epochs a fit needs is known only afterwards, so one model may take thrice or a third.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, log2, sqrt
from typing import Any, Self

from etabli.data.graphs.structure import STRUCTURES
from etabli.data.plan import Plan
from etabli.engine.training_set import TrainingSet
from etabli.models.factory import kind_of, params_of, unchained
from etabli.settings.scopes import SUPERVISED
from etabli.settings.sections import ModelSettings, Settings

NANOSECOND = 1e-9
USUAL_CORE = 4 / 3  # times the seconds of the quick one that the fits were timed on
USUAL_EPOCHS, USUAL_DISTANCE = 16, 12  # the second is the trees times the learning rate
WAVES, RANDOM_CUTS = 1.5, 2  # times the work of a plain network, and of plain boosting
UNPRUNED = 0.7  # the share of a search's folds that are fitted
TEXT_WIDTH = 100  # the words that count in a fit: the others are rare, or summed up

Params = dict[str, Any]


def is_counted(plan: Plan) -> bool:
    """Images, graphs and the other tasks have no cost model."""
    is_table = plan.modality.has_columns and not plan.modality.has_edges
    is_plain = not set(plan.feature_types.values()) & set(STRUCTURES)
    return plan.task in SUPERVISED and is_table and is_plain


@dataclass(frozen=True)
class Size:
    rows: float
    columns: int
    width: int  # encoded
    values: int  # the distinct ones of all encoded columns, as far as boosting tells them apart
    letters: float  # in a row's texts
    sums: int  # that a line or boosting learns: one for each target, or for each of many classes
    targets: int
    folds: int
    fold_share: float  # of the rows, that a fold learns from on average
    is_forward: bool

    @classmethod
    def of(cls, training: TrainingSet, settings: Settings) -> Self:
        plan, folds, width, values, letters = training.plan, training.validation.folds, 0, 0, 0.0
        for name, type_ in plan.feature_types.items():
            column = training.rows.features[name]
            own = {"number": 1, "date": 5, "text": TEXT_WIDTH}.get(type_)
            own = own or min(column.nunique(), settings.preprocess.max_categories)
            width += own
            values += min(column.nunique(), 255) if type_ in ("number", "date") else own
            letters += column.str.len().sum() / len(column) if type_ == "text" else 0
        learned = sum(len(folds.rows(n)[0]) for n in range(len(folds))) / len(folds)
        return cls(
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


def _line(size: Size, params: Params) -> float:
    each = 90 if "C" in params else 15  # one iterates, and the other solves
    return size.rows * size.width * size.sums * each * NANOSECOND


def _forest(size: Size, params: Params) -> float:
    tried = params.get("max_features")
    tried = tried * size.width if isinstance(tried, float) else sqrt(size.width)
    drawn = params.get("max_samples")
    rows = size.rows * (drawn if isinstance(drawn, float) else 1)
    return float(params["n_estimators"] * (0.001 + rows * log2(rows) * tried * 8 * NANOSECOND))


def _tree(size: Size, _: Params) -> float:
    return _forest(size, {"n_estimators": 1, "max_features": 1.0})


def _boosting(size: Size, params: Params) -> float:
    leaves = params["num_leaves"]
    trees = min(
        USUAL_DISTANCE / params["learning_rate"] * sqrt(16 / leaves) + 30, params["n_estimators"]
    )
    trees *= RANDOM_CUTS if params.get("extra_trees") else 1
    hold_outs = min(max(1_000 // (0.15 * size.rows), 1), 3)
    tree = (
        70_000 + leaves * size.values * 2.5 + size.rows * (size.columns + 10) * log2(leaves) * 1.4
    )
    return float(trees * sqrt(size.sums * size.targets) * (1 + hold_outs) * tree * NANOSECOND)


def _network(size: Size, params: Params) -> float:
    widths = [size.width, *params["hidden"]]
    weights = sum(map(lambda a, b: a * b, widths, widths[1:]))
    steps = size.rows / min(max(size.rows // 32, 32), 512)
    epoch = steps * 0.0008 + size.rows * weights * 0.12 * NANOSECOND
    return float(
        min(params["epochs"], USUAL_EPOCHS) * epoch * (WAVES if params.get("waves") else 1)
    )


def _neighbours(size: Size, _: Params) -> float:
    return size.rows**2 * (size.width + 50) * 0.016 * NANOSECOND


def _support_vectors(size: Size, params: Params) -> float:
    return float(size.rows * min(size.rows, params["max_exact_rows"]) * size.width * NANOSECOND)


FIT: dict[str, Callable[[Size, Params], float]] = {
    "baseline": lambda *_: 0,
    "naive_bayes": lambda *_: 0,
    "logistic_regression": _line,
    "linear_regression": _line,
    "knn": _neighbours,
    "svm": _support_vectors,
    "decision_tree": _tree,
    "random_forest": _forest,
    "extra_trees": _forest,
    "gradient_boosting": _boosting,
    "mlp": _network,
}


def has_cost(model: ModelSettings, task: str) -> bool:
    is_known = unchained(model, task).kind in (*FIT, "ensemble")
    return is_known and not model.fairness and not model.privacy


def fit_seconds(model: ModelSettings, task: str, size: Size, share: float) -> float:
    """Of one fit on this share of the rows, with its encoder."""
    if (kind := unchained(model, task).kind) not in FIT:
        return 0
    size = replace(size, rows=max(min(size.rows * share, model.max_rows or size.rows), 2))
    row = 250 * size.columns + size.letters * (3_500 if model.encoding else 400)
    return 0.02 + size.rows * row * NANOSECOND + FIT[kind](size, params_of(model, task))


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
