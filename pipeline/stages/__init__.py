"""One module for each stage of dvc.yaml: read the inputs, call one function, write the outputs."""

from collections.abc import Callable
from pathlib import Path

from etabli.core.garbage_collector import few_collections
from etabli.core.terminal import plain_failures
from etabli.settings.edit_guard import without_edits
from etabli.settings.loader import read_settings
from etabli.settings.recording import recorded


def run(stage: Callable[..., None], *arguments: str) -> None:
    study, named = Path(), (stage.__name__, *arguments)  # DVC starts a stage in its study
    with plain_failures(), few_collections(), recorded(study, *named), without_edits(study, *named):
        stage(read_settings(study), *arguments)
