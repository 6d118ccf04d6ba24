"""Finding Établi's stages in a dvc.yaml that the user may have renamed, replaced or added to."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from etabli.core import layout
from etabli.core.files import load_yaml
from etabli.settings.aims import any_search_reads_evaluate
from etabli.settings.sections import Settings

# Each of these settings would be ignored in silence if dvc.yaml lacked the stage beside it.
STAGE_OF_SETTING: dict[str, tuple[str, Callable[[Settings], object]]] = {
    "tracking.uri": ("track", lambda settings: settings.tracking.uri),
    "a search by this validation.metric": ("aim", any_search_reads_evaluate),
    "validation.budget": ("aim", lambda settings: settings.validation.budget),
    "deploy.refit": ("refit", lambda settings: settings.deploy.refit),
}


def get_stage_body(stage: dict[str, Any]) -> dict[str, Any]:
    """Return a stage's definition, which for a `foreach` stage is under its key `do`."""
    body: dict[str, Any] = stage.get("do", stage)
    return body


def entry_name(entry: str | dict[str, Any]) -> str:
    """Return the name of a dependency or an output, which may be written with options."""
    return str(next(iter(entry)) if isinstance(entry, dict) else entry)


def read_stage(name: str, study: Path) -> dict[str, Any] | None:
    """Return the definition of one of Établi's stages in a study's dvc.yaml, or None."""
    if not (study / layout.STAGES).is_file():
        return None
    stages = load_yaml((study / layout.STAGES).read_bytes())["stages"]
    key = find_stage(stages, name)
    return get_stage_body(stages[key]) if key else None


def read_stage_key(name: str, study: Path) -> str:
    """Return the key that one of Établi's stages has in a study's dvc.yaml, or else its name."""
    return find_stage(load_yaml((study / layout.STAGES).read_bytes())["stages"], name) or name


def runs_stage_module(stage: dict[str, Any], name: str) -> bool:
    """Return whether a stage's command runs Établi's stage module of this name."""
    command = get_stage_body(stage).get("cmd", "")
    words = " ".join(map(str, command if isinstance(command, list) else [command])).split()
    return f"pipeline.stages.{name}" in words


def find_stage(stages: dict[str, Any], name: str) -> str | None:
    """Return the key of the stage with this name, or else of the first that runs its module.

    Returns None if there is neither.
    """
    if name in stages:
        return name
    return next((key for key, stage in stages.items() if runs_stage_module(stage, name)), None)
