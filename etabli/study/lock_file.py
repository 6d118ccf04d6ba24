"""What DVC leaves wrong in dvc.lock: half a file, or the entry of a stage that is gone."""

from collections.abc import Collection
from typing import Any

import yaml

from etabli.core import layout
from etabli.core.terminal import say
from etabli.study.yaml_edits import YamlFile

QUICK_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader


def mend_lock(models: Collection[str], has_refit: bool = False) -> None:
    if not layout.LOCK.exists():
        return
    stages = _stages(layout.LOCK.read_bytes())
    if stages is None:
        aside = layout.LOCK.replace(layout.SCRATCH / "damaged.lock")
        say(f"{layout.LOCK} is damaged, and is now {aside}. DVC's cache restores what it can.")
        return
    present = {*(f"train@{name}" for name in models), *(["refit@refit"] if has_refit else [])}
    forget_stages({name for name in stages if name.startswith(("train@", "refit@"))} - present)


def forget_stages(names: Collection[str]) -> None:
    """Remove these entries, so that DVC no longer takes their outputs for up to date."""
    if names:
        file = YamlFile(layout.LOCK)
        for name in names:
            del file.content["stages"][name]
        file.save()


def _stages(content: bytes) -> dict[str, Any] | None:
    """None for half a file: plain `dvc repro` writes in place, and half may still be YAML."""
    try:
        stages: dict[str, Any] = yaml.load(content, QUICK_LOADER)["stages"]
        is_whole = content.endswith(b"\n") and all(map(_is_whole, stages.values()))
    except (yaml.YAMLError, TypeError, KeyError, AttributeError):
        return None
    return stages if is_whole else None


def _is_whole(stage: dict[str, Any]) -> bool:
    files = [*stage.get("deps", []), *stage.get("outs", [])]
    return (
        bool(stage["cmd"])
        and all(file["path"] for file in files)
        and all(isinstance(values, dict) for values in stage.get("params", {}).values())
    )
