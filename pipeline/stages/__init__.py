"""One module for each stage of dvc.yaml: read the inputs, call one function, write the outputs."""

from collections.abc import Callable

from pipeline.config.loading import read_settings
from pipeline.config.settings import Settings
from pipeline.core.memory import few_collections
from pipeline.core.terminal import plain_failures


def run(stage: Callable[[Settings], None]) -> None:
    with plain_failures(), few_collections():
        stage(read_settings())
