"""One module for each stage of dvc.yaml: read the inputs, call one function, write the outputs."""

from collections.abc import Callable
from pathlib import Path

from etabli.core.garbage_collector import reduce_garbage_collection
from etabli.core.terminal import exit_on_error
from etabli.settings.edit_guard import guard_against_edits
from etabli.settings.loader import read_settings
from etabli.settings.recording import record_stage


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
        exit_on_error(),
        reduce_garbage_collection(),
        record_stage(study, *stage_id),
        guard_against_edits(study, *stage_id),
    ):
        stage(read_settings(study), *arguments)
