"""Reading dvc.lock: what each stage last ran on. DVC itself would take a second, and a lock."""

import hashlib
import json
from pathlib import Path
from typing import Any

import yaml

from etabli.core import layout
from etabli.core.files import load_yaml
from etabli.core.fingerprints import files_in

Stage = dict[str, Any]

LARGE = 200_000_000  # bytes. Past these, files that are older than the lock are not hashed again


def locked_stages(study: Path) -> dict[str, Stage]:
    """None where there is no lock, or half a one."""
    try:
        stages = load_yaml((study / layout.LOCK).read_bytes())["stages"]
        return {name: stage for name, stage in stages.items() if isinstance(stage, dict)}
    except (OSError, yaml.YAMLError, TypeError, KeyError, AttributeError):
        return {}


def files_of(stage: Stage, role: str) -> dict[Path, dict[str, Any]]:
    """Its `deps` or its `outs`."""
    return {Path(one["path"]): one for one in stage.get(role) or [] if isinstance(one, dict)}


def settings_of(stage: Stage) -> dict[str, Any]:
    """By dotted key."""
    return dict((stage.get("params") or {}).get(layout.PARAMS.name) or {})


def maker_of(path: Path, stages: dict[str, Stage]) -> Stage:
    return next((stage for stage in stages.values() if path in files_of(stage, "outs")), {})


def leading_to(path: Path, stages: dict[str, Stage]) -> list[Stage]:
    """The stage that makes this file, and all that it builds on, the latest first."""
    found = [stage for stage in [maker_of(path, stages)] if stage]
    for stage in found:
        needed = files_of(stage, "deps")
        for other in stages.values():
            made = files_of(other, "outs")
            feeds = (a.is_relative_to(b) or b.is_relative_to(a) for a in needed for b in made)
            if other not in found and any(feeds):
                found.append(other)
    return found


def is_as_locked(entry: dict[str, Any], study: Path) -> bool:
    """Whether a file or a folder has the hash of its entry. One that is absent says nothing."""
    path = study / entry["path"]
    if not path.exists() or entry.get("hash") != "md5":
        return True
    files = _not_ignored(files_in(path), study) if path.is_dir() else [path]
    stats = [file.stat() for file in files]
    if (size := sum(stat.st_size for stat in stats)) != entry.get("size", size):
        return False
    locked = (study / layout.LOCK).stat().st_mtime_ns
    if size > LARGE and all(stat.st_mtime_ns <= locked for stat in stats):
        return True
    if path.is_file():
        return bool(_md5(path) == entry.get("md5"))
    names = sorted((file.relative_to(path).as_posix(), file) for file in files)
    tree = json.dumps([{"md5": _md5(file), "relpath": name} for name, file in names]).encode()
    return bool(f"{hashlib.md5(tree, usedforsecurity=False).hexdigest()}.dir" == entry.get("md5"))


def _not_ignored(files: list[Path], study: Path) -> list[Path]:
    from pathspec import GitIgnoreSpec

    rules = study / ".dvcignore"
    spec = GitIgnoreSpec.from_lines(rules.read_text("utf-8").splitlines() if rules.exists() else [])
    return [file for file in files if not spec.match_file(file.relative_to(study))]


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def trained_since_selection(study: Path, name: str) -> bool:
    """Whether the model last ran on other files or settings than the selection did."""
    stages = locked_stages(study)
    model, selection = (maker_of(out, stages) for out in (layout.TRAINED / name, layout.SELECTION))
    own, theirs = (
        {path: one.get("md5") for path, one in files_of(stage, "deps").items()}
        | settings_of(stage)
        | {f"models.{key}": one for key, one in settings_of(stage).get("models", {}).items()}
        for stage in (model, selection)
    )
    return any(own[key] != theirs[key] for key in own.keys() & theirs.keys())
