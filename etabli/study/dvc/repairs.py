"""Repairs of what DVC leaves wrong in its own files. They are made for known versions only."""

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
    """Set aside half a dvc.lock, and remove the entries of stages that are gone."""
    if not is_known_dvc() or not (study / layout.LOCK).exists():
        return
    stages = _stages((study / layout.LOCK).read_bytes())
    if stages is None:
        (study / layout.LOCK).replace(study / (aside := layout.SCRATCH / "damaged.lock"))
        say(f"{layout.LOCK} is damaged, and is now {aside}. DVC's cache restores what it can.")
        return
    present = {*(f"train@{name}" for name in models), *(["refit@refit"] if has_refit else [])}
    forget_stages(
        study, {name for name in stages if name.startswith(("train@", "refit@"))} - present
    )


def forget_stages(study: Path, names: Collection[str]) -> None:
    """Remove these entries, so that DVC no longer takes their outputs for up to date."""
    if names:
        file = YamlFile(study / layout.LOCK)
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


def drop_dead_claims(study: Path) -> None:
    """DVC can't read its list of claims if it is cut short, and trusts a reused process id."""
    claims = study / layout.SCRATCH / "rwlock"
    if not claims.exists():
        return
    with suppress(ValueError):
        claimed = json.loads(claims.read_bytes())
        holders = chain(claimed.get("write", {}).values(), *claimed.get("read", {}).values())
        if any(_is_dvc(holder["pid"]) for holder in holders):
            return
    claims.unlink()


def drop_cut_records(study: Path) -> None:
    """A stage fails for good while its folder in DVC's run cache is empty or has half a file."""
    from dvc.config import Config, ConfigError

    with suppress(ConfigError):  # `dvc repro` meets the fault too, and explains it
        runs = study / Config(str(study / ".dvc"))["cache"].get("dir", ".dvc/cache") / "runs"
        for folder in runs.glob("*/*"):
            with suppress(OSError):  # as for every folder that holds a whole record
                for scratch in folder.glob(".*.tmp*"):
                    scratch.unlink()
                folder.rmdir()


def _is_dvc(process_id: int) -> bool:
    import psutil

    with suppress(psutil.Error):
        return "dvc" in " ".join(psutil.Process(process_id).cmdline())
    return False
