"""One module for each stage of dvc.yaml: read the inputs, call one function, write the outputs."""

import gc
from collections.abc import Callable

from pipeline.config.loading import read_settings
from pipeline.config.settings import Settings
from pipeline.core.terminal import plain_failures


def run(stage: Callable[[Settings], None]) -> None:
    # Imports and tables make millions of objects that live to the end: look at them less often.
    gc.set_threshold(200_000)
    with plain_failures():
        stage(read_settings())
    gc.freeze()
