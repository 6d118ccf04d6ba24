"""Finding Établi's stages in a dvc.yaml that the user may have renamed, replaced or added to."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from etabli.core import layout
from etabli.core.files import load_yaml
from etabli.settings.aims import has_aims
from etabli.settings.sections import Settings

# Settings that one stage carries out, where the others would run without it.
STAGE_OF_SETTING: dict[str, tuple[str, Callable[[Settings], object]]] = {
    "tracking.uri": ("track", lambda settings: settings.tracking.uri),
    "a search by this validation.metric": ("aim", has_aims),
    "validation.budget": ("aim", lambda settings: settings.validation.budget),
    "deploy.refit": ("refit", lambda settings: settings.deploy.refit),
}


def body_of(stage: dict[str, Any]) -> dict[str, Any]:
    body: dict[str, Any] = stage.get("do", stage)
    return body


def entry_name(entry: str | dict[str, Any]) -> str:
    """An entry of a stage's list is a name, or a name with its options."""
    return str(next(iter(entry)) if isinstance(entry, dict) else entry)


def our_stage(name: str, study: Path) -> dict[str, Any] | None:
    """Its body in this study's dvc.yaml, if there is one."""
    if not (study / layout.STAGES).is_file():
        return None
    stages = load_yaml((study / layout.STAGES).read_bytes())["stages"]
    key = find_stage(stages, name)
    return body_of(stages[key]) if key else None


def runs_ours(stage: dict[str, Any], name: str) -> bool:
    command = body_of(stage).get("cmd", "")
    words = " ".join(map(str, command if isinstance(command, list) else [command])).split()
    return f"pipeline.stages.{name}" in words


def find_stage(stages: dict[str, Any], name: str) -> str | None:
    """The stage of that name, even with the user's own command; else the first that runs ours."""
    if name in stages:
        return name
    return next((key for key, stage in stages.items() if runs_ours(stage, name)), None)
