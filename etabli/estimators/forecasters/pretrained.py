"""Chronos: a network that has learned from other people's series."""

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
    """The median that a Chronos model forecasts. It learns nothing from the series.

    Parameters
    ----------
    source : str, default="amazon/chronos-bolt-tiny"
        A model on Hugging Face, or a folder.
    revision : str, optional
        Its commit there.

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
        hub.check_source(self.source, self.revision)

    def forecast(self, panel: Panel) -> np.ndarray:
        require_extra("pretrained", "a pretrained model", "chronos")
        import torch

        pipeline, forecasts = _pipeline(hub.location(self.source), self.revision), []
        with hub.on_one_thread():
            for values in panel.histories():  # one by one, as a batch sways the last digits
                torch.manual_seed(0)  # the first Chronos models draw their answers
                history = [torch.tensor(values, dtype=torch.float32)]
                medians, _ = pipeline.predict_quantiles(history, panel.horizon, [0.5])
                forecasts.append(medians[0].numpy().ravel())
        return np.array(forecasts)


@cache
def _pipeline(source: str, revision: str | None) -> Any:
    from chronos import BaseChronosPipeline

    hub.quieten()
    try:
        return BaseChronosPipeline.from_pretrained(
            source, revision=revision, use_safetensors=True, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise EtabliError(f"can't load {source}: {str(error).splitlines()[0]}") from None
