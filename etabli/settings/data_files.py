"""The files that the settings name as data, and whether DVC can see them change."""

import glob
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
LINKED = {key: f"${{{key}}}" for key in ("data.path", "split.test_path", "data.edges")}


def data_files(settings: Settings) -> dict[str, list[Path]]:
    """By their settings."""
    data, study = settings.data, settings.folder
    apart = {"split.test_path": settings.split.test_path, "data.edges": data.edges}
    others = {key: [study / path] for key, path in apart.items() if path}

    def found(pattern: str) -> list[Path]:
        return [one for one in matching(pattern, study) if [one] not in others.values()]

    if data.query:
        return {"data.query": found(f"{layout.RAW}/*")} | others
    named = [data.path] if isinstance(data.path, str) else data.path or []
    paths = [
        path
        for one in named
        for path in (found(one) if is_glob(one, study) else []) or [study / one]
    ]
    return {"data.path": list(dict.fromkeys(paths))} | others


def is_glob(path: str, folder: Path) -> bool:
    """A file may well have brackets in its name."""
    return glob.escape(path) != path and not (folder / path).exists()


def matching(pattern: str, folder: Path) -> list[Path]:
    """In order, without hidden files and the lock files of open workbooks."""
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207, as it may be absolute
    found = (folder / name for name in names)
    return sorted(one for one in found if one.is_file() and not one.name.startswith("~$"))


def _all_of(settings: Settings) -> list[Path]:
    return [path for paths in data_files(settings).values() for path in paths]


def data_digest(settings: Settings) -> str:
    return digest(files_in(*_all_of(settings)))


def linked_deps(settings: Settings) -> list[str]:
    """What `ingest` must depend on, besides data/raw/."""
    return [
        dep
        for key, dep in LINKED.items()
        if isinstance(path := attrgetter(key)(settings), str)
        and not is_glob(path, settings.folder)
        and _leads_through_link(settings.folder / path, settings.folder)
    ]


def _leads_through_link(path: Path, study: Path) -> bool:
    return any(
        _is_linked_folder(one) for one in (path, *path.parents) if study / layout.RAW in one.parents
    )


def links_within(path: Path) -> list[Path]:
    inside = (Path(folder, name) for folder, folders, _ in os.walk(path) for name in folders)
    return list(filter(_is_linked_folder, inside))


def _is_linked_folder(path: Path) -> bool:
    return path.is_symlink() and path.is_dir()


def require_seen_by_dvc(settings: Settings) -> None:
    for key, path in ((k, one) for k, paths in data_files(settings).items() for one in paths):
        if _leads_through_link(path, settings.folder) and LINKED.get(key) not in linked_deps(
            settings
        ):
            raise EtabliError(
                f"{key}: {path} lies in a linked folder, in which DVC would see no change. "
                "Copy the files, or link each of them."
            )
        for link in links_within(path):
            raise EtabliError(
                f"{key}: {link} is a link to a folder, in which DVC would see no change. "
                f"Copy it, or make {path} itself the link."
            )
    for dep in linked_deps(settings):
        if (stage := our_stage("ingest", settings.folder)) and dep not in stage.get("deps", []):
            raise EtabliError(
                f"{dep[2:-1]} leads through a link to a folder, in which DVC sees no change unless "
                f"ingest depends on {dep} in {layout.STAGES}. `etabli run` adds that."
            )


def changed_since_read(settings: Settings) -> bool:
    """An edit just after `ingest` has ended, before DVC hashes the data, is seen only so."""
    if not (settings.folder / layout.SOURCE).exists():
        return False
    read = (settings.folder / layout.SOURCE).stat().st_mtime_ns
    if all(written < read for _, written in stamps(*_all_of(settings)).values()):
        return False
    return read_json(settings.folder / layout.SOURCE).get("files_sha256") not in (
        None,
        data_digest(settings),
    )
