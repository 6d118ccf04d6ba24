"""The files that the settings name as data, and whether DVC can see them change."""

import glob
import os
from operator import attrgetter
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import read_json
from etabli.core.fingerprints import digest, files_in, stat_files
from etabli.settings.sections import Settings
from etabli.settings.stages import read_stage

# DVC does not follow a link to a folder, unless a stage depends on a path that leads through it.
LINKED = {key: f"${{{key}}}" for key in ("data.path", "split.test_path", "data.edges")}


def find_data_files(settings: Settings) -> dict[str, list[Path]]:
    """Return the study's data files, by the setting that names them.

    Globs are expanded, and never match the test file or the file of edges.
    """
    data, study = settings.data, settings.folder
    separate_files = {"split.test_path": settings.split.test_path, "data.edges": data.edges}
    separate_paths = {key: [study / path] for key, path in separate_files.items() if path}

    def find_files(pattern: str) -> list[Path]:
        """List the files that match a glob, except the test file and the file of edges."""
        return [
            file for file in match_files(pattern, study) if [file] not in separate_paths.values()
        ]

    if data.query:
        return {"data.query": find_files(f"{layout.RAW}/*")} | separate_paths
    entries = [data.path] if isinstance(data.path, str) else data.path or []
    paths = [
        path
        for entry in entries
        for path in (find_files(entry) if is_glob(entry, study) else []) or [study / entry]
    ]
    return {"data.path": list(dict.fromkeys(paths))} | separate_paths


def is_glob(path: str, folder: Path) -> bool:
    """Return whether a path is a pattern: it has wildcards, and no file has that very name."""
    return glob.escape(path) != path and not (folder / path).exists()


def match_files(pattern: str, folder: Path) -> list[Path]:
    """List the files that match a glob, sorted, without hidden files and Excel's lock files."""
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207, as it may be absolute
    paths = (folder / name for name in names)
    return sorted(path for path in paths if path.is_file() and not path.name.startswith("~$"))


def _list_all_data(settings: Settings) -> list[Path]:
    """List all of the study's data files and folders."""
    return [path for paths in find_data_files(settings).values() for path in paths]


def data_digest(settings: Settings) -> str:
    """Return one hash of the contents of all the study's data files."""
    return digest(files_in(*_list_all_data(settings)))


def list_linked_dependencies(settings: Settings) -> list[str]:
    """List the dependencies that `ingest` needs for data that lies behind a linked folder."""
    return [
        dep
        for key, dep in LINKED.items()
        if isinstance(path := attrgetter(key)(settings), str)
        and not is_glob(path, settings.folder)
        and _leads_through_link(settings.folder / path, settings.folder)
    ]


def _leads_through_link(path: Path, study: Path) -> bool:
    """Return whether the path, or a folder between data/raw/ and it, is a link to a folder."""
    return any(
        _is_linked_folder(ancestor)
        for ancestor in (path, *path.parents)
        if study / layout.RAW in ancestor.parents
    )


def find_linked_folders(path: Path) -> list[Path]:
    """List the links to folders anywhere under this path."""
    inside = (Path(folder, name) for folder, folders, _ in os.walk(path) for name in folders)
    return list(filter(_is_linked_folder, inside))


def _is_linked_folder(path: Path) -> bool:
    return path.is_symlink() and path.is_dir()


def require_seen_by_dvc(settings: Settings) -> None:
    """Refuse data that lies behind a linked folder in which DVC would notice no change."""
    for key, path in (
        (setting, file) for setting, paths in find_data_files(settings).items() for file in paths
    ):
        if _leads_through_link(path, settings.folder) and LINKED.get(
            key
        ) not in list_linked_dependencies(settings):
            raise EtabliError(
                f"{key}: {path} lies in a linked folder, in which DVC would see no change. "
                "Copy the files, or link each of them."
            )
        if links := find_linked_folders(path):
            raise EtabliError(
                f"{key}: {links[0]} is a link to a folder, in which DVC would see no change. "
                f"Copy it, or make {path} itself the link."
            )
    for dep in list_linked_dependencies(settings):
        if (stage := read_stage("ingest", settings.folder)) and dep not in stage.get("deps", []):
            raise EtabliError(
                f"{dep[2:-1]} leads through a link to a folder, in which DVC sees no change unless "
                f"ingest depends on {dep} in {layout.STAGES}. `etabli run` adds that."
            )


def changed_since_read(settings: Settings) -> bool:
    """Return whether the data files differ from those that `ingest` last read.

    DVC misses an edit that is made after `ingest` has ended but before it hashes the data.
    """
    if not (settings.folder / layout.SOURCE).exists():
        return False
    read_at = (settings.folder / layout.SOURCE).stat().st_mtime_ns
    if all(written < read_at for _, written in stat_files(*_list_all_data(settings)).values()):
        return False
    return read_json(settings.folder / layout.SOURCE).get("files_sha256") not in (
        None,
        data_digest(settings),
    )
