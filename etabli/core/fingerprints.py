"""Telling whether files are still the same: surely by their bytes, or quickly by their stamps."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

Stamps = dict[Path, tuple[int, int]]  # each file's size, and when it was last written


def digest(paths: Iterable[Path]) -> str:
    """The SHA-256 of the files, one after the other."""
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                total.update(block)
    return total.hexdigest()


def files_in(*paths: Path) -> list[Path]:
    """These files and those in these folders, without what a study's .dvcignore leaves out."""
    found = [path for path in paths if path.is_file()]
    for path in paths:
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(set(folders) - {"__pycache__", ".git"})
            files = (Path(folder, name) for name in sorted(names) if name != ".DS_Store")
            found += [file for file in files if file.suffix != ".partial" and file.exists()]
    return found


def stamps(*paths: Path) -> Stamps:
    return {file: ((stat := file.stat()).st_size, stat.st_mtime_ns) for file in files_in(*paths)}
