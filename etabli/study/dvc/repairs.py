"""Repairs of DVC's own files, such as after a killed run. Only known versions are repaired."""

import json
from collections.abc import Collection
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from etabli.core import layout
from etabli.core.terminal import say
from etabli.study.dvc.versions import is_known_dvc
from etabli.study.files.yaml_edits import YamlFile

QUICK_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader


def repair_lock(study: Path, models: Collection[str], has_refit: bool = False) -> None:
    """Move a damaged dvc.lock aside, or remove its entries for models or a refit that are gone."""
    if not is_known_dvc() or not (study / layout.LOCK).exists():
        return
    stages = _parse_lock((study / layout.LOCK).read_bytes())
    if stages is None:
        (study / layout.LOCK).replace(study / (aside := layout.SCRATCH / "damaged.lock"))
        say(f"{layout.LOCK} is damaged, and is now {aside}. DVC's cache restores what it can.")
        return
    present = {*(f"train@{name}" for name in models), *(["refit@refit"] if has_refit else [])}
    forget_stages(
        study, {name for name in stages if name.startswith(("train@", "refit@"))} - present
    )


def forget_stages(study: Path, names: Collection[str]) -> None:
    """Remove these stages from dvc.lock, so that DVC treats them as out of date."""
    if names:
        file = YamlFile(study / layout.LOCK)
        for name in names:
            del file.content["stages"][name]
        file.save()


def _parse_lock(content: bytes) -> dict[str, Any] | None:
    """Return the stages in the content of a dvc.lock, or None if the file is truncated or invalid.

    Plain `dvc repro` writes the file in place, and a truncated file may still be valid YAML.
    """
    try:
        stages: dict[str, Any] = yaml.load(content, QUICK_LOADER)["stages"]
        is_complete = content.endswith(b"\n") and all(map(_is_whole, stages.values()))
    except (yaml.YAMLError, TypeError, KeyError, AttributeError):
        return None
    return stages if is_complete else None


def _is_whole(stage: dict[str, Any]) -> bool:
    """Return whether a stage of dvc.lock has a command, and complete file and settings entries."""
    files = [*stage.get("deps", []), *stage.get("outs", [])]
    return (
        bool(stage["cmd"])
        and all(file["path"] for file in files)
        and all(isinstance(values, dict) for values in stage.get("params", {}).values())
    )


def remove_stale_locks(study: Path) -> None:
    """Delete DVC's list of file locks, unless a running DVC process holds one of them.

    DVC can't read the list if it is truncated, and it mistakes a reused process id for the holder.
    """
    claims = study / layout.SCRATCH / "rwlock"
    if not claims.exists():
        return
    with suppress(ValueError):
        claimed = json.loads(claims.read_bytes())
        holders = chain(claimed.get("write", {}).values(), *claimed.get("read", {}).values())
        if any(_is_dvc(holder["pid"]) for holder in holders):
            return
    claims.unlink()


def clean_run_cache(study: Path) -> None:
    """Delete half-written files and empty folders from DVC's run cache.

    A stage fails on every run while its folder there is empty or has a half-written file.
    """
    from dvc.config import Config, ConfigError

    with suppress(ConfigError):  # `dvc repro` hits the same error, and reports it
        runs = study / Config(str(study / ".dvc"))["cache"].get("dir", ".dvc/cache") / "runs"
        for folder in runs.glob("*/*"):
            with suppress(
                OSError
            ):  # `rmdir` fails, as intended, if the folder has a complete record
                for scratch in folder.glob(".*.tmp*"):
                    scratch.unlink()
                folder.rmdir()


def _is_dvc(process_id: int) -> bool:
    """Return whether a process with this id is running and has "dvc" in its command line."""
    import psutil

    with suppress(psutil.Error):
        return "dvc" in " ".join(psutil.Process(process_id).cmdline())
    return False
