"""The files of a folder or an archive, and the class that each one's place gives it."""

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
    damage_explained,
    decompress,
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
    name: PurePosixPath
    read: Callable[[], bytes]

    @property
    def medium(self) -> str | None:
        suffix = self.name.suffix.lower()
        return (
            "image" if suffix in IMAGE_SUFFIXES else "sound" if suffix in SOUND_SUFFIXES else None
        )


def list_files(path: Path, limits: Limits, alone: tuple[str, ...] = ()) -> list[File]:
    """In order of name, without hidden files. A medium, or a file that ends so, stands alone."""
    if path.is_dir():
        found = [
            File(PurePosixPath(p.relative_to(path).as_posix()), p.read_bytes) for p in _walk(path)
        ]
    elif (
        single := File(PurePosixPath(path.name), path.read_bytes)
    ).medium or path.suffix.lower() in alone:
        return [single]
    else:
        found = _members(decompress(path, limits), limits)
    return sorted(
        (
            f
            for f in found
            if not any(p.startswith(".") or p.lower() in SYSTEM_FILES for p in f.name.parts)
        ),
        key=lambda file: file.name.parts,
    )


def _walk(folder: Path) -> list[Path]:
    return [
        Path(root, name) for root, _, names in os.walk(folder, followlinks=True) for name in names
    ]


def _members(content: bytes, limits: Limits) -> list[File]:
    with damage_explained():
        if is_tar(content):
            tar = tarfile.open(fileobj=io.BytesIO(content))  # noqa: SIM115 (it is in memory)
            return [
                File(PurePosixPath(m.name), partial(_read_tar, tar, m)) for m in tar if m.isfile()
            ]
        if content.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            check_decompressed(sum(member.file_size for member in archive.infolist()), limits)
            names = [name for name in archive.namelist() if not name.endswith("/")]
            return [File(PurePosixPath(name), partial(archive.read, name)) for name in names]
    return []


def _read_tar(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    stream = archive.extractfile(member)
    return stream.read() if stream else b""


def notes_on_skipped(others: list[File]) -> list[str]:
    names = listing((repr(str(one.name)) for one in others), 5)
    return [f"Skipped {counted(len(others), 'file')} of another kind: {names}."] if others else []


def classes_of(files: list[File]) -> list[str | None]:
    """The first folder in which the files' paths differ. Files beside those have no label."""
    depth = 0
    while (
        any(len(f.name.parts) > depth + 2 for f in files)
        and len({f.name.parts[depth] for f in files}) == 1
    ):
        depth += 1
    folders = [tidy(f.name.parts[depth]) if len(f.name.parts) > depth + 1 else None for f in files]
    names = {folder.lower() for folder in folders if folder}
    if "train" in names and names & {"test", "val", "valid", "validation"}:
        raise EtabliError(
            "its folders are parts of a split, not classes. Give them as --data and --test."
        )
    return [None if not folder or folder.lower() in UNLABELLED else folder for folder in folders]
