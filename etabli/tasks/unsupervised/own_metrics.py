"""The choice of what a user's metric is called with in an unsupervised study."""

import inspect

from etabli.metrics.own_metrics import import_metric_function
from etabli.settings.sections import OwnMetric, Settings


def takes_features(metric: OwnMetric, settings: Settings) -> bool:
    """Return whether the metric gets the encoded rows instead of labels.

    It does if the study has no labels, or if its first parameter is `X`, as in `silhouette_score`.
    """
    parameters = inspect.signature(import_metric_function(metric.function, metric)).parameters
    return not settings.data.target or next(iter(parameters), None) == "X"
