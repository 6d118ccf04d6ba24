"""What a user's metric is called with where labels, if there are any, only score the models."""

import inspect

from etabli.metrics.own_metrics import function_of
from etabli.settings.sections import OwnMetric, Settings


def takes_features(metric: OwnMetric, settings: Settings) -> bool:
    """Tell whether it gets the encoded rows in place of labels, as `silhouette_score` does."""
    parameters = inspect.signature(function_of(metric.function, metric)).parameters
    return not settings.data.target or next(iter(parameters), None) == "X"
