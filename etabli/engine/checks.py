"""Checks for settings that a task supports but that are wrong, before any model is trained."""

from etabli.core.errors import EtabliError, choices, counted, prefix_errors
from etabli.engine.task import Task
from etabli.engine.training_set import TrainingSet
from etabli.metrics.own_metrics import check_weights, import_metric_function
from etabli.metrics.registry import METRICS, register_user_metrics
from etabli.models.catalogue import is_ensemble, is_yardstick
from etabli.models.factory import resolve_kind, resolve_params
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Settings
from etabli.settings.support import check_support

MOST_GROUPS = 100
NEEDED = {
    "array": "images, sounds or signals",
    "text": "a column of text",
    "graph": "graphs",
    "tree": "trees",
    "molecule": "molecules",
    "node": "a graph that links the rows (data.edges)",
}


def check_settings(task: Task, settings: Settings) -> None:
    """Raise an error for settings that are wrong whatever the data.

    This also registers the user's custom metrics. Every stage starts here, so it must stay fast.
    """
    check_support(settings)
    register_user_metrics(settings.evaluate.metrics)
    task.check_settings(settings)
    for name, model in settings.models.items():
        with prefix_errors(f"models.{name}.kind"):
            resolve_kind(model, task.name)
        if is_ensemble(model.kind) and model.search:
            raise EtabliError(
                f"models.{name}.search: an ensemble has nothing to search. Remove it."
            )
        if model.search and not (settings.validation.metric or task.ranked_by):
            raise EtabliError(
                f"models.{name}.search: no metric ranks {task.name} models, so a search can't "
                "compare its trials. Remove it."
            )
    kinds = [model.kind for model in settings.models.values()]
    if all(map(is_ensemble, kinds)):
        raise EtabliError("models: an ensemble needs other models to combine. Add some.")
    if all(map(is_yardstick, kinds)):
        raise EtabliError(
            f"models: {kinds[0]} is only there for comparison, and is never chosen as the best. "
            "Add another model."
        )
    _check_metrics(task, settings)


def _check_metrics(task: Task, settings: Settings) -> None:
    """Raise an error if validation.metric or evaluate.require names an unavailable metric."""
    metric = settings.validation.metric
    if metric and metric not in task.ranking_metrics:
        raise EtabliError(
            f"validation.metric: {metric!r} can't rank {task.name} models. "
            + (choices(metric, task.ranking_metrics) if task.ranking_metrics else "Remove it.")
        )
    if metric and metric not in task.metrics(settings):
        raise EtabliError(
            f"validation.metric: {metric} needs {METRICS[metric].setting}. "
            "Set that, or choose another metric."
        )
    for criterion in map(Criterion.parse, settings.evaluate.require):
        if criterion.metric in task.metrics(settings):
            continue
        if criterion.metric in task.ranking_metrics:
            needed = METRICS[criterion.metric].setting
            raise EtabliError(
                f"evaluate.require: {criterion.metric} needs {needed}. "
                "Set that, or remove the criterion."
            )
        raise EtabliError(
            f"evaluate.require: this study has no metric {criterion.metric!r}. "
            + choices(criterion.metric, task.metrics(settings))
        )


def check_models(task: Task, settings: Settings, training: TrainingSet) -> None:
    """Raise an error if any model or `evaluate` setting is wrong for this data.

    This imports the estimators.
    """
    check_support(settings, training.plan.table.modality)
    for name, model in settings.models.items():
        task.check_model(name, settings, training)
        needs = resolve_kind(model, task.name).needs
        if needs and not set(needs) & set(training.plan.feature_types.values()):
            needed_data = ", or ".join(NEEDED[type_] for type_ in needs)
            raise EtabliError(
                f"models.{name}.kind: {model.kind} needs {needed_data}, "
                "which this data does not have. Choose another kind."
            )
        for key, noun in (("n_neighbors", "neighbours"), ("n_clusters", "clusters")):
            count = resolve_params(model, task.name).get(key)
            is_of_rows = training.plan.supports("predict")  # and not of a catalogue's items
            if (
                is_of_rows
                and isinstance(count, int)
                and count > (fewest := training.fewest_train_rows)
            ):
                raise EtabliError(
                    f"models.{name}.params.{key}: {count} {noun} are more than the "
                    f"{counted(fewest, 'row')} that a fold learns from. Write at most {fewest}."
                )
    check_evaluation(task, settings, training)


def check_evaluation(task: Task, settings: Settings, training: TrainingSet) -> None:
    """Raise an error for `evaluate` settings that are wrong for this data.

    These settings can change without any model being retrained, so they have their own check.
    """
    check_support(settings, training.plan.table.modality)
    for name in settings.evaluate.groups:
        column = training.rows.column(training.plan.table.column(name, "evaluate.groups"))
        if column.dtype.kind not in "fM" and column.nunique() > MOST_GROUPS:
            raise EtabliError(
                f"evaluate.groups: {name!r} has {column.nunique():,} values, too many to "
                f"compare. Name a column with at most {MOST_GROUPS}."
            )
    for name, metric in settings.evaluate.metrics.items():
        import_metric_function(name, metric)
        check_weights(name, metric, training.rows.weights)
    task.check_evaluation(settings, training)
