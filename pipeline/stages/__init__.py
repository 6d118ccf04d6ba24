"""One module for each stage of dvc.yaml: read the inputs, call one function, write the outputs."""

from collections.abc import Callable
from pathlib import Path

from etabli.core.garbage_collector import few_collections
from etabli.core.terminal import plain_failures
from etabli.settings.edit_guard import without_edits
from etabli.settings.loader import read_settings
from etabli.settings.recording import recorded


def run(stage: Callable[..., None], *arguments: str) -> None:
    """Run a stage function with the settings of the study in the working directory.

    Record what the stage reads and writes, fail if its inputs are edited meanwhile, and show errors
    without a traceback.
    """
    study, stage_id = (
        Path(),
        (stage.__name__, *arguments),
    )  # DVC starts a stage in the study's folder
    with (
        plain_failures(),
        few_collections(),
        recorded(study, *stage_id),
        without_edits(study, *stage_id),
    ):
        stage(read_settings(study), *arguments)
