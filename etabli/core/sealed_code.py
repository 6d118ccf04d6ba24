"""The copy of custom/ that a model keeps, so that it always runs the code that trained it."""

import hashlib
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from etabli.core import layout
from etabli.core.fingerprints import digest, files_in

# A study copied into custom/ for transfer learning has these files about its own rows. They are
# left out of the copy.
ABOUT_ROWS = ("predictions.npz", "reference.json", "learned_rows.npz")

_unpacked: dict[str, TemporaryDirectory[str]] = {}


def code_files(root: Path) -> list[Path]:
    """List the files of custom/ under `root` that a model keeps, relative to `root`."""
    files = (file.relative_to(root) for file in files_in(root / layout.CUSTOM))
    return [
        file
        for file in files
        if not any(part.startswith(".") for part in file.parts)
        and file.suffix != ".dvc"
        and not (file.name in ABOUT_ROWS and layout.TRAINED.parent.name in file.parts)
    ]


def code_digest(root: Path) -> str | None:
    """Return a hash of the names and contents of the custom/ files, or None if there are none."""
    lines = [f"{file.as_posix()} {digest([root / file])}" for file in code_files(root)]
    return hashlib.sha256(os.fsencode("\n".join(lines))).hexdigest() if lines else None


def copy_code(source: Path, target: Path) -> None:
    """Copy the custom/ files that a model keeps from under `source` to under `target`."""
    for file in code_files(source):
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / file, target / file)


def unpack_code(package: Path, sha256: str) -> Path:
    """Return a temporary folder, private to this process, with a copy of the package's code.

    A later run replaces the package, while a loaded model may still need to import from it.
    """
    if sha256 not in _unpacked:
        folder = TemporaryDirectory(prefix="etabli-code-")
        copy_code(package, Path(folder.name))
        _unpacked[sha256] = folder
    return Path(_unpacked[sha256].name)
