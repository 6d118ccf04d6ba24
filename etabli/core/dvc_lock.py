"""A reader of dvc.lock, which records the files and settings that each stage last ran with.

Asking DVC itself would take a second, and would lock the repository.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import yaml

from etabli.core import layout
from etabli.core.files import load_yaml
from etabli.core.fingerprints import files_in

Stage = dict[str, Any]

# Above this many bytes, files that are older than the lock are trusted without being hashed again.
LARGE = 200_000_000


def locked_stages(study: Path) -> dict[str, Stage]:
    """Return the stages of dvc.lock by name, or an empty dict if it is missing or unreadable."""
    try:
        stages = load_yaml((study / layout.LOCK).read_bytes())["stages"]
        return {name: stage for name, stage in stages.items() if isinstance(stage, dict)}
    except (OSError, yaml.YAMLError, TypeError, KeyError, AttributeError):
        return {}


def files_of(stage: Stage, role: str) -> dict[Path, dict[str, Any]]:
    """Return a stage's file entries by path. `role` is "deps" or "outs"."""
    return {
        Path(entry["path"]): entry for entry in stage.get(role) or [] if isinstance(entry, dict)
    }


def settings_of(stage: Stage) -> dict[str, Any]:
    """Return the settings that a stage last ran with, by dotted key."""
    return dict((stage.get("params") or {}).get(layout.PARAMS.name) or {})


def find_producer(path: Path, stages: dict[str, Stage]) -> Stage:
    """Return the stage that has this path as an output, or an empty dict if none has."""
    return next((stage for stage in stages.values() if path in files_of(stage, "outs")), {})


def upstream_stages(path: Path, stages: dict[str, Stage]) -> list[Stage]:
    """Return the stage that writes this file, followed by all the stages upstream of it."""
    upstream = [stage for stage in [find_producer(path, stages)] if stage]
    for stage in upstream:
        inputs = files_of(stage, "deps")
        for other in stages.values():
            outputs = files_of(other, "outs")
            feeds = (
                dep.is_relative_to(out) or out.is_relative_to(dep)
                for dep in inputs
                for out in outputs
            )
            if other not in upstream and any(feeds):
                upstream.append(other)
    return upstream


def matches_lock(entry: dict[str, Any], study: Path) -> bool:
    """Return whether a file or folder still has the hash that its entry in dvc.lock records.

    Return True if that can't be checked, because the path is missing or the hash is not MD5.
    """
    path = study / entry["path"]
    if not path.exists() or entry.get("hash") != "md5":
        return True
    files = _drop_ignored(files_in(path), study) if path.is_dir() else [path]
    stats = [file.stat() for file in files]
    if (size := sum(stat.st_size for stat in stats)) != entry.get("size", size):
        return False
    lock_time = (study / layout.LOCK).stat().st_mtime_ns
    if size > LARGE and all(stat.st_mtime_ns <= lock_time for stat in stats):
        return True
    if path.is_file():
        return bool(_md5(path) == entry.get("md5"))
    names = sorted((file.relative_to(path).as_posix(), file) for file in files)
    tree = json.dumps([{"md5": _md5(file), "relpath": name} for name, file in names]).encode()
    return bool(f"{hashlib.md5(tree, usedforsecurity=False).hexdigest()}.dir" == entry.get("md5"))


def _drop_ignored(files: list[Path], study: Path) -> list[Path]:
    """Return the files that the study's .dvcignore does not exclude."""
    from pathspec import GitIgnoreSpec

    rules = study / ".dvcignore"
    spec = GitIgnoreSpec.from_lines(rules.read_text("utf-8").splitlines() if rules.exists() else [])
    return [file for file in files if not spec.match_file(file.relative_to(study))]


def _md5(path: Path) -> str:
    """Return the MD5 hash of a file, as DVC computes it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def trained_since_selection(study: Path, name: str) -> bool:
    """Return whether a model was trained with other files or settings than `select` last saw."""
    stages = locked_stages(study)
    model, selection = (
        find_producer(out, stages) for out in (layout.TRAINED / name, layout.SELECTION)
    )
    model_inputs, selection_inputs = (
        {path: entry.get("md5") for path, entry in files_of(stage, "deps").items()}
        | settings_of(stage)
        | {f"models.{key}": value for key, value in settings_of(stage).get("models", {}).items()}
        for stage in (model, selection)
    )
    return any(
        model_inputs[key] != selection_inputs[key]
        for key in model_inputs.keys() & selection_inputs.keys()
    )


def is_untested(study: Path) -> bool:
    """Return whether the models were selected but not yet scored on the test, as after --quick."""
    stages = locked_stages(study)
    select, evaluate = (
        find_producer(out, stages) for out in (layout.SELECTION, layout.LEADERBOARD)
    )
    if not select or not evaluate:
        return bool(select)
    scored_with, selected_with = settings_of(evaluate), settings_of(select)
    if any(
        str(scored_with[key]) != str(selected_with[key])
        for key in scored_with.keys() & selected_with.keys()
    ):
        return True
    return any(
        entry.get("md5") != written.get("md5")
        for path, entry in files_of(evaluate, "deps").items()
        if (written := files_of(find_producer(path, stages), "outs").get(path))
    )
