"""Restoring a folder to its earlier state when creating a study in it fails."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from etabli.core import layout

# The files and folders that `init` may write, and the folders that it may add entries to.
FILES = (layout.PARAMS, layout.STAGES, layout.PINS, ".gitignore", ".gitattributes", ".dvcignore")
INNER_FILES = ("data/.gitignore", "custom/.gitignore", "data/raw.dvc")
FOLDERS = (".git", ".dvc", layout.RAW.parent, layout.RAW, layout.CUSTOM)
ADDED_TO = (layout.RAW, layout.CUSTOM)


@contextmanager
def undo_on_failure(folder: Path, elsewhere: list[Path]) -> Iterator[None]:
    """If the block fails, restore the folder and the files in `elsewhere` as they were.

    Only paths that `init` writes are touched, whatever else appears in the folder meanwhile.
    """
    files = [folder / name for name in (*FILES, *INNER_FILES)] + elsewhere
    contents = {file: file.read_bytes() for file in files if file.is_file()}
    absent = [path for path in (*files, *(folder / name for name in FOLDERS)) if not path.exists()]
    entries = {folder / name: set((folder / name).glob("*")) for name in ADDED_TO}
    parents = [*(parent for file in elsewhere for parent in file.parents), folder, *folder.parents]
    new_parents = [parent for parent in parents if not parent.exists()]
    try:
        yield
    except BaseException:
        added = [
            entry
            for place, old_entries in entries.items()
            for entry in set(place.glob("*")) - old_entries
        ]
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
    """Delete a file, ignoring any error."""
    with suppress(OSError):  # it may never have been written
        path.unlink()
