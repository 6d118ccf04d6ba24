"""One module for each stage of dvc.yaml: read the inputs, call one function, write the outputs."""

from collections.abc import Callable

from etabli.core.garbage_collector import few_collections
from etabli.core.terminal import plain_failures
from etabli.settings.loader import read_settings
from etabli.settings.sections import Settings


def run(stage: Callable[[Settings], None]) -> None:
    with plain_failures(), few_collections():
        stage(read_settings())
