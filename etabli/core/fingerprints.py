"""Ways to detect changed files: reliably by their hash, or quickly by their size and time."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

Stamps = dict[Path, tuple[int, int]]  # each file's size, and when it was last written


def digest(paths: Iterable[Path]) -> str:
    """Return the SHA-256 hash of the files' contents, read one after the other."""
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                total.update(block)
    return total.hexdigest()


def files_in(*paths: Path) -> list[Path]:
    """Return the given files and all files under the given folders, in a stable order.

    Inside folders, skip `.git` and what a new study's .dvcignore excludes.
    """
    all_files = [path for path in paths if path.is_file()]
    for path in paths:
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(set(folders) - {"__pycache__", ".git"})
            files = (Path(folder, name) for name in sorted(names) if name != ".DS_Store")
            all_files += [file for file in files if file.suffix != ".partial" and file.exists()]
    return all_files


def stat_files(*paths: Path) -> Stamps:
    """Return the size and the modification time of each file at or under these paths."""
    return {file: ((stat := file.stat()).st_size, stat.st_mtime_ns) for file in files_in(*paths)}
