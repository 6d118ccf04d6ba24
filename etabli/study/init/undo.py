"""Leaving a folder as it was, when making a study in it fails."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from etabli.core import layout

# What `init` may write at the top, and the folders whose entries it may add to.
FILES = (layout.PARAMS, layout.STAGES, layout.PINS, ".gitignore", ".gitattributes", ".dvcignore")
INNER_FILES = ("data/.gitignore", "custom/.gitignore", "data/raw.dvc")
FOLDERS = (".git", ".dvc", layout.RAW.parent, layout.RAW, layout.CUSTOM)
ADDED_TO = (layout.RAW, layout.CUSTOM)


@contextmanager
def undone_on_failure(folder: Path, elsewhere: list[Path]) -> Iterator[None]:
    """Only names that `init` writes are touched, whatever else comes to the folder meanwhile."""
    files = [folder / name for name in (*FILES, *INNER_FILES)] + elsewhere
    contents = {file: file.read_bytes() for file in files if file.is_file()}
    absent = [one for one in (*files, *(folder / name for name in FOLDERS)) if not one.exists()]
    entries = {folder / name: set((folder / name).glob("*")) for name in ADDED_TO}
    parents = [*(parent for file in elsewhere for parent in file.parents), folder, *folder.parents]
    new_parents = [one for one in parents if not one.exists()]
    try:
        yield
    except BaseException:
        added = [one for place, there in entries.items() for one in set(place.glob("*")) - there]
        for path in (*added, *absent):
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else _unlink(path)
        for file, content in contents.items():
            if not file.is_file() or file.read_bytes() != content:
                file.write_bytes(content)
        for parent in new_parents:
            with suppress(OSError):
                parent.rmdir()
        raise


def _unlink(path: Path) -> None:
    with suppress(OSError):  # it may never have been written
        path.unlink()
