"""The metric that matches each regression loss, and the quantile or power that it needs."""

from collections.abc import Collection
from typing import Any

METRIC_OF_LOSS = {
    "poisson": "poisson_deviance",
    "gamma": "gamma_deviance",
    "tweedie": "tweedie_deviance",
    "quantile": "pinball",
    "mae": "mae",
    "huber": "mae",
}
USUAL_QUANTILE, USUAL_POWER = 0.5, 1.5
POWER_OF_METRIC = {"tweedie_deviance": USUAL_POWER, "poisson_deviance": 1.0, "gamma_deviance": 2.0}


def infer_levels(
    params_of_models: list[dict[str, Any]],
    metrics: Collection[str | None],
    stated_quantile: float | None,
) -> dict[str, float]:
    """Return the `quantile` and the `power` to score with, leaving out any that nothing needs.

    Raise ValueError if the models predict several quantiles and none is stated.
    """

    def list_levels(loss: str, key: str, usual: float) -> list[float]:
        """List the distinct valid values of one parameter among the models with this loss."""
        values = (
            params.get(key, usual) for params in params_of_models if params.get("loss") == loss
        )
        return list(dict.fromkeys(value for value in values if isinstance(value, float)))

    quantiles = list_levels("quantile", "quantile", USUAL_QUANTILE)
    if len(quantiles) > 1 and stated_quantile is None:
        raise ValueError(
            "the models predict different quantiles. Write the one that ranks them in "
            "evaluate.quantile"
        )
    wanted = {
        *metrics,
        *(METRIC_OF_LOSS.get(str(params.get("loss"))) for params in params_of_models),
    }
    powers = list_levels("tweedie", "power", USUAL_POWER)
    powers += [power for metric, power in POWER_OF_METRIC.items() if metric in wanted]
    quantiles += [USUAL_QUANTILE] * ("pinball" in wanted)
    return {
        key: values[0] for key, values in (("quantile", quantiles), ("power", powers)) if values
    }
