"""The files that the settings name as data, and whether DVC can see them change."""

import os
from operator import attrgetter
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import read_json
from etabli.core.fingerprints import digest, files_in, stamps
from etabli.settings.sections import Settings
from etabli.settings.stages import our_stage

# DVC does not follow a link to a folder, unless a stage depends on a path that leads through it.
LINKED = {key: f"${{{key}}}" for key in ("data.path", "split.test_path")}


def data_files(settings: Settings) -> dict[str, Path]:
    """By their settings."""
    return {key: Path(path) for key in LINKED if (path := attrgetter(key)(settings))}


def data_digest(settings: Settings) -> str:
    return digest(files_in(*data_files(settings).values()))


def linked_deps(settings: Settings) -> list[str]:
    """What `ingest` must depend on, besides data/raw/."""
    return [
        LINKED[key]
        for key, path in data_files(settings).items()
        if any(_is_linked_folder(one) for one in (path, *path.parents) if layout.RAW in one.parents)
    ]


def links_within(path: Path) -> list[Path]:
    inside = (Path(folder, name) for folder, folders, _ in os.walk(path) for name in folders)
    return list(filter(_is_linked_folder, inside))


def _is_linked_folder(path: Path) -> bool:
    return path.is_symlink() and path.is_dir()


def require_seen_by_dvc(settings: Settings) -> None:
    for key, path in data_files(settings).items():
        for link in links_within(path):
            raise EtabliError(
                f"{key}: {link} is a link to a folder, in which DVC would see no change. "
                f"Copy it, or make {path} itself the link."
            )
    for dep in linked_deps(settings):
        if (stage := our_stage("ingest")) and dep not in stage.get("deps", []):
            raise EtabliError(
                f"{dep[2:-1]} leads through a link to a folder, in which DVC sees no change unless "
                f"ingest depends on {dep} in {layout.STAGES}. `etabli run` adds that."
            )


def changed_since_read(settings: Settings) -> bool:
    """An edit just after `ingest` has ended, before DVC hashes the data, is seen only so."""
    if not layout.SOURCE.exists():
        return False
    read = layout.SOURCE.stat().st_mtime_ns
    if all(written < read for _, written in stamps(*data_files(settings).values()).values()):
        return False
    return read_json(layout.SOURCE).get("files_sha256") not in (None, data_digest(settings))
