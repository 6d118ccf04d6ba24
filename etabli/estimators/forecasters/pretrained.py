"""Forecasting with Chronos, a neural network that was pretrained on many other series."""

from functools import cache
from typing import Any, ClassVar

import numpy as np

from etabli.core import hub
from etabli.core.errors import EtabliError
from etabli.core.extras import require_extra
from etabli.data.series.panel import Panel
from etabli.estimators.forecasters.base import Forecaster

SOURCE = "amazon/chronos-bolt-tiny"


class PretrainedForecaster(Forecaster):
    """A zero-shot forecaster that returns the median forecast of a pretrained Chronos model.

    The model is not trained on the series.

    Parameters
    ----------
    source : str, default="amazon/chronos-bolt-tiny"
        The name of a model on Hugging Face, or the path of a folder that holds one.
    revision : str, optional
        The model's commit on Hugging Face.

    Examples
    --------
    >>> PretrainedForecaster("amazon/chronos-bolt-small").source
    'amazon/chronos-bolt-small'
    """

    _parameter_constraints: ClassVar = {"source": [str], "revision": [str, None]}

    def __init__(self, source: str = SOURCE, revision: str | None = None) -> None:
        self.source = source
        self.revision = revision

    def check_source(self) -> None:
        """Raise EtabliError unless the source is a folder in custom/ or is pinned to a commit."""
        hub.check_source(self.source, self.revision)

    def forecast(self, panel: Panel) -> np.ndarray:
        """Return the model's median forecast for each series."""
        require_extra("pretrained", "a pretrained model", "chronos")
        import torch

        pipeline, forecasts = _load_pipeline(hub.resolve_source(self.source), self.revision), []
        with hub.on_one_thread():
            # Each series is forecast alone, because batching changes the last digits.
            for values in panel.histories():
                torch.manual_seed(0)  # The first Chronos models sample their predictions.
                history = [torch.tensor(values, dtype=torch.float32)]
                medians, _ = pipeline.predict_quantiles(history, panel.horizon, [0.5])
                forecasts.append(medians[0].numpy().ravel())
        return np.array(forecasts)


@cache
def _load_pipeline(source: str, revision: str | None) -> Any:
    """Load a Chronos pipeline, once per process. Code that comes with the model is never run."""
    from chronos import BaseChronosPipeline

    hub.silence_transformers()
    try:
        return BaseChronosPipeline.from_pretrained(
            source, revision=revision, use_safetensors=True, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise EtabliError(f"can't load {source}: {str(error).splitlines()[0]}") from None
