"""The part of the section `evaluate` that a model's hyperparameter search depends on.

Training depends only on this part, so that a change to the rest retrains nothing.
"""

from etabli.settings.losses import POWER_OF_METRIC
from etabli.settings.sections import Evaluate, Settings

KEYS_OF_METRIC: dict[str, tuple[str, ...]] = {
    "cost": ("costs", "threshold", "beta"),  # the threshold may be tuned for f_beta
    "lift": ("top",),
    "precision_at_top": ("top",),
    "pinball": ("quantile",),
    **dict.fromkeys(POWER_OF_METRIC, ("power",)),
    "f_beta": ("beta",),
    "macro_f1": ("threshold", "beta"),
    "micro_f1": ("threshold", "beta"),
}


def select_search_settings(name: str, settings: Settings) -> Evaluate:
    """Return the settings of `evaluate` that this model's search needs. The rest are defaults."""
    metric, evaluate = str(settings.validation.metric), settings.evaluate
    if not settings.models[name].search:
        return Evaluate()
    if settings.task == "regression" and not settings.validation.metric:  # the loss then decides
        return Evaluate(quantile=evaluate.quantile, power=evaluate.power)
    if metric in evaluate.metrics:
        user_metrics = {metric: evaluate.metrics[metric]}
        return Evaluate(metrics=user_metrics, contamination=evaluate.contamination)
    return Evaluate(**{key: getattr(evaluate, key) for key in KEYS_OF_METRIC.get(metric, ())})


def any_search_reads_evaluate(settings: Settings) -> bool:
    """Return whether any model's search depends on a setting of `evaluate`."""
    return any(select_search_settings(name, settings) != Evaluate() for name in settings.models)
