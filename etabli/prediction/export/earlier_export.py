"""Checks that tell an earlier export's files from the user's, so that the user's are kept."""

import hashlib
import os
import re
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import read_json, write_json
from etabli.core.fingerprints import digest

MARKER = ".etabli-export.json"
SCRIPT, REQUIREMENTS = "predict.py", "requirements.txt"

# Version 0.2 wrote no marker. Its exports are known by the SHA-256 of its two scripts.
RELEASED_SCRIPTS = (
    "0ec7934573c1f8f84fded4dc7923c3064735a68541bd37996a7710516bec9ca1",
    "eb2611c57ab9ec41751031f7a278d712f0fc10cb2a32908e60a3fc7502ca27ab",
)
RELEASED_FILES = re.compile(
    r"predict\.py|(etabli|pipeline)/.*\.py|etabli/study/shipped/.*|study/custom/.*"
    r"|study/models/(selection\.json|history\.parquet)"
    r"|study/models/trained/[^/]+/(model[-.][^/]*|spread\.pkl|training\.json|attachment-\w+)"
)
ONLY_PINS = re.compile(rb"([\w.-]+==\S+\n)*")


def write_marker(folder: Path) -> None:
    """Record every file of a new export with its digest."""
    files = {
        name: digest([folder / name]) for name in list_entries(folder) if _is_file(folder / name)
    }
    write_json(folder / MARKER, {"format": layout.FORMAT, "files": files})


def list_entries(folder: Path) -> list[str]:
    """List the files, links and empty folders under a folder, as relative paths."""
    entries: list[Path] = []
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        entries += [Path(parent, name) for name in (*files, *links)]
        if not folders and not files and Path(parent) != folder:
            entries.append(Path(parent))
    return sorted(path.relative_to(folder).as_posix() for path in entries)


def list_user_entries(output: Path) -> list[str]:
    """List what the user added to an earlier export, or refuse a folder that is not one."""
    if not output.exists():
        return []
    is_empty = output.is_dir() and {entry.name for entry in output.iterdir()} <= {
        ".git",
        ".DS_Store",
    }
    exported = set() if is_empty else _find_marked_files(output) or _find_version_0_2_files(output)
    if exported is None:
        raise EtabliError(
            f"-o {output} is taken by files that are not an export. Name a new or empty folder, or "
            "an earlier export."
        )
    code_folders = {Path(name).parent / "__pycache__" for name in exported}
    return [
        name
        for name in list_entries(output)
        if name not in exported and code_folders.isdisjoint([Path(name), Path(name).parent])
    ]


def _find_marked_files(folder: Path) -> set[str] | None:
    """Return the files that the marker lists and that are unchanged, or None without a marker."""
    try:
        listed = dict(read_json(folder / MARKER)["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return {MARKER} | {
        name
        for name, sha256 in listed.items()
        if _is_file(folder / name) and digest([folder / name]) == sha256
    }


def _find_version_0_2_files(folder: Path) -> set[str] | None:
    """Return the files that version 0.2 exported, or None if it did not write this folder."""
    script, study, pins = folder / SCRIPT, folder / "study", folder / REQUIREMENTS
    if (
        not _is_file(script)
        or hashlib.sha256(script.read_bytes()).hexdigest() not in RELEASED_SCRIPTS
        or not (study / layout.SELECTION).is_file()
        or any((study / name).exists() for name in (layout.PARAMS, layout.STAGES, ".git", ".dvc"))
    ):
        return None
    files = {name for name in list_entries(folder) if RELEASED_FILES.fullmatch(name)}
    is_ours = _is_file(pins) and ONLY_PINS.fullmatch(pins.read_bytes())
    return files | ({REQUIREMENTS} if is_ours else set())


def _is_file(path: Path) -> bool:
    """Tell whether the path is a regular file and not a symbolic link."""
    return path.is_file() and not path.is_symlink()
