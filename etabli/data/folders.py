"""The files of a folder or an archive, and the class that each file's sub-folder names."""

import io
import os
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.archives import (
    ZIP,
    check_decompressed,
    decompress,
    explain_archive_errors,
    is_tar,
)
from etabli.data.tables.readers.table import tidy
from etabli.settings.sections import Limits

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp"}
SOUND_SUFFIXES = {".wav", ".flac", ".ogg", ".aiff", ".mp3"}
UNLABELLED = {"unlabelled", "unlabeled"}
SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass
class File:
    """A file in a folder or an archive: its relative path, and a function that reads it."""

    name: PurePosixPath
    read: Callable[[], bytes]

    @property
    def medium(self) -> str | None:
        """Return "image" or "sound" according to the file's extension, or None for any other."""
        suffix = self.name.suffix.lower()
        return (
            "image" if suffix in IMAGE_SUFFIXES else "sound" if suffix in SOUND_SUFFIXES else None
        )


def list_files(path: Path, limits: Limits, alone: tuple[str, ...] = ()) -> list[File]:
    """List the files of a folder or an archive, sorted by name, without hidden or system files.

    If `path` is itself an image, a sound or a file with an extension in `alone`, list just that.
    """
    if path.is_dir():
        files = [
            File(PurePosixPath(file_path.relative_to(path).as_posix()), file_path.read_bytes)
            for file_path in _walk(path)
        ]
    elif (
        single := File(PurePosixPath(path.name), path.read_bytes)
    ).medium or path.suffix.lower() in alone:
        return [single]
    else:
        files = _list_archive_files(decompress(path, limits), limits)
    return sorted(
        (
            file
            for file in files
            if not any(
                part.startswith(".") or part.lower() in SYSTEM_FILES for part in file.name.parts
            )
        ),
        key=lambda file: file.name.parts,
    )


def _walk(folder: Path) -> list[Path]:
    """List every file under a folder, following symbolic links."""
    return [
        Path(root, name) for root, _, names in os.walk(folder, followlinks=True) for name in names
    ]


def _list_archive_files(content: bytes, limits: Limits) -> list[File]:
    """List the files in a tar or zip archive. Any other content gives an empty list."""
    with explain_archive_errors():
        if is_tar(content):
            tar = tarfile.open(fileobj=io.BytesIO(content))  # noqa: SIM115 (it is in memory)
            return [
                File(PurePosixPath(member.name), partial(_read_tar, tar, member))
                for member in tar
                if member.isfile()
            ]
        if content.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            check_decompressed(sum(member.file_size for member in archive.infolist()), limits)
            names = [name for name in archive.namelist() if not name.endswith("/")]
            return [File(PurePosixPath(name), partial(_read_zip, archive, name)) for name in names]
    return []


def _read_zip(archive: zipfile.ZipFile, name: str) -> bytes:
    """Return the bytes of one member of a zip archive, or raise EtabliError if it is damaged."""
    with explain_archive_errors():
        return archive.read(name)


def _read_tar(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    """Return the bytes of one file in a tar archive."""
    stream = archive.extractfile(member)
    return stream.read() if stream else b""


def describe_skipped_files(skipped: list[File]) -> list[str]:
    """Return a note that names the skipped files, or no note if there are none."""
    names = listing((repr(str(file.name)) for file in skipped), 5)
    return [f"Skipped {counted(len(skipped), 'file')} of another kind: {names}."] if skipped else []


def infer_classes_from_folders(files: list[File]) -> list[str | None]:
    """Return each file's class: the name of its folder, at the first level where paths differ.

    The class is None for a file outside those folders, or in a folder called `unlabelled`. Folders
    named like the parts of a split, such as `train` and `test`, are refused.
    """
    depth = 0
    while (
        any(len(file.name.parts) > depth + 2 for file in files)
        and len({file.name.parts[depth] for file in files}) == 1
    ):
        depth += 1
    folders = [
        tidy(file.name.parts[depth]) if len(file.name.parts) > depth + 1 else None for file in files
    ]
    names = {folder.lower() for folder in folders if folder}
    if "train" in names and names & {"test", "val", "valid", "validation"}:
        raise EtabliError(
            "its sub-folders are the parts of a train/test split, and would be read as classes. "
            "Give the training and test folders separately, as --data and --test."
        )
    return [None if not folder or folder.lower() in UNLABELLED else folder for folder in folders]
