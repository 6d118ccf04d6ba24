"""The loss that suits a regression's target, and the metric that follows from the models' loss."""

import re
from typing import Any

import numpy as np
import pandas as pd

from etabli.models.catalogue import CATALOGUE
from etabli.settings.losses import METRIC_OF_LOSS
from etabli.settings.sections import Settings

COUNT_WORDS = re.compile(
    r"n|nb|nbr|num|number|count|counts|cnt|claims|visits|accidents|defects|calls|orders|goals"
)
FEWEST_DECAYING_VALUES, MANY_VALUES, FEWEST_ZEROS = 4, 10, 0.05


def is_count(values: pd.Series) -> bool:
    """Return whether a column is clearly a count: whole numbers from 0, the large ones rare.

    Codes of classes may look alike, so a few values need a telling name or a very fast decay.
    """
    if values.min() != 0 or (values % 1).any() or values.nunique() < 3:
        return False
    sizes = values.value_counts().sort_index()
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(values.name)).lower())
    is_dense = bool((sizes.index[:3] == [0, 1, 2]).all())
    if any(map(COUNT_WORDS.fullmatch, words)) and sizes.iloc[-1] < sizes.max() / 2:
        return is_dense
    if len(sizes) > MANY_VALUES:
        return is_dense and sizes.iloc[0] >= FEWEST_ZEROS * len(values) and values.skew() > 1
    first = sizes.to_numpy()[:FEWEST_DECAYING_VALUES]
    return (
        is_dense
        and len(sizes) >= FEWEST_DECAYING_VALUES
        and bool((3 * first[1:] <= first[:-1]).all())
    )


def choose_loss(values: pd.Series, has_exposure: bool) -> str | None:
    """Return the loss for a count or for a total over an exposure, or None for other targets."""
    if not has_exposure:
        return "poisson" if is_count(values) else None
    if values.min() < 0:
        return None
    if not (values % 1).any() and np.median(values[values > 0]) <= 100:
        return "poisson"
    return "gamma" if values.all() else "tweedie"


def apply_loss(models: dict[str, Any], loss: dict[str, Any]) -> None:
    """Give a `loss`, with its power or quantile, to each proposed model that takes one."""
    for model in models.values():
        if model["kind"] in CATALOGUE and CATALOGUE[model["kind"]].takes_loss:
            model["params"] = model["params"] | loss
            model["params"].pop("linear_start", None)
        elif model["kind"] == "baseline" and loss["loss"] in ("quantile", "mae"):
            model["params"] = {"strategy": "quantile", "quantile": loss.get("quantile", 0.5)}


def find_matching_metric(settings: Settings) -> str | None:
    """Return the metric of the loss that all models with a choice of loss share, or None."""
    models = (
        one
        for one in settings.models.values()
        if one.kind in CATALOGUE and CATALOGUE[one.kind].takes_loss
    )
    metrics = {METRIC_OF_LOSS.get(str(model.params.get("loss"))) for model in models}
    return metrics.pop() if len(metrics) == 1 else None


def find_steering_metric(settings: Settings) -> str | None:
    """Return the metric whose loss chooses an ensemble's weights, or None for the squared error.

    The MAE steers only models that were fitted to it, so that other studies' ensembles stay as
    they are.
    """
    matching = find_matching_metric(settings)
    metric = settings.validation.metric or matching
    return None if metric == "mae" != matching else metric
