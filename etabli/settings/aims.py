"""The little of `evaluate` that a model's search steers by. The rest of it retrains nothing."""

from etabli.settings.sections import Evaluate, Settings

KEYS_OF_METRIC = {
    "cost": ("costs", "threshold", "beta"),  # the threshold may be tuned for f_beta
    "lift": ("top",),
    "precision_at_top": ("top",),
    "f_beta": ("beta",),
    "macro_f1": ("threshold", "beta"),
    "micro_f1": ("threshold", "beta"),
}


def aim_of(name: str, settings: Settings) -> Evaluate:
    """All that `train` may know of `evaluate`, for this model."""
    metric, evaluate = str(settings.validation.metric), settings.evaluate
    if not settings.models[name].search:
        return Evaluate()
    if metric in evaluate.metrics:
        own = {metric: evaluate.metrics[metric]}
        return Evaluate(metrics=own, contamination=evaluate.contamination)
    return Evaluate(**{key: getattr(evaluate, key) for key in KEYS_OF_METRIC.get(metric, ())})


def has_aims(settings: Settings) -> bool:
    return any(aim_of(name, settings) != Evaluate() for name in settings.models)
